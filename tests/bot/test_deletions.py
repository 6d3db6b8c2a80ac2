"""What is deleted is gone, but nobody can hide an effect of their own."""

import asyncio

import pytest

from grokdesk import action
from grokdesk.testing.xai import Call, Say, Search
from tests.stored import everything_in, query

SECRET = "zebracorn"


@pytest.fixture(autouse=True)
def refunds(office, model):
    """Holds a refund until it is set."""
    may_end = asyncio.Event()
    may_end.set()

    @action
    async def refund(order: str) -> str:
        """Refund an order."""
        office.slack.add_message(office.slack.bot, office.general, "Refunding")
        await may_end.wait()
        return "Refunded."

    @action(read_only=True, private=False)
    async def look_up(words: str) -> str:
        """Look something up."""
        return f"Found {words}."

    office.install(refund)
    office.install(look_up)
    model.responder = lambda _: [Say("Noted.")]
    return may_end


def link(thread):
    return f"https://acme.slack.com/archives/{thread.conversation.id}/p{thread.ts.replace('.', '')}"


def audited(office, name):
    return query(office.database, f"select arguments from audit where action = '{name}'")


async def forgets(person, target):
    await person.clicks("Erase", on=await person.runs(f"/grok forget {target}"))


@pytest.mark.parametrize("how", ["forget", "delete"])
async def test_only_an_admin_blanks_the_arguments_of_an_effect(office, model, dana, admin, how):
    model.will(Call("refund", {"order": "A-1"}), Call("look_up", {"words": SECRET}))
    thread = await dana.says("@Grok refund it")
    await dana.clicks("Approve", on=thread.cards[0])
    await (forgets(dana, "me") if how == "forget" else office.slack.delete(thread.messages[0]))
    await office.settled()
    assert (audited(office, "refund"), audited(office, "look_up")) == (['{"order": "A-1"}'], [None])

    await forgets(admin, link(thread))
    assert audited(office, "refund") == [None]


async def test_an_effect_under_way_is_logged_whole_despite_a_forget(office, model, refunds, dana):
    refunds.clear()
    model.will(Call("refund", {"order": "A-1"}))
    (card,) = (await dana.says("@Grok refund it")).cards
    question = await dana.runs("/grok forget me")
    await dana.clicks("Approve", on=card, wait=False)
    await office.slack.until(lambda: office.general.messages[-1].text == "Refunding")
    await dana.clicks("Erase", on=question, wait=False)
    await office.slack.until(lambda: "Erased" in dana.whispers[-1].text)
    refunds.set()
    await office.settled()
    assert audited(office, "refund") == ['{"order": "A-1"}']


@pytest.mark.needs("chains")
async def test_a_deleted_question_is_erased_as_by_forget(office, slack, model, dana):
    thread = await dana.says("@Grok hello")
    model.will(Search(SECRET), Call("look_up", {"words": SECRET}))
    await dana.says(f"@Grok find {SECRET}", to=thread)
    await slack.delete(thread.messages[2])
    await office.settled()
    assert model.stored == set()
    assert SECRET.encode() not in everything_in(office.database)

    await dana.says("@Grok go on", to=thread)
    assert "hello" in str(model.requests[-1].history)


@pytest.mark.parametrize("copy", ["read_channel", "link"])
@pytest.mark.parametrize("how", ["delete", "forget me", "forget the thread"])
async def test_erasing_reaches_copies_in_other_threads(office, model, dana, lee, admin, copy, how):
    said = await lee.says(f"The word is {SECRET}.")
    if copy == "read_channel":
        model.will(Call("read_channel", {"channel": "#general"}))
    thread = await dana.says(f"see <{link(said)}>" if copy == "link" else "news?", to=dana.dm)
    assert SECRET in str(model.requests[-1].history)

    if how == "delete":
        await office.slack.delete(said.last)
    else:
        await (forgets(lee, "me") if how == "forget me" else forgets(admin, link(said)))
    await dana.says("and now?", to=thread)
    assert SECRET not in str(model.requests[-1].history)
    await office.bot.services.db.scrub()
    assert SECRET.encode() not in everything_in(office.database)
