"""The message shortcut's modal. It carries the message, so nothing is kept unless it is sent."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from grokdesk.records import Json, Request, ThreadRef
from grokdesk.slack import blocks
from grokdesk.slack.markdown import slices
from grokdesk.slack.markup import content, escape, files, plain

CALLBACK = "ask_about_message"
MAX_SECTIONS = 10
DEFAULT_QUESTION = "Explain this message."
CUT = "[The rest of the message is left out.]"


@dataclass(frozen=True, kw_only=True)
class Shortcut(Request, kind="shortcut"):
    """A question about a message, from the submitted form."""

    is_awaited = True

    text: str = ""  # empty if it was forgotten while it waited
    ts: str = ""
    author: str = ""
    quote: str = ""
    has_files: bool = False

    def without_content(self) -> Self:
        return replace(self, text="", quote="")


def modal(shortcut: Json, redact: Callable[[str], str]) -> Json:
    message = shortcut["message"]
    parts = list(slices(redact(plain(content(message), {})), blocks.MAX_TEXT_BYTES))
    if len(parts) > MAX_SECTIONS:
        parts[MAX_SECTIONS:] = [CUT]
    about = {
        "place": str(
            ThreadRef(shortcut["channel"]["id"], message.get("thread_ts") or message["ts"])
        ),
        "ts": message["ts"],
        "author": message.get("user") or message.get("bot_id", ""),
        "has_files": bool(files(message)),
    }
    field = {
        "type": "input",
        "block_id": "question",
        "optional": True,
        "label": blocks.plain("Your question"),
        "hint": blocks.plain(
            "I post your question in the message's thread, where others can see it, and answer "
            "there. If I am not in that conversation, I use our direct messages."
        ),
        "element": {
            "type": "plain_text_input",
            "action_id": "question",
            "multiline": True,
            "max_length": 3000,
            "placeholder": blocks.plain(DEFAULT_QUESTION),
        },
    }
    return {
        "type": "modal",
        "callback_id": CALLBACK,
        "title": blocks.plain("Ask about this message"),
        "submit": blocks.plain("Ask"),
        "private_metadata": json.dumps(about),
        "blocks": [field, *({"type": "section", "text": blocks.plain(part)} for part in parts)],
    }


def submitted(body: Json, redact: Callable[[str], str]) -> Request:
    view = body["view"]
    about = json.loads(view["private_metadata"])
    typed = view["state"]["values"]["question"]["question"].get("value") or ""
    quote = "".join(block["text"]["text"] for block in view["blocks"][1:])
    return Shortcut(
        f"shortcut:{view['id']}",
        body["user"]["id"],
        ThreadRef.parse(about.pop("place")),
        text=escape(redact(typed.strip() or DEFAULT_QUESTION)),
        quote=escape(quote),
        **about,
    )
