"""Notes that were made from internal data."""

import random

import pytest

from grokdesk.features.notes.finder import MIN_SHARE, share_found
from grokdesk.testing.xai import Call
from tests.stored import query


@pytest.fixture
def search(office, model):
    office.enable("search_knowledge")

    async def search(person, words, to=None, /, **filters):
        model.will(Call("search_knowledge", {"query": words, **filters}))
        model.will_say("Searched.")
        return await person.says("@Grok search", to), model.requests[-1].results[-1]

    return search


async def test_a_marked_note_is_only_found_and_marks_the_thread(
    office, model, dana, lee, internal_thread, remember, told, search
):
    thread = await remember(dana, "Acme renews in March", "channel", await internal_thread(dana))
    assert "only when I search" in str(thread.messages)
    assert "Acme" not in await told(lee)
    assert "web_search" in model.requests[-1].tools

    assert "March" not in (await search(lee, "Acme renewal", lee.dm))[1]
    assert "March" in (await search(lee, "Acme renewal"))[1]
    assert "web_search" not in model.requests[-1].tools

    await dana.edits(await dana.opens_home(), text="Acme renews in April")
    results = query(office.database, "select body from items where role = 'tool'")
    assert "March" not in str(results)
    assert "Acme" not in await told(lee)


async def test_a_note_is_found_by_the_filters_that_fit_it(
    office, model, dana, lee, team, internal_thread, remember, search
):
    team.members.add(office.slack.bot.id)
    office.configure(knowledge={"slack": {"enabled": True}})
    await remember(dana, "Acme renews in March", "channel", await internal_thread(dana))
    fitting = {"channel": "#general", "person": "dana", "since": "2020-01-01", "source": "notes"}
    assert "Note " in (await search(lee, "Acme", until="2999-01-01", **fitting))[1]
    for name, value in {
        "channel": "#team",
        "person": "me",
        "since": "2999-01-01",
        "until": "2020-01-01",
        "source": "slack",
    }.items():
        result = (await search(lee, "Acme", **{name: value}))[1]
        assert "Nothing was found" in result, name


async def test_a_found_note_cannot_be_saved_to_a_wider_scope(
    admin, internal_thread, remember, refusal, search
):
    await remember(admin, "Acme renews in March", "me", await internal_thread(admin))
    thread, result = await search(admin, "Acme", admin.dm)
    assert "March" in result
    assert "not open to everyone" in await refusal(admin, "March", "workspace", thread)


@pytest.mark.parametrize(
    ("words", "note"),
    [
        ("when does the fiscal year start?", "Our fiscal year starts in February"),
        ("财年什么时候开始", "我们的财年从二月开始"),
        ("会計年度", "当社の会計年度は2月に始まります"),
        ("회계연도는 언제", "회계연도가 2월에 시작합니다"),
        ("ปีงบประมาณ", "ปีงบประมาณเริ่มในเดือนกุมภาพันธ์"),
        ("финансового года", "Финансовый год начинается в феврале"),
        ("वित्तीय वर्ष", "हमारा वित्तीय वर्ष फरवरी में शुरू होता है"),
        ("Urlaub", "Der Jahresurlaub beträgt 30 Tage"),
        ("what is the policy?", "Our policies are in the wiki"),
        ("resume", "Le RÉSUMÉ est prêt"),
    ],
)
def test_a_note_is_found_in_any_script(words, note):
    assert share_found(words, note) >= MIN_SHARE > share_found(words, "The printer is upstairs")


def test_any_text_matches_itself_wholly_or_has_no_words():
    chance = random.Random(1)
    for _ in range(300):
        text = "".join(chr(chance.randrange(0xD7FF)) for _ in range(chance.randrange(12)))
        assert share_found(f"a {text}", f"a {text}") == 1
    assert share_found("?", "?") == 0
