"""Messages that change, or come a second time with more in them."""

import pytest

from grokdesk.testing.colleague import Thread
from grokdesk.testing.slack import events
from grokdesk.testing.xai import Gate, Say
from tests.stored import everything_in


@pytest.fixture(autouse=True)
def answers(model):
    model.responder = lambda seen: [Say("Noted.")]


def known(model):
    return "\n".join(message.text for message in model.requests[-1].history)


def link(message):
    ts = message.ts.replace(".", "")
    return f"<https://example.slack.com/archives/{message.conversation}/p{ts}>"


def twins(slack, person, **parts):
    """A mention, as an `app_mention` that lacks its parts and as a whole `message`."""
    message = slack.add_message(person.user, person.home, f"<@{slack.bot.id}> read this")
    bare = events.callback(slack, message.to_json() | {"type": "app_mention"}, person.home)
    message.extra |= parts
    return (
        Thread(person.home, message.ts),
        bare,
        events.callback(slack, message.to_json(), person.home),
    )


def a_file(slack):
    return {"files": [slack.add_file("notes.txt", b"the-content").to_json()]}


def a_table(slack):
    rows = [[{"type": "raw_text", "text": "the-content"}]]
    return {"attachments": [{"blocks": [{"type": "table", "rows": rows}]}]}


@pytest.mark.parametrize("parts", [a_file, a_table])
@pytest.mark.parametrize("when", ["first", "at once", "mid-answer", "after a restart"])
async def test_what_only_one_twin_has_is_read_and_answered_once(
    office, slack, model, dana, parts, when
):
    thread, bare, whole = twins(slack, dana, **parts(slack))
    model.responder = lambda seen: [Say("Seen." if "the-content" in seen.text else "NullProgress.")]
    if when == "mid-answer":
        model.will(Say("NullProgress."), gate := Gate())
    await slack.deliver("events_api", whole if when == "first" else bare)
    if when == "mid-answer":
        await gate.reached()
    elif when == "after a restart":
        await office.settled()
        await office.restart()
    await slack.deliver("events_api", whole)
    await office.settled()
    asked = len(model.requests)
    await office.restart()
    for twin in bare, whole:
        await slack.deliver("events_api", twin, retry=1)
    await office.settled()

    assert [reply.markdown for reply in thread.replies] == ["Seen."]
    assert len(model.requests) == asked
    await dana.says("@Grok thanks", thread)
    assert known(model).count("read this") == 1


async def test_a_late_twin_does_not_hide_what_was_already_done(office, slack, model, dana):
    thread, bare, whole = twins(slack, dana, **a_file(slack))
    model.will_call("create_report", title="Findings", content="None.")
    for twin in bare, whole:
        await slack.deliver("events_api", twin)
        await office.settled()
    assert len(thread.files) == 1
    assert "the-content" in known(model)
    assert "tool" in [message.role for message in model.requests[-1].history]


async def test_a_question_that_was_taken_twice_can_be_deleted(office, slack, model, dana):
    thread, bare, whole = twins(slack, dana, **a_file(slack))
    for twin in bare, whole:
        await slack.deliver("events_api", twin)
        await office.settled()
    await slack.delete(thread.messages[0])
    await dana.says("@Grok hello", thread)
    assert "the-content" not in known(model)


@pytest.mark.parametrize("follow_ups_elsewhere", [False, True])
async def test_a_mention_added_by_an_edit_gets_one_answer(
    office, slack, model, dana, follow_ups_elsewhere
):
    office.configure(channels={"#other": {"follow_ups": follow_ups_elsewhere}})
    thread = await dana.says("@Grok hello")
    message = (await dana.says("is it down?", thread)).last
    for words in "is it down?", "is it down now?":
        await slack.edit(message, f"<@{slack.bot.id}> {words}")
        await office.settled()
        await office.restart()
    assert len(thread.answers) == len(model.requests) == 2
    assert "is it down?" in model.requests[1].text


