import socket

import pytest
from grpc import StatusCode
from structlog.testing import capture_logs

from grokdesk.errors import (
    AttachmentRefused,
    ChainLost,
    ContentRefused,
    ContextFull,
    FunctionRefused,
    ModelBusy,
    ModelError,
    ModelRejected,
    RateLimited,
    TooLargeToStore,
    Unreachable,
)
from grokdesk.grok.client import Grok
from grokdesk.records import Item
from grokdesk.testing.xai import Fail, Gate, Say
from tests.grok.conftest import Asker


@pytest.mark.parametrize(
    ("code", "details", "kind", "advice"),
    [
        ("INVALID_ARGUMENT", "Incorrect API key provided: xa***", ModelError, "my API key"),
        ("UNAUTHENTICATED", "No", ModelError, "my API key"),
        ("INVALID_ARGUMENT", "maximum prompt length is 131072", ContextFull, "new thread"),
        ("INVALID_ARGUMENT", "Response is too large to store", TooLargeToStore, "smaller files"),
        ("INVALID_ARGUMENT", "Could not decrypt the content", ChainLost, "ask again"),
        ("INVALID_ARGUMENT", "Duplicate tool names: credits", FunctionRefused, "rename"),
        ("INVALID_ARGUMENT", "Something new", ModelRejected, "invalid"),
        ("NOT_FOUND", "Response with id=r1 not found", ChainLost, "ask again"),
        ("NOT_FOUND", "The model grok-9 does not exist", ModelError, "choose another"),
        ("INVALID_ARGUMENT", "Model not found: grok-9", ModelError, "choose another"),
        ("PERMISSION_DENIED", "Content violates usage guidelines", ContentRefused, "safety"),
        ("PERMISSION_DENIED", "Team t1 has no credits", ModelError, "add credit"),
        ("RESOURCE_EXHAUSTED", "Team t1 reached its spending limit", ModelError, "add credit"),
        ("PERMISSION_DENIED", "Key is blocked", ModelError, "permissions"),
        ("RESOURCE_EXHAUSTED", "Too many requests", RateLimited, "rate limit"),
        ("UNAVAILABLE", "Upstream reset", ModelBusy, "few minutes"),
        ("INTERNAL", "Oops", ModelBusy, "few minutes"),
        ("UNKNOWN", "Oops", ModelBusy, "few minutes"),
        ("DEADLINE_EXCEEDED", "Deadline", ModelError, "too long"),
        ("DATA_LOSS", "Fetch failed", AttachmentRefused, "image"),
        ("INVALID_ARGUMENT", "Invalid image: too small", AttachmentRefused, "image"),
        ("INVALID_ARGUMENT", "Invalid arguments passed to the model", FunctionRefused, "actions"),
        *(
            ("INVALID_ARGUMENT", wording, ContextFull, "new thread")
            for wording in (
                "{'type': 'exceed_context_size_error', 'n_ctx': 4096}",
                "the request exceeds the available context size, try increasing it",
                "This model's maximum context length is 8192 tokens (90 in the functions)",
                "Your input exceeds the context window of this model",
                "The decoder prompt (length 9000) is longer than the maximum model length",
                "the model is loaded with context length of only 4096, when context overflows. "
                "Tokens to keep is greater than the context length",
                "prompt is too long: 210000 tokens > 200000 maximum",
                "`inputs` tokens + `max_new_tokens` must be <= 4096",
            )
        ),
        ("UNAVAILABLE", "Context size has been exceeded", ContextFull, "new thread"),
        ("UNAVAILABLE", "upstream: context deadline exceeded", ModelBusy, "few minutes"),
        ("ABORTED", "Oops", ModelError, "check my log"),
    ],
)
async def test_each_error_says_what_to_do_and_is_not_retried(xai, ask, code, details, kind, advice):
    xai.will_fail(StatusCode[code], details)
    with pytest.raises(ModelError, match=advice) as raised:
        await ask()

    assert raised.type is kind
    assert details not in str(raised.value)
    assert len(xai.requests) == 1
    assert ask.usage.started == (code == "DEADLINE_EXCEEDED")
    assert ask.usage.is_refused == (kind is ContentRefused)


async def test_a_failure_mid_answer_may_be_billed(xai, ask):
    xai.will(Say("Half"), Fail(StatusCode.UNAVAILABLE))
    with pytest.raises(ModelBusy):
        await ask()
    assert (ask.written, ask.usage.started) == (["Half"], True)


async def test_the_raw_error_is_logged_clipped_and_without_the_key(xai, ask):
    xai.will_fail(StatusCode.INTERNAL, f"Key {xai.api_key} " + "x" * 2000)
    with capture_logs() as logs, pytest.raises(ModelBusy):
        await ask()
    assert [(log["code"], log["details"]) for log in logs] == [("INTERNAL", "Key [key] [...]")]


async def test_a_request_over_the_size_limit_is_too_long(ask):
    with pytest.raises(ContextFull):
        await ask(Item("user", "x" * 21 * 2**20))


async def test_a_failure_to_forget_is_not_hidden(xai):
    async with Grok("wrong", xai.host, insecure=True) as grok:
        with pytest.raises(ModelError, match="my API key"):
            await grok.forget("r1")
    assert "Incorrect API key" in xai.problems.pop()


async def test_no_connection_is_told_apart_from_a_request_that_was_sent():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with Grok("key", f"127.0.0.1:{closed.getsockname()[1]}", insecure=True) as grok:
            with pytest.raises(Unreachable):
                await Asker(grok)()


async def test_silence_from_the_start_counts_as_an_outage(xai, ask):
    xai.will(Gate())
    with pytest.raises(ModelBusy, match="went silent"):
        await ask(silence_seconds=0.1)
