import asyncio
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer


@pytest.fixture
async def service():
    """A loopback server that gives its `replies` in turn, and then stops answering."""
    service = SimpleNamespace(seen=[], replies=[], reached=asyncio.Event())
    closing = asyncio.Event()

    async def handle(request):
        body = await request.json() if request.can_read_body else None
        service.seen.append(SimpleNamespace(url=request.url, headers=request.headers, body=body))
        service.reached.set()
        if not service.replies:
            await closing.wait()
            return web.Response()
        status, reply = service.replies.pop(0)
        return web.json_response(reply, status=status, headers={"Location": "/elsewhere"})

    async with RawTestServer(handle) as server:
        service.url, service.close = f"http://127.0.0.1:{server.port}", server.close
        yield service
        closing.set()


@pytest.fixture
def ask(model, dana):
    """Have the model make one call, approving its card if told to. Gives the thread and result."""

    async def ask(name, approve=False, **arguments):
        model.will_call(name, **arguments)
        model.will_say("Done.")
        thread = await dana.says("@Grok please")
        if approve:
            await dana.clicks("Approve", on=thread.cards[0])
        return thread, model.requests[-1].results[0]

    return ask
