import pytest

from grokdesk import action
from grokdesk.testing.slack.files import Canvas

REPORT = {"title": "Q3", "content": "Up.", "format": "canvas"}


def canvases(slack):
    return [file for file in slack.files.values() if isinstance(file, Canvas)]


def links_to(canvas, thread):
    return sum(canvas.id in message.text for message in thread.messages)


async def test_a_canvas_is_linked_in_the_thread_and_only_its_channel_may_read(slack, ask):
    chart = {"kind": "bar", "title": "P", "labels": ["N"], "series": [{"name": "E", "values": [7]}]}
    thread, result = await ask(
        "create_report", **REPORT | {"content": "##### Deep\n\n```\n#### code\n```"}, charts=[chart]
    )
    (canvas,) = canvases(slack)
    assert (canvas.title, canvas.access) == ("Q3", {thread.conversation.id: "read"})
    assert canvas.markdown.startswith("### Deep\n\n```\n#### code\n```")
    assert "| N | 7 |" in canvas.markdown
    assert (links_to(canvas, thread), thread.files) == (1, [])
    assert result == "Saved, and shared in this thread as a canvas."


async def test_in_a_direct_message_only_the_asker_may_read(slack, model, dana):
    model.will_call("create_report", **REPORT)
    model.will_say("Done.")
    await dana.says("A canvas, please", dana.dm)
    assert [canvas.access for canvas in canvases(slack)] == [{dana.id: "read"}]


async def test_in_a_group_message_only_its_members_may_read(slack, model, dana):
    lee = await slack.hire("lee")
    group = await slack.create_channel("mpdm", members=[dana.id, lee], private=True)
    group.is_group_dm = True
    model.will_call("create_report", **REPORT)
    model.will_say("Done.")
    await dana.says("@Grok a canvas, please", group)
    assert [canvas.access for canvas in canvases(slack)] == [{dana.id: "read", lee.id: "read"}]


async def test_a_canvas_has_no_ping_picture_or_made_up_link(office, slack, model, dana, ask):
    @action(read_only=True)
    async def revenue() -> int:
        """Look up the revenue."""
        return 7

    office.install(revenue)
    thread, _ = await ask("revenue")
    content = "![](@U1) ![](#C1) <!here> <@U1> ![a](https://x.test/7.png) [b](https://x.test/7)"
    series = [{"name": "https://x.test/8", "values": [7]}]
    chart = {"kind": "bar", "title": "P", "labels": ["N"], "series": series}
    model.will_call(
        "create_report", title="<!here>", content=content, format="canvas", charts=[chart]
    )
    model.will_say("Done.")
    await dana.says("@Grok as a canvas", to=thread)
    (canvas,) = canvases(slack)
    assert not any(mark in canvas.title + canvas.markdown for mark in ("](@", "](#", "<!", "<@"))
    assert b"<img" not in canvas.content
    assert b'href="http' not in canvas.content
    assert "`https://x.test/8`" in canvas.markdown


@pytest.mark.parametrize(
    ("reason", "spoil"),
    [
        ("plan does not include them", lambda slack: setattr(slack, "is_free", True)),
        ("I lack a permission", lambda slack: slack.scopes.remove("canvases:write")),
        ("would not share", lambda slack: slack.fail("canvases.access.set", "restricted_action")),
    ],
)
async def test_without_a_canvas_there_is_a_word_file_and_a_reason(slack, ask, reason, spoil):
    spoil(slack)
    thread, result = await ask("create_report", **REPORT)
    assert ([file.name for file in thread.files], canvases(slack)) == (["q3.docx"], [])
    assert reason in result
    assert any(reason in message.text for message in thread.messages)


async def test_a_table_of_over_300_cells_makes_it_a_word_file(slack, ask):
    table = "|a|b|\n|-|-|\n" + "|1|2|\n" * 149
    await ask("create_report", **REPORT | {"content": f"{table}\n{table}"})
    thread, result = await ask("create_report", **REPORT | {"content": f"{table}|1|2|"})
    assert (len(canvases(slack)), len(thread.files)) == (1, 1)
    assert "only 300 cells" in result


async def test_a_canvas_whose_reply_was_lost_is_not_made_again_or_shared(slack, ask):
    slack.lose_reply("canvases.create")
    thread, result = await ask("create_report", **REPORT)
    assert ([canvas.access for canvas in canvases(slack)], len(thread.files)) == ([{}], 1)
    assert "did not confirm" in result


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "links", "files"), [("canvases.create", 0, 1), ("canvases.access.set", 1, 0)]
)
async def test_a_crash_makes_no_second_canvas(office, slack, model, dana, method, links, files):
    model.will_call("create_report", **REPORT)
    model.will_say("Done.")
    held = slack.hold(method, after=True)
    thread = await dana.says("@Grok please", wait=False)
    await held.reached()
    await office.stop()
    held.release()
    await office.start()
    await office.settled()
    (canvas,) = canvases(slack)
    assert (links_to(canvas, thread), len(thread.files)) == (links, files)
