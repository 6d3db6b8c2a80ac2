"""Rewrites the requests and calls that 0.1.0 stored, which had one untyped shape."""

import json

from grokdesk.db.database import Database

_TEXT_FIELDS = {
    "expire": "call",
    "raise_asked": "raise_key",
    "raise_decided": "raise_key",
    "schedule_due": "schedule",
    "job": "job",
}


def type_requests(db: Database) -> None:
    for row in db.rows("select key, body from requests where body is not null"):
        old = json.loads(row["body"])
        kind, details = old["kind"], old.pop("details")
        new = old | details | {_TEXT_FIELDS.get(kind, "text"): old["text"], "turn": old["turn"]}
        if "on_whisper" in details:
            new |= {"kind": "click", "action": kind, "value": old["text"]}
        elif kind in ("answer", "follow_up", "unattended"):
            new["kind"] = "answer" if old["key"] == old["turn"] else "resume"
            new |= {"is_addressed": kind != "follow_up", "origin": _origin(details)}
        elif kind.startswith("busy_"):
            ts = "" if details.get("is_root") else "0"
            new |= {"kind": "too_busy", "is_addressed": kind == "busy_answer", "ts": ts}
        elif kind == "job":
            new["asked_in_turn"] = details["turn"]
        db.execute("update requests set body = ? where key = ?", json.dumps(new), row["key"])
    for row in db.rows("select id, body from calls where state <> 'finished'"):
        call = json.loads(row["body"])
        call["origin"] = _origin(call.pop("setting"))
        db.execute("update calls set body = ? where id = ?", json.dumps(call), row["id"])


def _origin(details: dict[str, object]) -> str:
    return "watch" if details.get("watch") else "schedule" if details.get("unattended") else ""
