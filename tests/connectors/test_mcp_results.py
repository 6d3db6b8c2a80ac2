"""Against a server that writes its own JSON, as those not built on the Python SDK do."""

import json
from base64 import b64decode, b64encode
from io import BytesIO
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from PIL import Image
from structlog.testing import capture_logs

ANY = {"type": "object"}


def picture(format):
    Image.new("RGB", (40, 40), "red").save(file := BytesIO(), format)
    return b64encode(file.getvalue()).decode()


def text(words):
    return {"type": "text", "text": words}


def blob(media_type, content):
    data = b64encode(content).decode()
    return {"type": "resource", "resource": {"uri": "x://b", "mimeType": media_type, "blob": data}}


@pytest.fixture
async def lab(office, model, dana):
    lab = SimpleNamespace(pages={None: {"tools": [{"name": "get", "inputSchema": ANY}]}}, calls=[])

    async def handle(request):
        if request.method != "POST":
            return web.Response(status=405)
        message = await request.json()
        params = message.get("params") or {}
        match message["method"]:
            case "initialize":
                server = {"name": "lab", "version": "1"}
                result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
                answer = {"result": result | {"serverInfo": server}}
            case "tools/list":
                answer = {"result": lab.pages[params.get("cursor")]}
            case "tools/call":
                lab.calls.append(params["arguments"])
                answer = {"result": lab.result}
            case _ if "id" not in message:
                return web.Response(status=202)
            case _:
                answer = {"error": {"code": -32601, "message": "Method not found"}}
        return web.json_response({"jsonrpc": "2.0", "id": message["id"]} | answer)

    def connect(*tools):
        server = {"url": f"http://127.0.0.1:{http.port}/mcp", "read_only": list(tools)}
        actions = {f"lab_{tool}": {"enabled": True} for tool in tools}
        office.configure(mcp_servers={"lab": server}, actions=actions)

    async def get(result, **arguments):
        lab.result = result
        connect("get")
        model.will_call("lab_get", **arguments)
        model.will_say("Done.")
        lab.thread = await dana.says("@Grok get it")
        return model.requests[-1].results[0]

    lab.connect, lab.get = connect, get
    async with RawTestServer(handle) as http:
        yield lab
        await office.stop()


async def test_structured_content_comes_with_the_text_unless_it_is_a_copy(lab):
    data = {"orders": [{"id": 7}]}
    result = await lab.get({"content": [text("Found 1 order.")], "structuredContent": data})
    assert result == f"Found 1 order.\n{json.dumps(data)}"
    copy = json.dumps(data, indent=2)
    assert await lab.get({"content": [text(copy)], "structuredContent": data}) == copy
    assert await lab.get({"content": [], "structuredContent": {"result": []}}) == '{"result": []}'


@pytest.mark.every_way
async def test_images_reach_the_model_by_what_they_are(lab, model):
    jpeg = picture("JPEG")
    images = [
        {"type": "image", "mimeType": "image/png", "data": data} for data in (jpeg, picture("WEBP"))
    ]
    result = await lab.get({"content": [text("Two charts."), *images]})
    assert result == "Two charts.\n[Attached: lab_get-2.jpeg]\n[Attached: lab_get-3.png]"
    sent = [
        part.image_url.image_url for m in model.requests[-1].proto.messages for part in m.content
    ]
    first, second = filter(None, sent)
    assert first == f"data:image/jpeg;base64,{jpeg}"
    assert second.startswith("data:image/png;base64,iVBOR")


async def test_every_other_block_is_read_or_named_as_left_out(lab):
    blocks = [
        {"type": "resource", "resource": {"uri": "x://notes", "text": "A note."}},
        blob("text/csv; charset=latin-1", "BMW,café".encode("latin-1")),
        blob("application/octet-stream", b64decode(picture("PDF"))),
        {"type": "resource_link", "name": "Q3", "uri": "x://q3", "description": "Sales"},
        {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
        blob("application/zip", b"PK\x03\x04\x00"),
        {"type": "image", "mimeType": "image/png", "data": picture("PNG")[:80]},
        {"type": "image", "mimeType": "image/png", "data": "A"},
    ]
    result = await lab.get({"content": blocks})
    for part in "x://notes]\nA note.", "BMW,café", "Attached: lab_get-3.pdf", "x://q3", "Sales":
        assert part in result
    receipt = json.dumps([reply.blocks for reply in lab.thread.replies])
    for reason in "is audio", "zip) is unreadable", "damaged image", "not valid base64":
        assert reason in result
        assert reason in receipt


async def test_images_past_the_limit_are_named(lab):
    image = {"type": "image", "mimeType": "image/png", "data": picture("PNG")}
    result = await lab.get({"content": [image] * 21})
    assert result.count("[Attached") == 20
    assert "Left out: lab_get-21" in result


async def test_a_tool_that_cannot_be_used_is_named_and_the_rest_of_every_page_loads(
    lab, model, dana
):
    tree = {"properties": {"child": {"$ref": "#"}}}
    first = [
        {"name": "task", "inputSchema": ANY, "execution": {"taskSupport": "required"}},
        {"name": "maybe", "inputSchema": ANY, "execution": {"taskSupport": "optional"}},
        {"name": "bare"},
        {"name": "array", "inputSchema": {"type": "array"}},
        {"name": "remote", "inputSchema": {"properties": {"a": {"$ref": "other.json"}}}},
    ]
    second = [
        first[1],
        {"name": "tree", "inputSchema": tree},
        {"name": "lists", "inputSchema": {}, "outputSchema": {"type": "array"}},
    ]
    lab.pages = {
        None: {"tools": first, "nextCursor": "2"},
        "2": {"tools": second, "nextCursor": "2"},
    }
    with capture_logs() as logs:
        lab.connect(*{tool["name"] for tool in first + second})
        model.will_say("Hello.")
        await dana.says("@Grok hello")

    offered = {name for name in model.requests[0].functions if name.startswith("lab_")}
    assert offered == {"lab_maybe", "lab_tree", "lab_lists"}
    named = sorted(line["action"] for line in logs if "problem" in line)
    assert named == ["lab_array", "lab_bare", "lab_remote", "lab_task"]


async def test_alternatives_at_the_root_are_offered_and_checked_as_written(lab):
    by_id = {"properties": {"id": {"type": "integer"}}, "required": ["id"]}
    by_type = {"properties": {"mime": {"enum": ["text/csv"]}}, "required": ["mime"]}
    lab.pages = {None: {"tools": [{"name": "get", "inputSchema": {"anyOf": [by_id, by_type]}}]}}
    found = {"content": [text("Found.")]}
    assert "'id' is a required property, or 'mime' is a required" in await lab.get(found)
    assert "is not one of ['text/csv']" in await lab.get(found, mime="text/html")
    assert "other: no such parameter" in await lab.get(found, id=1, other=2)
    assert await lab.get(found, mime="text/csv") == "Found."
    assert lab.calls == [{"mime": "text/csv"}]
