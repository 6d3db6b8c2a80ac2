"""Turns Slack's messages, from an event, the Web API or an export, into the index's."""

import re
from collections.abc import Callable, Collection, Mapping

from grokdesk.features.knowledge.records import Message
from grokdesk.records import Json, encodable
from grokdesk.slack.markup import content, escape, files, mentioned, plain, safe_name

# Any other is a notice from Slack, such as a join, a new topic or a deleted root.
_SAID = {None, "bot_message", "file_share", "me_message", "thread_broadcast", "reply_broadcast"}
_MENTION = re.compile(r"<([@#])([A-Z0-9]+)(?:\|([^<>]*))?>")


def is_indexed(raw: Json, own: Collection[str]) -> bool:
    """False for Slack's notices, the bot's messages, and people's questions to it.

    `own` has the bot's user id and bot id.
    """
    if raw.get("subtype") not in _SAID or raw.get("user") in own or raw.get("bot_id") in own:
        return False
    return bool(raw.get("bot_id")) or mentioned(raw.get("text") or "")[0].isdisjoint(own)


def named_ids(raw: Json) -> tuple[set[str], set[str]]:
    """The people and the channels whose names `to_message` needs."""
    users, channels = mentioned(_markup(raw))
    if raw.get("user") and not _app_name(raw):
        users.add(raw["user"])
    return users, channels


def to_message(
    channel: str,
    raw: Json,
    names: Mapping[str, str],
    own: Collection[str],
    redact: Callable[[str], str],
) -> Message | None:
    """None if it is not indexed, or has no words. `names` has no private channel's."""
    if not is_indexed(raw, own):
        return None

    def name(mention: re.Match[str]) -> str:
        sigil, id, label = mention.groups()
        return sigil + (escape(names.get(id, "")) or label or id)

    shown = [plain(_MENTION.sub(name, _markup(raw)), {})]
    shown += [f"[File: {file['name']}]" for file in files(raw) if file.get("name")]
    if not (text := "\n".join(shown).strip()):
        return None
    user, profile = raw.get("user") or "", raw.get("user_profile") or {}
    own_name = names.get(user) or profile.get("display_name") or profile.get("real_name") or user
    return Message(
        channel=channel,
        ts=raw["ts"],
        thread=raw.get("thread_ts") or raw["ts"],
        user=user,
        author=encodable(redact(safe_name(_app_name(raw) or own_name))),
        text=encodable(redact(text)),
        edited_at=edited_at(raw),
    )


def edited_at(raw: Json) -> float:
    return float((raw.get("edited") or {}).get("ts") or 0)


def _markup(raw: Json) -> str:
    """A message's content, less the previews of linked messages.

    Those are copies that would outlive the original's deletion, and may be of a private channel
    or of the bot's own answer.
    """
    attachments = raw.get("attachments") or ()
    kept = [each for each in attachments if each.get("is_share") or not each.get("is_msg_unfurl")]
    return content(raw | {"attachments": kept})


def _app_name(raw: Json) -> str:
    """The posting app's name, or "". It is marked "(app)", since an app can take any name."""
    if not raw.get("bot_id"):
        return ""
    name = raw.get("username") or (raw.get("bot_profile") or {}).get("name")
    return f"{name} (app)" if name else "An app"
