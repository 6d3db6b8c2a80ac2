"""Maps xAI's errors to our exceptions, with messages for the person who asked."""

import re
from textwrap import shorten
from typing import NamedTuple

import structlog

from grokdesk.errors import (
    AttachmentRefused,
    BatchClosed,
    ChainLost,
    ContentRefused,
    ContextFull,
    FunctionRefused,
    ModelBusy,
    ModelError,
    ModelRejected,
    NoResponse,
    RateLimited,
    TooLargeToStore,
    ToolRefused,
    Unreachable,
)

log = structlog.get_logger()

MAX_LOGGED_CHARACTERS = 500


class Rule(NamedTuple):
    codes: str  # gRPC status names, any of which matches
    details: str  # a pattern to find in the error's text
    error: type[ModelError]
    advice: str


BAD_KEY = "xAI did not accept my API key. Ask an admin to check it."
BROKE_OFF = "Grok's answer broke off before its end. Please ask again."
TOO_LONG = "This is too long for Grok. Start a new thread, or send less at once."
DOWN = "xAI is down or out of reach. Try again in a few minutes."
BAD_FILE = "Grok could not take an image or a file in this request. Ask again without it."
BAD_ACTION = (
    "xAI refused the definition of one of my actions. Ask an admin to fix it; my log says why."
)
BAD_TOOL = "xAI could not use one of my tools. Ask an admin to check it; my log says why."

# How an error may speak of each server tool that has settings.
TOOL_WORDS = {
    "mcp": r"\bmcp\b|server_(url|label)",
    "collections_search": r"\bcollection(s|_ids?|s_search)?\b|vector.store",
    "x_search": r"\bx.search|x.handles?\b",
    "web_search": r"\bweb.search|(allowed|excluded).domains",
}

# As xAI, llama.cpp, OpenAI, vLLM, LM Studio, TGI and the common gateways put it.
OVERFLOW = (
    r"input_too_large|prompt length|exceed_context_size|context_length_exceeded"
    r"|(max\w*|exceed\w*|overflow\w*|longer than|greater than)\b.{0,60}context[ _]?"
    r"(size|length|window|limit)|context[ _]?(size|length|window|limit).{0,40}(exceed|is only)"
    r"|maximum model length|max_model_len|(prompt|input) is too long|too many (input )?tokens"
    r"|input token count.{0,40}exceeds|`inputs` (tokens|must have less)"
)
# A quoted word, or one that prose would not hold.
IDENTIFIER = re.compile(r"(?<=['\"`])\w+(?=\\?['\"`](?!:))|\w+(?:[_-]\w+)+")

# xAI uses one code for many faults, so the first match wins and the text comes first.
RULES = (
    Rule("INVALID_ARGUMENT PERMISSION_DENIED", "incorrect api key", ModelError, BAD_KEY),
    Rule("UNAUTHENTICATED", "", ModelError, BAD_KEY),
    Rule(
        "INVALID_ARGUMENT RESOURCE_EXHAUSTED CONTENT_TOO_LARGE FAILED_PRECONDITION INTERNAL "
        "UNKNOWN UNAVAILABLE",
        "too large to store",
        TooLargeToStore,
        "xAI could not keep an answer of this size. Ask again with fewer or smaller files.",
    ),
    # Some servers send these with a 500, or inside a stream that has begun.
    Rule("INVALID_ARGUMENT UNAVAILABLE INTERNAL UNKNOWN", OVERFLOW, ContextFull, TOO_LONG),
    Rule("RESOURCE_EXHAUSTED", "larger than max", ContextFull, TOO_LONG),
    Rule("CONTENT_TOO_LARGE", "", ContextFull, TOO_LONG),  # HTTP's 413
    Rule(
        "NOT_FOUND INVALID_ARGUMENT",
        "response with id|could not decrypt",
        ChainLost,
        "xAI no longer has this conversation. Please ask again.",
    ),
    Rule(
        "INVALID_ARGUMENT",
        "duplicate tool names|is reserved",
        FunctionRefused,
        "xAI refused the name of one of my actions. Ask an admin to rename it; my log says which.",
    ),
    Rule(
        "INVALID_ARGUMENT NOT_FOUND FAILED_PRECONDITION PERMISSION_DENIED",
        "|".join(TOOL_WORDS.values()),
        ToolRefused,
        BAD_TOOL,
    ),
    # Only failures that come before a remote tool can have acted.
    Rule(
        "UNAVAILABLE INTERNAL UNKNOWN",
        r"(connect\w* to|initiali[sz]\w*|list\w* tools|tool list).{0,30}\bmcp\b",
        ToolRefused,
        BAD_TOOL,
    ),
    Rule("INVALID_ARGUMENT", "schema", FunctionRefused, BAD_ACTION),
    Rule(
        "NOT_FOUND INVALID_ARGUMENT",
        "does not exist|model not found",
        ModelError,
        "xAI does not offer the model that I am set to use. "
        "Ask an admin to choose another in my settings.",
    ),
    Rule(
        "PERMISSION_DENIED INVALID_ARGUMENT",
        "content violates|safety_check_type",
        ContentRefused,
        "xAI's safety checks refused this request. Try putting it another way.",
    ),
    Rule(
        "PERMISSION_DENIED RESOURCE_EXHAUSTED",
        "credits|spending limit",
        ModelError,
        "The xAI account is out of credit or at its spending limit, "
        "so ask an admin to add credit in the xAI console.",
    ),
    Rule(
        "PERMISSION_DENIED",
        "",
        ModelError,
        "The xAI key is not allowed to do this. "
        "Ask an admin to check its permissions in the xAI console.",
    ),
    Rule(
        "RESOURCE_EXHAUSTED",
        "",
        RateLimited,
        "xAI is getting too many requests from us (its rate limit). Try again in a minute.",
    ),
    Rule(
        "UNAVAILABLE",
        "^(failed to connect to all addresses|dns resolution failed|errors resolving)",
        Unreachable,
        DOWN,
    ),
    # llama.cpp answers these with a 500.
    Rule("UNAVAILABLE", "image input is not supported|to load image", AttachmentRefused, BAD_FILE),
    Rule("UNAVAILABLE", "schema conversion failed", FunctionRefused, BAD_ACTION),
    Rule("UNAVAILABLE INTERNAL UNKNOWN", "", ModelBusy, DOWN),
    Rule(
        "DEADLINE_EXCEEDED",
        "",
        ModelError,
        "Grok took too long to answer. Try again with a narrower question.",
    ),
    Rule("DATA_LOSS", "", AttachmentRefused, BAD_FILE),
    Rule(
        "INVALID_ARGUMENT",
        r"\b(tool|function)s?\b|grammar|invalid arguments passed",
        FunctionRefused,
        BAD_ACTION,
    ),
    Rule(
        "INVALID_ARGUMENT",
        r"\b(image|file|attachment|document|pdf|png|jpe?g)s?(\b|_)",
        AttachmentRefused,
        BAD_FILE,
    ),
    Rule(
        "INVALID_ARGUMENT",
        "",
        ModelRejected,
        "xAI refused this request as invalid. "
        "Try a new thread, and if it happens again ask an admin to check my log.",
    ),
)

