"""A webhook's body, as text of a bounded size for the model."""

import json
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import parse_qsl

from grokdesk.records import encodable

MAX_CHARACTERS = 30_000
FORM = "application/x-www-form-urlencoded"


def readable(body: str, content_type: str, redact: Callable[[str], str]) -> str:
    """Undo the body's escapes, redact it, and cut out its middle if it is long."""
    # curl labels any text as a form, and a real one has no white space and no brace.
    if content_type == FORM and "=" in body and not set(body.strip()) & set(" \n{"):
        fields = parse_qsl(body.strip(), keep_blank_values=True)
        is_githubs = [name for name, _ in fields] == ["payload"]
        body = fields[0][1] if is_githubs else "\n".join(f"{k}: {v}" for k, v in fields)
    with suppress(ValueError, RecursionError):
        body = json.dumps(json.loads(body), ensure_ascii=False)
    text = redact(encodable(body).replace("\0", "")).strip()
    if (extra := len(text) - MAX_CHARACTERS) <= 0:
        return text or "(no body)"
    half = MAX_CHARACTERS // 2  # a log's cause is often at its end
    return f"{text[:half]}\n[{extra:,} characters are left out here]\n{text[-half:]}"
