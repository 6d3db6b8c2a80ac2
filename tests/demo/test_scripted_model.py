import csv

import pytest

from grokdesk.demo.model import NO_SCRIPT, ScriptedModel
from grokdesk.demo.stories import ALL_STORIES, STORIES, football, table

RESEARCH, REPORT = (f"@Grok {ask.text}" for ask in football.STORY.asks)


@pytest.fixture(autouse=True)
def scripted(model):
    model.responder = ScriptedModel(STORIES)


@pytest.mark.parametrize("text", ["@Grok who won Ligue 1 in 1998?", f"{RESEARCH} in Dutch", REPORT])
async def test_free_text_and_a_follow_up_to_nothing_get_no_pretend_answer(dana, text):
    thread = await dana.says(text)
    (answer,) = thread.answers
    assert answer.startswith(NO_SCRIPT)
    assert thread.cards == thread.files == []


async def test_it_does_not_claim_a_post_that_was_denied(dana, team):
    thread = await dana.says(RESEARCH)
    await dana.clicks("Deny", on=thread.cards[0])
    (answer,) = thread.answers
    assert answer == "Nothing was sent."
    assert team.messages == []


async def test_it_names_a_tool_that_is_switched_off(office, dana):
    office.configure(tools={"web_search": {"enabled": False}})
    thread = await dana.says(RESEARCH)
    assert thread.answers == [
        "My script needs `web_search`, which is switched off or not allowed here."
    ]


@pytest.mark.parametrize(
    ("request_", "columns"),
    [
        ("add each company's website", ["website"]),
        ("Add a column for the CEO to this table, please", ["ceo"]),
        ("can you add the country and founding year for each row?", ["country", "founding year"]),
        ('I need a column called "sector"', ["sector"]),
    ],
)
async def test_an_unknown_table_goes_from_upload_to_a_result_labelled_as_invented(
    dana, request_, columns
):
    thread = await dana.says(
        f"@Grok {request_}", files={"mine.csv": "Nom,Ville\nÉlan,Pau\n".encode()}
    )
    await dana.clicks("Approve", on=thread.cards[0])
    (row,) = csv.DictReader(thread.files[0].content.decode("utf-8-sig").splitlines())
    assert (row["Nom"], row["Ville"], row["error"]) == ("Élan", "Pau", "")
    assert all("invented" in row[column] for column in columns)


async def test_a_table_that_cannot_take_the_column_gets_the_true_cause(dana):
    thread = await dana.says("@Grok add a city column", files={"firms.csv": b"name,city\na,b\n"})
    assert "already has a column city" in thread.answers[0]
    assert (await dana.says("@Grok add a city column")).answers == [table.NO_TABLE]


async def test_a_guest_gets_an_answer_and_is_told_why_no_action_runs(office):
    office.model.responder = ScriptedModel(ALL_STORIES)
    gil = office.user("gil", guest=True)
    thread = await gil.says("@Grok what is the range of an e-bike?")
    assert "60 to 100 km" in thread.answers[0]
    thread = await gil.says(football.STORY.asks[0].text, gil.dm)
    assert thread.answers == ["Guests get answers, but no actions."]


async def test_a_guests_free_question_reaches_the_model_in_words_and_with_no_action(office, model):
    model.will_say("In 1998, Lens.")
    thread = await office.user("gil", guest=True).says("@Grok who won Ligue 1 in 1998?")
    (request,) = model.requests
    assert "\n@grok who won ligue 1 in 1998?" in request.text.casefold().replace(" (<@ubot>)", "")
    assert request.functions == {}
    assert thread.answers == ["In 1998, Lens."]
