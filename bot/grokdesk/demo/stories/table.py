"""A table goes in, its card is revised in words, and it comes back with new columns.

The same script serves any table that is dropped in a thread, and any column that is asked for.
"""

import json
import re
from collections.abc import Sequence
from urllib.parse import quote
from zlib import crc32

from grokdesk.demo.story import Approve, Ask, Story
from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.features.table_jobs.formats import SUFFIXES
from grokdesk.features.table_jobs.settings import ACTION
from grokdesk.records import Json
from grokdesk.testing.xai import Call, Message, Part, Say, Search, Seen

# Few enough to run live, so that with real Grok the demo neither waits for a batch nor costs much.
FIRMS = "id,company\n007,Acme\n008,Brisa\n009,Cobalt\n010,Dune\n011,Élan\n".encode()
SAMPLE = "firms.csv"
ANSWER = "The new values are invented: I am a scripted model, and look nothing up."
NO_TABLE = "Drop a table in this thread, such as a CSV file, and ask again."

_FILE = re.compile(r"^\[File: (.+)\]$", re.MULTILINE)
_REQUEST = re.compile(r"\b(?:add|fill in|find|look up|append)\b(.+)|\bcolumns?\b(.+)")
_FILLER = re.compile(
    r"\b(?:to|in|for|of) (?:each|every|this|these|it|my|(?:the )?(?:table|file|csv)|\S+\.\w+)\b.*"
    r"|\b(?:each|every) \w+['\u2019]s\b"
    r"|\b(?:an?|the|their|its|new|columns?|called|named|for|with|please|too)\b|[\"\u201c\u201d`:?]"
)


def is_table(name: str) -> bool:
    return name.lower().endswith(tuple(SUFFIXES))


def improvise(words: str, history: Sequence[Message]) -> Ask | None:
    """The script for a request to add columns to the thread's latest table, if this is one."""
    if not (request := _REQUEST.search(words)):
        return None
    files = (name for each in history if each.role == "user" for name in _FILE.findall(each.text))
    if not (tables := list(filter(is_table, files))):
        is_meant = "column" in words or words == STORY.asks[0].text
        return Ask(words, [[Say(NO_TABLE)]]) if is_meant else None
    if words.startswith("find the latest"):  # another story's prompt
        return None
    phrases = re.split(r",|\band\b", request[1] or request[2])
    names = [name for each in phrases if (name := " ".join(_FILLER.sub("", each).split()))]
    if "also" in words.split():
        names = [*_proposed(tables[-1], history), *names]
    return _ask(words, tables[-1], *dict.fromkeys(names or ["note"]))


def invent_row(seen: Seen) -> Sequence[Part]:
    """Fill the fields of any row. Each value or its source says that it is invented."""
    row = json.loads(next(each.text for each in seen.history if each.role == "user"))
    label = str(next(filter(None, row.values()), "row"))[:40]
    page = f"https://example.com/invented/{quote(label, safe='')}"
    fields = seen.functions[RECORD]["properties"]
    values = {name: _invent(name, field, label, page) for name, field in fields.items()}
    searches = [Search(label, [page])] if "web_search" in seen.tools else []
    return [*searches, Call(RECORD, values)]


def _invent(name: str, field: Json, label: str, page: str) -> object:
    number = crc32(f"{label} {name}".encode()) % 900 + 10
    if "URL" in field["description"]:
        return page
    if "YYYY-MM-DD" in field["description"]:
        return "2000-01-01"
    if "string" not in field["type"]:
        return bool(number % 2) if "boolean" in field["type"] else number
    is_amount = re.search(r"count\b|number|employees|size|revenue|price|score", name)
    return f"{number} (invented)" if is_amount else f"{name} of {label} (invented)"


def _proposed(file: str, history: Sequence[Message]) -> list[str]:
    """The columns of the latest card for a file."""
    calls = (call for each in history for call in each.calls if call.name == ACTION)
    jobs = [job for call in calls if (job := json.loads(call.arguments)).get("file") == file]
    return [column["name"] for column in jobs[-1].get("columns", ())] if jobs else []


def _ask(text: str, file: str, *names: str, files: dict[str, bytes] | None = None) -> Ask:
    columns = [
        {"name": name, "type": "url" if name in ("website", "url", "link") else "text"}
        for name in names
    ]
    task = f"Find the {' and '.join(names)} for this row."
    job = {"file": file, "task": task, "tools": ["web_search"], "columns": columns}
    return Ask(text, [[Call(ACTION, job)], [Say(ANSWER)]], files or {})


STORY = Story(
    "A table in, a table out (the companies are invented)",
    steps=[
        _ask("add each company's website", SAMPLE, "website", files={SAMPLE: FIRMS}),
        _ask("also add the headcount", SAMPLE, "website", "headcount"),
        Approve(),
    ],
)
