"""`batch submit` judges a file by what a few of its lines really cost."""

import json
import re
from pathlib import Path

from grokdesk.testing.xai import Say, Search
from tests.cli.test_batch import SUBMIT, configure, grokdesk, lines_of, xai  # noqa: F401

# ruff: noqa: F811

ON_X = {"tools": [{"type": "x_search", "allowed_x_handles": ["xai"]}]}


def write(*bodies):
    envelope = {"method": "POST", "url": "/v1/responses"}
    lines = (
        envelope
        | {"custom_id": str(n), "body": {"model": "grok-4.3", "input": f"Line {n}", **body}}
        for n, body in enumerate(bodies)
    )
    Path("in.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def resume_in(said):
    return re.search("grokdesk (batch resume .*)", said)[1].split()


async def test_a_few_dear_lines_among_cheap_ones_get_a_file_refused(xai):
    write(*[{}] * 300, *[ON_X] * 200, *[{}] * 300)
    for _ in range(6):
        xai.will(Say("Hi."), usd=0.0004)
    for _ in range(6):
        xai.will(Search("news", tool="x_search"), Say("Hi."), usd=0.4)
    said = await grokdesk(*SUBMIT, code=1)
    assert re.search(r"At about \$80\.2\d*, this file would pass the limit for one job", said)
    assert not xai.batches.calls
    assert xai.requests[-1].proto.tools[0].x_search.allowed_x_handles == ["xai"]
    assert ",2.4024," in await grokdesk("usage")


async def test_5000_short_lines_worth_two_dollars_are_sent(xai):
    write(*[{}] * 5000)
    xai.batches.hold()
    for _ in range(6):
        xai.will(Say("Hi."), usd=0.0004)
    assert "5,000 requests, which cost about $2.00" in await grokdesk(*SUBMIT)
    assert xai.batches.pending == 5000


async def test_a_sample_calls_no_remote_server(xai):
    write(*[{"tools": [{"type": "mcp", "server_url": "https://wiki.example/mcp"}]}] * 60)
    xai.batches.hold()
    xai.responder = lambda seen: [Say("Hi.")]
    await grokdesk(*SUBMIT)
    assert [len(seen.proto.tools) for seen in xai.requests] == [0] * 6


async def test_a_file_that_costs_far_more_than_its_sample_is_cancelled(xai):
    configure(limits={"usd_per_job": 5})
    write(*[{}] * 100)
    xai.batches.hold(lambda seen: seen.text != "Line 1")
    for usd in [*[0.001] * 6, 0.5]:
        xai.will(Say("Hi."), usd=usd)
    said = await grokdesk(*resume_in(await grokdesk(*SUBMIT)), code=3)
    assert "would pass the limit for one job, $5.00. Cancelling" in said
    assert not xai.batches.pending


async def test_results_that_are_not_yet_visible_are_read_again(xai):
    write({}, {})
    xai.responder = lambda seen: [Say("Hi.")]
    xai.batches.unseen_readings = 2
    await grokdesk(*resume_in(await grokdesk(*SUBMIT)))
    assert [line["text"] for line in lines_of("in-results.jsonl")] == ["Hi."] * 2
