import json
import socket
from io import BytesIO
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from openpyxl import Workbook
from PIL import Image

from grokdesk.testing.xai import Call

TOKEN = "crm-0123456789"
PARAMETERS = {
    "type": "object",
    "properties": {"id": {"type": "string", "maxLength": 20}, "note": True, "page": {"default": 1}},
    "required": ["id"],
}


@pytest.fixture
async def crm(office):
    seen, replies = [], []

    async def answer(request):
        body = await request.text()
        seen.append(SimpleNamespace(url=request.raw_path, headers=request.headers, body=body))
        if replies:
            return replies.pop()
        match request.match_info["id"]:
            case "drop":
                request.transport.close()
            case "huge":
                return web.Response(body=b"x" * 1_000_001)
            case status if status.isdigit():
                return web.Response(status=int(status), text=TOKEN, headers={"Location": "/c/a"})
        return web.json_response({"items": [{"id": 7, "salary": 1}], "cursor": "x"})

    def declare(name="crm", approval=None, **http):
        basics = {"description": "Reach a customer.", "parameters": PARAMETERS}
        http = basics | {"url": f"http://127.0.0.1:{server.port}/c/{{id}}"} | http
        office.configure(actions={name: {"enabled": True, "approval": approval, "http": http}})

    app = web.Application()
    app.router.add_route("*", "/c/{id}", answer)
    office.variables["CRM_TOKEN"] = TOKEN
    await office.restart()
    async with TestServer(app) as server:
        yield SimpleNamespace(seen=seen, replies=replies, declare=declare, port=server.port)


async def test_an_effect_runs_as_its_card_showed_and_not_after_an_edit(crm, model, dana):
    note = '", "admin": true, "x": "{id}'
    crm.declare(
        method="POST",
        query={"page": "{page}", "key": "${CRM_TOKEN}"},
        headers={"Authorization": "Bearer ${CRM_TOKEN}"},
        body={"note": "{note}", "title": "For {id}", "page": "{page}"},
        keep=["items.id"],
    )
    model.will_call("crm", id="a b?#", note=note)
    thread = await dana.says("@Grok add a note")
    (card,) = thread.cards
    assert f"Sends this to 127.0.0.1:{crm.port}" in card.text
    assert f"http://127.0.0.1:{crm.port}/c/a%20b%3F%23" in card.text
    assert "page: 1\nkey: (a saved setting)" in card.text
    assert TOKEN not in card.text
    assert crm.seen == []

    model.will_call("crm", id="b")
    await dana.clicks("Approve", on=card)
    (request,) = crm.seen
    assert request.url == f"/c/a%20b%3F%23?page=1&key={TOKEN}"
    assert json.loads(request.body) == {"note": note, "title": "For a b?#", "page": 1}
    assert request.headers["Authorization"] == f"Bearer {TOKEN}"
    assert request.headers["Idempotency-Key"]
    assert model.requests[1].results == ['{"items": [{"id": 7}]}']

    crm.declare(method="POST", headers={"X-Account": "another"})
    model.will_say("It changed.")
    await dana.clicks("Approve", on=thread.cards[0])
    assert "has changed since its card" in model.requests[2].results[0]
    assert len(crm.seen) == 1


async def test_the_receipt_is_in_plain_words(crm, model, dana):
    crm.declare(method="POST", approval="none")
    for id_, words in [
        ("200", "✓"),
        ("404", "The service could not find this (code 404)."),
        ("503", "The service had a fault (code 503)."),
    ]:
        model.will_call("crm", id=id_)
        model.will_say("Right.")
        shown = (await dana.says("@Grok update them")).last.text
        assert words in shown
        assert "HTTP" not in shown and "POST" not in shown


