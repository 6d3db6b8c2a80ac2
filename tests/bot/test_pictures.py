import base64

from grpc import StatusCode

from grokdesk.demo.model import ScriptedModel
from grokdesk.demo.stories import picture
from grokdesk.records import to_ticks
from tests.stored import query

PNG = b"\x89PNG\r\n\x1a\n pixels"


def spent(office):
    return query(office.database, "select ticks from spend where model like 'grok-imagine%'")


async def draw(model, person, to=None, files=None, **arguments):
    model.will_call("draw_picture", **{"prompt": "A red fox"} | arguments)
    model.will_say("Noted.")
    return await person.says("@Grok draw", to=to, files=files)


def source_of(request):
    return base64.b64decode(request.image.image_url.partition(",")[2])


async def test_a_picture_is_drawn_and_changed_and_each_is_charged_and_audited(office, model, dana):
    thread = await draw(model, dana, files={"Mine.png": PNG}, shape="wide")
    await draw(model, dana, thread, prompt="Add a hat", change="last")
    await draw(model, dana, thread, prompt="Make it blue", change="mine.png")

    fox, hat, _ = thread.files
    assert fox.content.startswith(b"\xff\xd8") and fox.name.startswith("a-red-fox-")
    assert fox.alt_text == "Drawn by AI: A red fox"
    assert hat.alt_text == f"{fox.name}, changed by AI: Add a hat"
    assert [source_of(each) for each in model.media.image_requests] == [b"", fox.content, PNG]
    assert sorted(spent(office)) == [to_ticks(0.02), to_ticks(0.022), to_ticks(0.022)]
    audited = query(office.database, "select action from audit where kind in ('action', 'tool')")
    assert sorted(audited) == ["draw_picture"] * 3 + ["image_generation"] * 3


async def test_only_a_picture_from_this_thread_is_changed(office, model, dana):
    model.will_say("Seen.")
    await dana.says("@Grok look", files={"other.png": PNG})
    thread = await draw(model, dana, files={"a.png": b"words"}, change="other.png")
    assert "no such picture" in model.requests[-1].results[-1]
    await draw(model, dana, thread, change="last")
    assert "only a PNG or JPEG" in model.requests[-1].results[-1]
    assert not model.media.image_requests and not spent(office)


async def test_refusals_are_said_in_plain_words_whatever_the_model_says(office, model, dana):
    model.media.moderates = True
    assert "safety checks refused this picture" in (await draw(model, dana)).last.text
    model.media.fail("GenerateImage", StatusCode.INVALID_ARGUMENT, "Rejected by content moderation")
    assert "safety checks refused this picture" in (await draw(model, dana)).last.text
    model.media.fail("GenerateImage", StatusCode.RESOURCE_EXHAUSTED)
    assert "too many requests" in (await draw(model, dana)).last.text
    model.media.lose_reply("GenerateImage")
    assert "xAI is down" in (await draw(model, dana)).last.text
    office.enable("draw_picture", options={"model": "grok-imagine-image-quality"})
    thread = await draw(model, dana)
    assert "does not offer the picture model" in thread.last.text and not thread.files
    assert sorted(spent(office)) == [0, 0, *[to_ticks(0.02)] * 3]


async def test_a_picture_that_does_not_fit_the_budget_is_not_sent_for(office, model, dana):
    office.configure(limits={"usd_per_turn": 0.035})
    office.enable("draw_picture", options={"model": "grok-imagine-image-2.0"})
    thread = await draw(model, dana)
    assert "limit for one question" in thread.last.text
    assert not model.media.image_requests


async def test_a_crash_does_not_pay_twice_even_if_the_model_tries_again(office, model, dana):
    gate = model.media.park_reply("GenerateImage")
    model.will_call("draw_picture", prompt="A fox")
    model.will_call("draw_picture", prompt="A fox, again")
    thread = await dana.says("@Grok draw a fox", wait=False)
    await gate.reached()
    await office.restart()
    await office.settled()
    assert "outcome unknown" in thread.last.text
    assert "Draw this picture here?" in thread.cards[0].text
    assert (len(model.media.image_requests), spent(office)) == (1, [to_ticks(0.02)])


async def test_it_is_not_offered_with_another_servers_key(office, model, dana, monkeypatch):
    office.configure(model={"api": "chat_completions"})
    without_host = {k: v for k, v in model.environment.items() if k != "XAI_API_HOST"}
    del without_host["XAI_API_INSECURE"]
    monkeypatch.setattr(type(model), "environment", without_host)
    await office.restart()
    await draw(model, dana)
    assert "draw_picture" not in model.requests[0].tools
    assert not model.media.image_requests and not spent(office)


async def test_the_playgrounds_story_draws_and_changes_a_picture(model, dana):
    model.responder, thread = ScriptedModel([picture.STORY]), None
    for ask in picture.STORY.asks:
        thread = await dana.says(f"@Grok {ask.text}", to=thread)
    first, second = thread.files
    assert source_of(model.media.image_requests[1]) == first.content != second.content
