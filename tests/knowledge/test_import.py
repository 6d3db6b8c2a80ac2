"""`grokdesk knowledge import`, and searching from the command line."""

import asyncio
import json
import time
import unicodedata
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.knowledge.commands import operator, write, write_export  # noqa: F401
from tests.knowledge.feeding import Indexed

DAY = "2023-11-14.json"
BOT = {"id": "UBOT", "name": "grok", "is_bot": True, "profile": {"bot_id": "BBOT"}}
LISTS = {
    "users.json": [{"id": "U1", "name": "dana", "profile": {"display_name": "Dana"}}, BOT],
    "channels.json": [{"id": "C1", "name": "general"}, {"id": "C2", "name": "café"}],
    "groups.json": [{"id": "G1", "name": "board"}, {"id": "G2", "name": "mpdm-dana--lee-1"}],
    "dms.json": [{"id": "D1"}],
    "mpims.json": [{"id": "G3", "name": "trio"}],
}


def ts(number):
    return f"17000000{number:02}.000100"


def said(number, text, **more):
    return {"type": "message", "user": "U1", "ts": ts(number), "text": text, **more}


@pytest.fixture
def cli(operator):  # noqa: F811
    operator.configure(slack={"enabled": True})
    return operator


def everywhere():
    folders = ["general", "café", "board", "mpdm-dana--lee-1", "D1", "trio"]
    return LISTS | {f"{name}/{DAY}": [said(1, f"VPN in {name}")] for name in folders}


@pytest.mark.parametrize("form", ["Slack's", "a Mac's", "unpacked"])
def test_channels_are_imported_once_and_direct_messages_never(cli, form):
    files, path = everywhere(), "export.zip"
    if form == "a Mac's":
        files = {unicodedata.normalize("NFD", name): each for name, each in files.items()}
        files = {f"Acme/{name}": each for name, each in files.items()}
        write_export(files | {f"__MACOSX/Acme/general/._{DAY}": b"\0\5"})
    elif form == "unpacked":
        write({name: json.dumps(each) for name, each in files.items()}, under=(path := "Acme"))
    else:  # names in UTF-8, without the flag that says so
        write_export({name.replace("café/", "caf@@/"): each for name, each in files.items()})
        Path(path).write_bytes(Path(path).read_bytes().replace(b"caf@@", "café".encode()))

    for _ in range(2):
        assert "Imported 3 messages from 3 channels" in cli.run("import", path).output

    assert cli.ids("vpn") == [f"{channel}:{ts(1)}" for channel in ("C1", "C2", "G1")]
    assert "#board: 1 message, private" in cli.run("status").output


def test_edits_replace_and_deletions_remove(cli):
    def logged(number, kind, of, text=""):
        return said(number, text, subtype=f"message_{kind}", original_ts=ts(of))

    first = [said(1, "VPN one"), said(2, "VPN two", thread_ts=ts(1)), said(3, "VPN three")]
    write_export(LISTS | {f"general/{DAY}": [*first, said(4, "VPN four")]})
    cli.run("import", "export.zip")
    log = [
        logged(12, "changed", 2, "VPN two, last"),
        logged(11, "changed", 2, "VPN two, draft"),
        logged(13, "deleted", 3),
        logged(14, "changed", 0, "VPN from before"),
        {"subtype": "message_deleted", "ts": ts(15), "deleted_ts": ts(4)},
        {"subtype": "message_changed", "ts": ts(16), "message": said(1, "VPN one, again")},
    ]
    write_export(LISTS | {f"general/{DAY}": first, "general/2023-11-15.json": log})
    cli.run("import", "export.zip")
    write_export(LISTS | {f"general/{DAY}": first})
    cli.run("import", "export.zip")  # an older export undoes nothing

    links = {hit["text"]: hit["link"] for hit in cli.hits("vpn")}
    assert set(links) == {"VPN one, again", "VPN two, last", "VPN from before"}
    assert links["VPN two, last"].endswith(f"/archives/C1/p1700000002000100?thread_ts={ts(1)}")