async def test_each_failure_says_whether_anything_happened_and_none_is_resent(crm, model, dana):
    crm.declare(method="PUT", approval="none")
    expected = {"404": False, "503": True, "307": True, "drop": True, "huge": False}
    for id_, is_unknown in expected.items():
        model.will_call("crm", id=id_)
        model.will_say("Right.")
        await dana.says("@Grok update them")
        (result,) = model.requests[-1].results
        assert ("Outcome unknown" in result) is is_unknown
        assert TOKEN not in result
    assert result == "Done (HTTP 200), but the response broke off or is over 1,000,000 bytes."
    assert [request.url for request in crm.seen] == [f"/c/{id_}" for id_ in expected]

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        crm.declare(method="PUT", approval="none", url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        model.will_call("crm", id="a")
        model.will_say("Right.")
        await dana.says("@Grok update them")
    assert "Nothing was sent." in model.requests[-1].results[0]


async def test_bad_arguments_are_refused_and_a_read_is_private_and_outbound(crm, model, dana):
    crm.declare(read_only=True)
    bad = [{}, {"id": 1}, {"id": ".."}, {"id": "x" * 21}, {"id": "a", "host": "b"}]
    model.will(*(Call("crm", arguments) for arguments in bad), Call("crm", {"id": "a"}))
    model.will_call("crm", id="b")
    thread = await dana.says("@Grok look them up")

    assert sum("Bad arguments" in result for result in model.requests[1].results) == 5
    assert [request.url for request in crm.seen] == ["/c/a"]
    assert len(thread.cards) == 1


def workbook():
    book = Workbook()
    book.active.append(["North", 1200])
    book.save(file := BytesIO())
    return file.getvalue()


def png():
    Image.new("RGB", (40, 40)).save(file := BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("body", "headers", "keep", "expected"),
    [
        ("東京".encode("sjis"), {"Content-Type": "text/csv; charset=Shift_JIS"}, None, "東京"),
        ("café".encode("latin-1"), {}, None, "is not UTF-8 text"),
        (b"a", {"Content-Type": "text/csv; charset=nope"}, None, "is not nope text"),
        (b"\x00\x01", {}, None, "is not UTF-8 text, an image or a document"),
        (b"PK\x03\x04\x00", {}, None, "is unreadable: it is damaged"),
        pytest.param(workbook(), {}, None, "North,1200", id="xlsx"),
        pytest.param(png(), {"Content-Type": "text/csv"}, None, "[Attached: crm.png]", id="png"),
        pytest.param(png(), {}, ["id"], "is not UTF-8 text", id="png with keep"),
        (b"[1]", {"Link": '</c/a?page=2>; rel="next"'}, None, "the server has more.]\n[1]"),
        (b'\xef\xbb\xbf{"id": 1.5}', {}, ["id"], '{"id": 1.5}'),
        (b'{"id": 12345678901234567890.10}', {}, ["id"], '{"id": "12345678901234567890.10"}'),
        (b'{"data": {"id": 1}}', {}, ["id"], "has none of the expected fields (id)"),
        (b"[]", {}, ["id"], "[]"),
    ],
)
async def test_a_response_is_passed_on_whole_or_says_what_it_lacks(
    crm, model, dana, body, headers, keep, expected
):
    crm.declare(read_only=True, keep=keep)
    crm.replies.append(web.Response(body=body, headers=headers))
    model.will_call("crm", id="a")
    model.will_say("Right.")
    await dana.says("@Grok look")
    assert expected in model.requests[-1].results[0]


async def test_an_error_that_is_cut_says_so(crm, model, dana):
    crm.declare(read_only=True)
    crm.replies.append(web.Response(status=400, text="x" * 1001))
    model.will_call("crm", id="a")
    model.will_say("Right.")
    await dana.says("@Grok look")
    assert "x [The rest was left out.]" in model.requests[-1].results[0]


@pytest.mark.parametrize(
    ("http", "is_internal"),
    [
        ({"headers": {"Authorization": "Bearer abc"}}, True),
        ({"query": {"k": "${CRM_TOKEN}"}}, True),
        ({"body": {"api_key": "abc"}}, True),
        ({"headers": {"Authorization": "Bearer abc"}, "private": False}, False),
        ({"headers": {"Accept": "text/plain"}, "body": {"note": "{note}"}}, False),
    ],
)
async def test_what_a_credential_fetches_is_internal_even_from_a_write(
    crm, model, dana, http, is_internal
):
    crm.declare(method="POST", approval="none", **http)
    model.will_call("crm", id="a")
    model.will_say("Right.")
    await dana.says("@Grok update them")
    assert ("web_search" not in model.requests[-1].tools) is is_internal


async def test_parameters_may_be_declared_in_alternatives(crm, model, dana):
    branches = [
        {"properties": {"id": {}, "mime": {"enum": ["text/csv"]}}, "required": ["id", "mime"]},
        {"properties": {"id": {}, "page": {"type": "integer"}}, "required": ["id", "page"]},
    ]
    query = {"mime": "{mime}", "page": "{page}"}
    crm.declare(read_only=True, parameters={"anyOf": branches}, query=query)
    model.will(Call("crm", {"id": "a"}), Call("crm", {"id": "a", "page": 2}))
    model.will_say("Right.")
    await dana.says("@Grok look")
    assert "Bad arguments" in model.requests[-1].results[0]
    assert [request.url for request in crm.seen] == ["/c/a?page=2"]


@pytest.mark.parametrize(
    ("method", "read_only", "words"),
    [
        ("GET", True, "Looks something up"),
        ("GET", False, "Sends a request"),
        ("DELETE", False, "Deletes something"),
    ],
)
async def test_a_card_says_what_its_method_does(crm, model, dana, method, read_only, words):
    crm.declare(method=method, read_only=read_only, approval="requester", query={"q": "{id}"})
    model.will_call("crm", id="${MINE}")
    (card,) = (await dana.says("@Grok do it")).cards
    assert words in card.text
    assert method not in card.text
    assert "q: ${MINE}" in card.text  # an argument is never taken for a setting