# Each of these is tried before RULES, whose advice is for a thread.
BATCH_RULES = (
    Rule(
        "INVALID_ARGUMENT NOT_FOUND",
        "not supported for batch|model not found|model.*does not exist",
        ModelError,
        "xAI does not run batches on this model. "
        "Ask an admin to choose another for table jobs; grok-4.3 takes them.",
    ),
    Rule("PERMISSION_DENIED FAILED_PRECONDITION", "cancel", BatchClosed, "The batch is cancelled."),
    Rule("NOT_FOUND", "", ModelError, "xAI does not have this batch. It keeps each for 30 days."),
    Rule(
        "FAILED_PRECONDITION",
        "",
        ModelError,
        "xAI refused to add to the batch, as it does when a request has changed since it was "
        "first sent. Ask an admin to check my log.",
    ),
    Rule("DEADLINE_EXCEEDED CANCELLED ABORTED", "", ModelBusy, "xAI did not reply in time."),
)
RESULT_RULES = (
    Rule("INVALID_ARGUMENT", OVERFLOW, ContextFull, "Too long for Grok."),
    Rule(
        "PERMISSION_DENIED INVALID_ARGUMENT",
        "content violates|safety_check_type",
        ContentRefused,
        "xAI's safety checks refused it.",
    ),
    Rule("INVALID_ARGUMENT", "", ModelRejected, "xAI refused it as invalid."),
    Rule("UNAVAILABLE INTERNAL UNKNOWN ABORTED", "", ModelBusy, "xAI failed while working on it."),
    Rule("DEADLINE_EXCEEDED", "", ModelBusy, "Grok took too long over it."),
)

# The rules match gRPC's status names.
_CODES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    413: "CONTENT_TOO_LARGE",
    422: "INVALID_ARGUMENT",
    429: "RESOURCE_EXHAUSTED",
    504: "DEADLINE_EXCEEDED",
}


def code_of(status: int) -> str:
    """The gRPC status name for an HTTP status."""
    return _CODES.get(status, "UNAVAILABLE" if status >= 500 else f"HTTP {status}")


def failure(code: str, details: str, api_key: str, first: tuple[Rule, ...] = ()) -> ModelError:
    """Log xAI's error, and return the exception to raise for it."""
    log.warning("xai_request_failed", code=code, details=redacted(details, api_key))
    return explain(code, details, first)


def redacted(details: str, api_key: str) -> str:
    """Return xAI's error text, shortened and without the API key."""
    # Cut between words: the log's masking would not know half of a secret.
    details = details.replace(api_key, "[key]")
    return shorten(details, MAX_LOGGED_CHARACTERS, break_on_hyphens=False, break_long_words=False)


def silence_error(seconds: float, *, has_chunks: bool) -> ModelError:
    log.warning("xai_stream_silent", seconds=seconds)
    kind = ModelError if has_chunks else NoResponse
    return kind("Grok went silent, so I stopped waiting. Please ask again.")


def explain(code: str, details: str, first: tuple[Rule, ...] = ()) -> ModelError:
    """Return the first matching rule's exception. It omits xAI's text, which can name the key."""
    for rule in first + RULES:
        if code in rule.codes.split() and re.search(rule.details, details, re.IGNORECASE):
            error = rule.error(rule.advice)
            if isinstance(error, FunctionRefused):
                error.identifiers = frozenset(IDENTIFIER.findall(details))
            if isinstance(error, ToolRefused):
                kinds = (k for k, words in TOOL_WORDS.items() if re.search(words, details, re.I))
                error.kind = next(kinds)
            return error
    return ModelError("The request to xAI failed. Try again, or ask an admin to check my log.")
