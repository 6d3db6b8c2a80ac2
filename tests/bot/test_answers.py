"""What a reader sees of an answer when Slack is well."""

import pytest

from grokdesk.testing.xai import Call, Gate, Say, Search

MARKDOWN = (
    "# Results\n\n**Bold**, _slanted_, a < b && c > d, [a link](https://example.com/?a=1&b=2)\n\n"
    "| Club | Points |\n|---|---:|\n| Lens | 3 |\n\n```python\nprint(2**8, '<b>&amp;')\n```\n"
)


@pytest.fixture(params=["streamed", "posted"])
def answered(request, office, slack, model, dana):
    """Have the model say something, with Slack either taking streams or refusing them."""
    streams = request.param == "streamed"
    if not streams:
        slack.fail("chat.startStream", "channel_type_not_supported", times=None)

    async def answer(first, *rest, sources=()):
        model.will(Say([first]), gate := Gate(), Say(rest, sources=sources))
        thread = await dana.says("@Grok tell me", wait=False)
        await slack.until(lambda: any(call.method == "chat.startStream" for call in slack.calls))
        gate.release()
        await office.settled()
        assert thread.replies[0].was_streamed == streams
        assert not slack.open_streams
        assert slack.status(office.general, thread.ts) == "active"
        return thread

    return answer


async def test_the_first_words_show_before_the_model_has_finished(office, slack, model, dana):
    model.will(Say("Lens "), gate := Gate(), Say("won."))
    thread = await dana.says("@Grok who won?", wait=False)
    await slack.until(lambda: thread.answers == ["Lens "])
    assert thread.last.streaming
    gate.release()
    await office.settled()
    assert thread.answers == ["Lens won."]


@pytest.mark.needs("server_tools")
async def test_a_search_after_the_first_words_shows_until_it_ends(office, slack, model, dana):
    model.will(Say("Looking. "), Search("scores", during=(gate := Gate())), Say("Found."))
    thread = await dana.says("@Grok scores?", wait=False)
    (task,) = (await slack.until(lambda: thread.last.tasks)).values()
    assert (task.title, task.status) == ("Searching the web", "in_progress")
    await slack.until(lambda: slack.status(office.general, thread.ts) == "processing")
    gate.release()
    await office.settled()
    assert task.status == "complete"
    assert "Searched the web" in thread.last.text
    assert slack.status(office.general, thread.ts) == "active"


async def test_markdown_tables_and_code_arrive_unaltered(answered):
    assert (await answered(MARKDOWN[:15], *MARKDOWN[15:])).answers == [MARKDOWN]


@pytest.mark.parametrize(
    ("length", "word"), [(13_000, "word"), (40_000, "word"), (13_000, "日本語🙂é")]
)
async def test_a_long_answer_arrives_whole_and_in_order(answered, length, word):
    text = "".join(f"{word}{n} " for n in range(length))[:length]
    assert "".join((await answered(text[:50], text[50:])).answers) == text


async def test_long_code_is_fenced_in_every_message(answered):
    lines = [f"total += {n}" for n in range(3200)]
    thread = await answered("```python\n", "\n".join(lines), "\n```")
    parts = [answer.splitlines() for answer in thread.answers]
    assert {(part[0], part[-1]) for part in parts} == {("```python", "```")}
    assert [line for part in parts for line in part[1:-1]] == lines


@pytest.mark.parametrize(
    "text", ["## Heading\n\nText.\n\n" * 120, "#\n" * 60], ids=["long", "tiny"]
)
async def test_more_headings_than_a_message_has_blocks_all_arrive(answered, text):
    assert "".join((await answered(text[:2], text[2:])).answers) == text


@pytest.mark.needs("server_tools")
async def test_sources_are_linked_and_never_unfurled(answered):
    sources = [f"https://example.com/{n}" for n in range(5)]
    thread = await answered("See ", sources[0], sources=sources)
    assert all(f"<{url}|" in thread.last.text for url in sources)
    assert not thread.last.unfurls


@pytest.mark.needs("server_tools")
async def test_sources_that_do_not_fit_follow_the_answer(answered):
    sources = [f"https://example.com/{n}/{'x' * 600}" for n in range(30)]
    thread = await answered("Many ", "pages.", sources=sources)
    shown = "".join(message.text for message in thread.replies[1:])
    assert thread.answers == ["Many pages."]
    assert all(url in shown for url in sources)


@pytest.mark.parametrize("ping", ["<!channel>", "<!here|here>", "<!everyone>", "<!subteam^S1>"])
async def test_a_ping_split_across_chunks_is_inert(answered, ping):
    thread = await answered(f"Hey {ping[:4]}", *ping[4:], " <")
    assert thread.last.pings == []
    assert thread.last.markdown.replace("\u200b", "") == f"Hey {ping} <"


async def test_a_card_shows_the_whole_of_a_long_argument(model, dana, team):
    lines = [f"<line {n}> é & more" for n in range(1000)]
    model.will(Call("send_team_message", {"channel": "#team", "message": "\n".join(lines)}))
    thread = await dana.says("@Grok send it")
    shown = "\n".join(message.text for message in thread.replies).splitlines()
    assert [line for line in shown if line.startswith("<line")] == lines
    assert len(thread.cards) == 1