def test_alerts_are_indexed_but_not_notices_or_the_bots_answers(cli):
    alert = {"ts": ts(1), "subtype": "bot_message", "bot_id": "B9", "text": ""}
    day = [
        alert | {"attachments": [{"text": "VPN is down, <@U1>. See <#G1> and <#C2>"}]},
        said(2, "VPN answer", user="UBOT"),
        {"ts": ts(3), "bot_id": "BBOT", "text": "VPN answer"},
        said(4, "VPN answer", user="UOLD", metadata={"event_type": "grokdesk_post"}),
        said(5, "has joined VPN", subtype="channel_join"),
    ]
    write_export(LISTS | {f"general/{DAY}": day})
    cli.run("import", "export.zip")
    assert [hit["text"] for hit in cli.hits("vpn")] == ["VPN is down, @Dana. See #G1 and #café"]


def test_exclusions_and_the_age_limit_hold(cli):
    cli.configure(slack={"enabled": True, "exclude": ["#board"], "max_age_days": 30})
    today, now = f"{datetime.now(UTC):%Y-%m-%d}.json", f"{time.time():.6f}"
    recent = {f"{name}/{today}": [said(0, "VPN today", ts=now)] for name in ("general", "board")}
    write_export(everywhere() | recent)

    output = cli.run("import", "export.zip").output

    assert "exclude: #board" in output
    assert "max_age_days" in output
    cli.configure(slack={"enabled": True})
    assert cli.ids("vpn") == [f"C1:{now}"]


@pytest.mark.parametrize("damage", [b"[{", b"{}", [said(1, 5)], [said(1, "VPN", ts="soon")]])
def test_a_damaged_day_is_named_and_the_rest_imported(cli, damage):
    write_export(everywhere() | {f"general/{DAY}": damage})
    assert f"general/{DAY}" in cli.run("import", "export.zip", status=1).stderr
    assert len(cli.hits("vpn")) == 2


def test_a_folder_that_no_list_names_is_reported(cli):
    write_export(LISTS | {f"{name}/{DAY}": [said(1, "VPN")] for name in ("genera1", "D1")})
    assert "no list of channels names them: genera1." in cli.run("import", "export.zip").output
    assert cli.hits("vpn") == []


def test_what_is_no_export_is_refused(cli):
    write_export({"notes.json": []})
    assert "has no channels.json" in cli.run("import", "export.zip", status=1).output
    assert "not a zip file" in cli.run("import", "manifest.json", status=1).output
    assert not Path("grokdesk.db").exists()


def test_search_takes_a_channel_a_limit_and_standard_input(cli):
    cli.configure(slack={"enabled": True}, sources={"handbook": {"path": "handbook"}})
    write({"vpn.md": "VPN \x1b[2J guide"})
    write_export(everywhere())
    cli.run("import", "export.zip")
    assert "Slack was not synced, since SLACK_BOT_TOKEN is not set" in cli.run("sync").output

    for name in ("general", "#general", "GENERAL", "C1"):
        assert cli.ids("vpn", "--channel", name) == [f"C1:{ts(1)}"]
    assert (
        "Did you mean #general?" in cli.run("search", "x", "--channel", "genral", status=1).output
    )
    assert (len(cli.hits("vpn")), len(cli.hits("vpn", "--limit", "2"))) == (4, 2)
    lines = cli.run("search", "-", "--json", typed='board\r\n\n"zebra*\n').stdout.splitlines()
    link = "https://slack.com/archives/G1/p1700000001000100"
    assert list(map(json.loads, lines)) == [
        {"query": "board", "hits": [{"id": f"G1:{ts(1)}", "text": "VPN in board", "link": link}]},
        {"query": "", "hits": []},
        {"query": '"zebra*', "hits": []},
    ]
    assert "1. Dana in #board, 2023-11-14\n   VPN in board" in cli.run("search", "board").output


def test_status_in_an_empty_folder_makes_nothing(operator):  # noqa: F811
    assert "Knowledge is off" in operator.run("status").output
    assert list(Path().iterdir()) == []


async def test_the_commands_work_beside_the_bot_and_go_by_what_it_knows(office, dana, operator):  # noqa: F811
    await dana.says("VPN is back")
    await Indexed(office).switch_on()
    operator.variables, general = office.environment, office.general.id
    then = [{"id": general, "name": "old-name"}]
    write_export({"groups.json": then, f"old-name/{DAY}": [said(1, "VPN was down")]})

    assert "Slack: 1 message" in (await asyncio.to_thread(operator.run, "sync")).output
    await asyncio.to_thread(operator.run, "import", "export.zip")

    hits = await asyncio.to_thread(operator.hits, "vpn", "--channel", "general")
    assert [hit["link"].startswith("https://example.slack.com/") for hit in hits] == [True, True]
    assert await Indexed(office).channels() == {"general": False}