async def test_an_old_message_is_answered_only_if_the_edit_adds_the_mention(office, slack, dana):
    mention = f"<@{slack.bot.id}> why?"
    asked = slack.add_message(dana.user, dana.home, f"{mention}?", ts="1600000000.000100")
    unasked = slack.add_message(dana.user, dana.home, "why?", ts="1600000000.000200")
    for message in asked, unasked:
        await slack.edit(message, mention)
    await office.settled()
    assert [Thread(dana.home, m.ts).answers for m in (asked, unasked)] == [[], ["Noted."]]


@pytest.mark.every_way
@pytest.mark.parametrize("kind", ["in the thread", "linked", "the question"])
async def test_the_next_turn_has_an_edit_and_not_the_old_words(
    office, slack, model, dana, lee, kind
):
    start = f"<@{slack.bot.id}> " if kind == "the question" else ""
    thread = await lee.says(f"{start}We launch on Tuesday", files={"plan.txt": b"the-plan"})
    message = thread.messages[0]
    if kind == "in the thread":
        await dana.says("@Grok note that", thread)
    elif kind == "linked":
        thread = await dana.says(f"@Grok note {link(message)}", dana.dm)
    assert "launch on Tuesday" in known(model)

    for day in "Thursday", "Friday":
        await slack.edit(message, f"{start}We launch on {day}")
    await dana.says("@Grok when?", thread)

    assert known(model).count("launch on") == known(model).count("launch on Friday") == 1
    assert "the-plan" in known(model)
    assert len(thread.answers) == len(model.requests) == 2


async def test_edits_reach_the_questions_that_wait_behind_an_answer(office, slack, model, dana):
    model.will(gate := Gate(), Say("Noted."))
    thread = await dana.says("@Grok we launch on Tuesday", wait=False)
    await gate.reached()
    await dana.says("@Grok book Oslo", thread, wait=False)
    first, second = (message for message in thread.messages if not message.is_bot)
    await slack.edit(first, f"<@{slack.bot.id}> we launch on Friday")
    await slack.edit(second, f"<@{slack.bot.id}> book Rome")
    gate.release()
    await office.settled()
    words = ("launch on Tuesday", "Oslo", "launch on Friday", "Rome")
    assert [each in known(model) for each in words] == [False, False, True, True]
    assert len(thread.answers) == 2


async def test_an_edit_does_not_reach_someone_who_may_no_longer_read_it(
    office, slack, model, dana, lee
):
    board = slack.add_channel("board", members=[dana.id, lee.id], private=True)
    message = (await lee.says("We bid low", board)).last
    thread = await dana.says(f"note {link(message)}", dana.dm)
    board.members.remove(dana.id)
    await office.restart()
    await slack.edit(message, "We bid high")
    await dana.says("and now?", thread)
    assert "We bid" not in known(model)
    assert "could not be read" in known(model)


async def test_previews_echoes_and_unread_edits_cost_nothing(office, slack, model, dana):
    thread = await dana.says("@Grok what is <https://example.com>?")
    question, answer = thread.messages
    unread = (await dana.says("lunch?")).last
    calls = len(slack.calls)
    before = question.to_json()
    question.extra["attachments"] = [{"from_url": "https://example.com", "title": "Example"}]
    for change in (
        events.message_changed(slack, question, before),
        events.message_changed(slack, answer, answer.to_json() | {"text": "Not"}),
    ):
        await slack.deliver("events_api", events.callback(slack, change, dana.home))
    await slack.edit(unread, "dinner?")
    await office.settled()
    assert slack.calls[calls:] == []
    assert b"edit:" not in everything_in(office.database)


@pytest.mark.parametrize("change", ["edit", "delete"])
async def test_old_words_leave_a_channel_that_was_read_whole(slack, model, dana, lee, change):
    message = (await lee.says("We launch on Tuesday")).last
    model.will_call("read_channel", channel="#general")
    await dana.runs("/grok summarise this channel")
    assert "launch on Tuesday" in known(model)

    await (
        slack.edit(message, "We launch on Friday") if change == "edit" else slack.delete(message)
    )
    await dana.says("when?", Thread(dana.dm, dana.dm.messages[0].ts))
    assert "launch on Tuesday" not in known(model)
    assert "Read it again" in known(model)
