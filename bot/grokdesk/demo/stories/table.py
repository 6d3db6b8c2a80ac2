"""A table goes in, its card is revised in words, and it comes back with new columns."""

from collections.abc import Sequence

from grokdesk.demo.story import Approve, Ask, Story
from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.records import Json
from grokdesk.testing.xai import Call, Part, Say, Search

# Few enough to run live, so that with real Grok the demo neither waits for a batch nor costs much.
FIRMS = "id,company\n007,Acme\n008,Brisa\n009,Cobalt\n010,Dune\n011,Élan\n".encode()
HEADCOUNTS = {"Acme": 120, "Brisa": 45, "Cobalt": 980, "Élan": 12}
WEBSITE = {"name": "website", "type": "url"}
HEADCOUNT = {"name": "headcount", "type": "integer"}
STARTED = [Say("It has started.")]


def propose(*columns: Json) -> Call:
    job = {"file": "firms.csv", "task": "Research this company.", "tools": ["web_search"]}
    return Call("enrich_table", job | {"columns": columns})


def research(row: Json, fields: Json) -> Sequence[Part]:
    page = f"https://example.com/{row['id']}"
    values = {"website": page, "headcount": HEADCOUNTS.get(row["company"])}
    sources = {f"{name} source": page for name in values}
    asked = {name: value for name, value in (values | sources).items() if name in fields}
    return [Search(row["company"], [page]), Call(RECORD, asked)]


STORY = Story(
    "A table in, a table out (the companies are invented)",
    row=research,
    steps=[
        Ask("add each company's website", [[propose(WEBSITE)], STARTED], {"firms.csv": FIRMS}),
        Ask("also add the headcount", [[propose(WEBSITE, HEADCOUNT)], STARTED]),
        Approve(),
    ],
)
