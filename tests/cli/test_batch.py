import asyncio
import csv
import io
import json
import logging
import os
import re
import signal
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from grpc import StatusCode

from grokdesk.cli import main
from grokdesk.testing.xai import Call, Fail, XaiStandIn

ORDER = ("in.csv", "--task", "Copy the id.", "--column", "copy")
RUN = ("batch", "run", *ORDER, "--output", "out.csv")
EXPORT = ("batch", "export", *ORDER, "--output", "in.jsonl")
SUBMIT = ("batch", "submit", "in.jsonl", "--yes")
IDS = [f"{number:03}" for number in range(8)]


def copy_the_id(seen):
    return [Call("record_row", {"copy": json.loads(seen.messages[1].text)["id"]})]


def configure(**sections):
    batch = {"live_rows": 0, "pause_seconds": 0, "poll_seconds": 0.05}
    Path("manifest.json").write_text(json.dumps({"batch": batch, **sections}))


def copies():
    return [row["copy"] for row in csv.DictReader(io.StringIO(Path("out.csv").read_text()))]


def lines_of(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


@pytest.fixture
async def xai(tmp_path, monkeypatch, grokdesk_database):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("SLACK_", "GROKDESK_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GROKDESK_DATABASE", grokdesk_database)
    monkeypatch.setattr(logging.root, "handlers", [])  # the commands replace them
    configure()
    (tmp_path / "in.csv").write_text("id,name\n" + "".join(f"{id_},Zoë\x1b[2J\n" for id_ in IDS))
    async with XaiStandIn() as stand_in:
        for name, value in stand_in.environment.items():
            monkeypatch.setenv(name, value)
        stand_in.responder = copy_the_id
        yield stand_in
    assert stand_in.problems == []


async def grokdesk(*arguments, code=0):
    result = await asyncio.to_thread(CliRunner().invoke, main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


async def start(*arguments, **streams):
    return await asyncio.create_subprocess_exec(
        sys.executable, "-m", "grokdesk", *arguments, stderr=asyncio.subprocess.PIPE, **streams
    )


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_a_failed_row_shows_in_the_exit_code_and_only_it_is_run_again(xai):
    xai.will(Fail(StatusCode.PERMISSION_DENIED, "Content violates usage guidelines"))
    said = await grokdesk(*RUN, "--yes", code=3)
    assert copies() == ["", *IDS[1:]]

    resume = re.search("grokdesk (batch resume .*)", said)[1].split()
    assert "is the input" in await grokdesk(*resume[:-1], "in.csv", "--yes", code=2)
    await grokdesk(*resume, "--yes")
    assert copies() == IDS
    assert xai.batches.charges.total() == len(IDS)
    assert "done  in.csv: 8 of 8 rows done" in await grokdesk("batch", "list")


async def test_bad_arguments_are_refused_before_anything_is_paid_for(xai):
    os.link("in.csv", "link.csv")
    assert "Pass --yes" in await grokdesk(*RUN, code=2)
    for output, fault in {
        "link.csv": "is the input",
        "nowhere/out.csv": "cannot write",
        "out.xlsx": "must end in .csv",
    }.items():
        assert fault in await grokdesk(*RUN[:-1], output, "--yes", code=2)
    assert "not a column type" in await grokdesk(*RUN, "--column", "x:colour", "--yes", code=1)
    await asyncio.to_thread(Path("in.csv").write_bytes, "id,name\n000,Zoë\n".encode("cp1252"))
    assert "--encoding" in await grokdesk(*RUN, "--yes", code=1)
    assert "no job nope" in await grokdesk("batch", "status", "nope", code=1)
    assert not xai.requests
    assert not xai.batches.calls
    await grokdesk(*RUN, "--yes", "--encoding", "cp1252")
    assert "Zoë" in xai.batches.requests[0].text


async def test_an_exported_file_is_submitted_once_and_shows_in_usage_and_audit(xai):
    await grokdesk(*EXPORT)
    assert not xai.batches.calls
    xai.batches.lose_reply("CreateBatch")
    resume = re.search("grokdesk (batch resume .*)", await grokdesk(*SUBMIT))[1].split()
    assert "is the input" in await grokdesk(*resume[:-1], "in.jsonl", code=2)
    await grokdesk(*resume)
    await grokdesk("batch", "status", resume[2])

    results = {r["custom_id"]: r["calls"][0]["arguments"] for r in lines_of("in-results.jsonl")}
    assert results == {f"row-{n}": json.dumps({"copy": id_}) for n, id_ in enumerate(IDS, 1)}
    assert xai.batches.charges.total() == len(IDS)
    (spent,) = csv.DictReader(io.StringIO(await grokdesk("usage")))
    assert (spent["usd"], spent["estimated_usd"]) == ("0.008", "0")
    assert (await grokdesk("audit")).count(resume[2]) == 2


async def test_cancelling_a_submitted_file_keeps_what_was_finished(xai):
    await grokdesk(*EXPORT)
    xai.batches.hold(lambda seen: "000" not in seen.text)
    id_ = re.search(r"file-\w+", await grokdesk(*SUBMIT))[0]
    assert "running" in await grokdesk("batch", "status", id_)
    assert "cancelled" in await grokdesk("batch", "cancel", id_, "--output", "out.jsonl")
    assert [r["custom_id"] for r in lines_of("out.jsonl") if "error" not in r] == ["row-1"]


async def test_a_file_that_xai_rejects_gives_its_reason_and_no_results(xai):
    configure(batch={"model": "grok-4.7"})
    await grokdesk(*EXPORT)
    resume = re.search("grokdesk (batch resume .*)", await grokdesk(*SUBMIT))[1].split()
    assert "not supported for batch" in await grokdesk(*resume, code=1)
    assert not await asyncio.to_thread(Path("in-results.jsonl").exists)


async def test_submit_names_the_faulty_line_and_keeps_to_the_limits(xai):
    await grokdesk(*EXPORT)
    for sections, fault in (
        ({"limits": {"usd_per_job": 0.01}}, "limit for one job"),
        ({"limits": {"usd_per_month": 0.01}}, "monthly limit"),
        ({"model": {"store": False}}, "model.store"),
    ):
        configure(**sections)
        assert fault in await grokdesk(*SUBMIT, code=1)
    configure()
    first, second, *_ = lines_of("in.jsonl")
    for line, fault in (
        ("{", "it is not JSON"),
        (" ", "it is empty"),
        ("\ufeff{}", "it starts with a byte order mark"),
        ("[]", "it must be a JSON object"),
        (json.dumps(first), "its custom_id is the same as line 1's"),
        (json.dumps(second | {"method": "GET"}), "method must be"),
        (json.dumps(second | {"url": "/v1/other"}), "url must be"),
        (json.dumps(second | {"body": {"model": "grok-4.3"}}), "input must be"),
    ):
        await asyncio.to_thread(Path("in.jsonl").write_text, f"{json.dumps(first)}\n{line}\n")
        assert f"Line 2: {fault}" in await grokdesk(*SUBMIT, code=1)
    assert not xai.batches.calls


async def test_a_secret_known_only_from_dot_env_is_masked_for_xai(xai):
    await asyncio.to_thread(Path(".env").write_text, "WIKI_TOKEN=open-sesame-123\n")
    await grokdesk(*RUN, "--yes", "--task", "Use open-sesame-123")
    sent = [seen.text for seen in [*xai.requests, *xai.batches.requests]]
    assert sent
    assert "sesame" not in "".join(sent)


async def test_an_export_holds_no_secret_and_no_more_than_xai_takes(xai, monkeypatch):
    monkeypatch.setenv("WIKI_TOKEN", "open-sesame-123")
    server = {"server_url": "https://wiki.example/mcp", "authorization": "${WIKI_TOKEN}"}
    configure(tools={"mcp": {"wiki": {"enabled": True, "allowed_tools": ["search"], **server}}})
    said = await grokdesk(*EXPORT, "--tool", "mcp.wiki", "--task", f"Use {xai.api_key}")
    exported = lines_of("in.jsonl")
    assert "left out" in said
    assert exported[0]["body"]["tools"][0]["server_url"] == server["server_url"]
    assert not re.search(f"sesame|authorization|{xai.api_key}", json.dumps(exported))

    await asyncio.to_thread(Path("in.csv").write_text, "id\n" + "a\n" * 50_001)
    assert "at most 50,000" in await grokdesk(*EXPORT, code=1)
    assert lines_of("in.jsonl") == exported


@pytest.mark.slow
async def test_a_terminal_is_shown_a_progress_bar(xai, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    process = await start(*RUN, "--yes")
    assert b"8/8" in (await process.communicate())[1]


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "code", "batched"), [(b"y\n", 0, 5), (b"n\n", 1, 0)])
async def test_a_terminal_is_shown_a_sample_and_asked(xai, typed, code, batched):
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    process = await start(*RUN, stdin=terminal, stdout=asyncio.subprocess.PIPE)
    said = (await process.communicate())[0].decode()
    os.close(keyboard)
    os.close(terminal)
    assert re.search(r"name: Zoë \[2J\n  \+ copy: 002\n.*costs about \$0\.008.*\nGo ahead", said)
    assert (process.returncode, len(xai.requests), len(xai.batches.charges)) == (code, 3, batched)


@pytest.mark.slow
async def test_a_job_outlives_kill_9_and_pays_for_no_row_twice(xai):
    added = xai.batches.park_reply("AddBatchRequests")
    process = await start(*RUN, "--yes", stdout=asyncio.subprocess.PIPE)
    await added.reached()
    process.kill()
    id_ = re.search(r"Job (\w+)", (await process.communicate())[0].decode())[1]

    await grokdesk("batch", "resume", id_, "--output", "out.csv")
    assert copies() == IDS
    assert xai.batches.charges.total() == len(IDS)


@pytest.mark.slow
async def test_ctrl_c_says_how_to_carry_on_and_cancel_returns_what_was_finished(xai):
    xai.batches.hold(lambda seen: "007" in seen.text)
    process = await start(*RUN, "--yes")
    await until(lambda: xai.batches.pending)
    process.send_signal(signal.SIGINT)
    said = (await process.communicate())[1].decode()
    assert process.returncode == 130

    id_ = re.search(r"grokdesk batch resume (\w+) --output out.csv", said)[1]
    assert "cancelled" in await grokdesk("batch", "cancel", id_, "--output", "out.csv")
    assert copies() == [*IDS[:7], ""]


async def test_the_header_and_last_row_can_be_named(xai):
    Path("in.csv").write_text("Export,Ana\nid,Ort\nx,Oslo\ny,Rome\nTotal,two\n")  # noqa: ASYNC240
    assert "no sheets" in await grokdesk(*RUN, "--yes", "--sheet", "A", code=1)
    assert "--last-row" in await grokdesk(*RUN, "--yes", "--header-row", "2", code=1)
    await grokdesk(*RUN, "--yes", "--header-row", "2", "--last-row", "4")
    assert Path("out.csv").read_text() == (  # noqa: ASYNC240
        "Export,Ana\nid,Ort,copy,error\nx,Oslo,x,\ny,Rome,y,\nTotal,two\n"
    )
