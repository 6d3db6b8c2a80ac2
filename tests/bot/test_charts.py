import io
import math

import pytest
from PIL import Image

from grokdesk import action
from grokdesk.records import Figure
from grokdesk.slack.charts import chart_message
from grokdesk.testing.xai import Call

REVENUE = {"title": "Revenue by month", "labels": ["Jan", "Feb"], "values": [1200, 1350.5]}
IN_WORDS = "Chart: Revenue by month. Value. Jan: 1,200; Feb: 1,350.5."


@pytest.fixture
def chart(model, dana):
    async def chart(wait=True, **changes):
        model.will_call("show_chart", **REVENUE | changes)
        model.will_say("It rose.")
        return await dana.says("@Grok chart revenue by month", wait=wait)

    return chart


def charts(thread):
    return [m for m in thread.replies if any(b["type"] == "data_visualization" for b in m.blocks)]


@pytest.mark.parametrize("kind", ["bar", "line", "pie"])
async def test_a_chart_is_slacks_own_block_with_its_words_and_no_card(chart, kind):
    thread = await chart(kind=kind)
    (message,) = charts(thread)
    drawn = message.blocks[0]["chart"]
    points = drawn["segments"] if kind == "pie" else drawn["series"][0]["data"]
    assert points == [{"label": "Jan", "value": 1200}, {"label": "Feb", "value": 1350.5}]
    assert (drawn["type"], message.to_json()["text"]) == (kind, IN_WORDS)
    assert (thread.cards, thread.files) == ([], [])


@pytest.mark.parametrize(
    ("kind", "title", "labels", "values"),
    [
        ("bar", "t" * 51, ["a"], [1]),
        ("bar", "t", ["a" * 21], [1]),
        ("bar", "t", [""], [1]),
        ("bar", "t", ["a", "a"], [1, 2]),
        ("line", "t", ["a", "b"], [1, None]),
        ("line", "t", list(map(str, range(21))), [1] * 21),
        ("pie", "t", list(map(str, range(13))), [1] * 13),
        ("pie", "t", ["a", "b"], [1, 0]),
        ("bar", "<!channel>", ["a"], [1]),
        ("bar", "t", ["<@U123>"], [1]),
        ("bar", "https://example.com", ["a"], [1]),
    ],
)
def test_the_block_is_not_used_where_it_would_change_the_data(kind, title, labels, values):
    assert chart_message(Figure(kind, title, labels, (("n", values),), "words")) is None


@pytest.mark.slow
async def test_a_long_chart_is_a_picture_with_a_summary(chart):
    thread = await chart(kind="line", labels=list(range(1800, 2000)), values=[*range(199), -5])
    (file,) = thread.files
    assert Image.open(io.BytesIO(file.content)).format == "PNG"
    assert file.alt_text.endswith("last, 1999: -5; lowest, 1999: -5; highest, 1998: 198.")
    assert charts(thread) == []


@pytest.mark.slow
@pytest.mark.parametrize("is_refused", [False, True])
async def test_a_restart_shows_it_once_even_if_slack_refused_the_block(
    office, slack, chart, is_refused
):
    if is_refused:
        slack.fail("chat.postMessage", "invalid_blocks")
    held = slack.hold(
        "files.completeUploadExternal" if is_refused else "chat.postMessage", after=True
    )
    thread = await chart(wait=False)
    await held.reached()
    await office.stop()
    held.release()
    await office.start()
    await office.settled()
    assert [file.alt_text for file in thread.files] == [IN_WORDS] * is_refused
    assert len(charts(thread)) == (not is_refused)
    assert thread.answers[-1] == "It rose."


async def test_the_model_is_told_how_to_mend_its_call(chart, model):
    thread = await chart(values=[1])
    assert "There are 2 labels, but 1 values" in model.requests[-1].results[0]
    assert (charts(thread), thread.files) == ([], [])


async def test_a_secret_in_a_label_is_masked(chart, model):
    (message,) = charts(await chart(title=f"Key {model.api_key}"))
    assert model.api_key not in str(message.to_json())


async def test_internal_data_is_not_charted_for_a_guest_who_has_joined(office, model, dana):
    @action(read_only=True)
    def sales() -> str:
        """Look up sales."""
        return "1200"

    office.install(sales)
    office.configure(actions={"show_chart": {"approval": "requester"}})
    model.will(Call("sales"))
    model.will(Call("show_chart", REVENUE))
    model.will_say("I could not.")
    thread = await dana.says("@Grok chart sales")
    office.user("gus", guest=True)
    await dana.clicks("Approve", on=thread.cards[0])
    assert (charts(thread), thread.files) == ([], [])
    assert "so I put no file here" in model.requests[-1].results[-1]


@pytest.mark.slow
async def test_a_pie_that_the_block_cannot_hold_is_a_picture_of_a_pie(chart, model):
    labels = ["Three quarters of it all", "None", "A speck", "The rest"]
    (file,) = (await chart(kind="pie", labels=labels, values=[3, 0, 1e-9, 1])).files
    counts = {colour: n for n, colour in Image.open(io.BytesIO(file.content)).getcolors(10**6)}
    first, last = counts[0x00, 0x72, 0xB2], counts[0xCC, 0x79, 0xA7]
    assert first + last == pytest.approx(math.pi * 190**2, rel=0.03)
    assert first / last == pytest.approx(3, rel=0.03)
    assert "bar chart" not in model.requests[-1].results[0]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"values": [5, -1]}, "below zero"),
        ({"more": [{"name": "Cost", "values": [1, 2]}]}, "only one series"),
        ({"labels": list(range(19)), "values": [1] * 19}, "up to 18 slices"),
    ],
)
async def test_the_model_is_told_when_its_numbers_make_no_pie(chart, model, changes, reason):
    (message,) = charts(await chart(kind="pie", **changes))
    assert message.blocks[0]["chart"]["type"] == "bar"
    (result,) = model.requests[-1].results
    assert "It is a bar chart" in result and reason in result
