"""Market research, then a comparison with a database in the same thread."""

import sqlite3
from contextlib import closing
from pathlib import Path

from grokdesk.demo.story import Ask, Story
from grokdesk.testing.xai import Call, Pause, Say, Search

DATABASE = "invented-sales.db"
NOTES = "Every figure is invented for the demo. A unit is one e-bike."
SALES = [(2024, "north", 600), (2024, "south", 400), (2025, "north", 690), (2025, "south", 490)]
QUERY = "SELECT year, SUM(units) AS units FROM sales GROUP BY year"
CHART = {
    "title": "Units sold by region (invented)",
    "labels": ["North", "South"],
    "name": "2024",
    "values": [600, 400],
    "more": [{"name": "2025", "values": [690, 490]}],
}


def make_database(folder: Path) -> None:
    with closing(sqlite3.connect(folder / DATABASE)) as db, db:
        db.execute("create table sales (year integer, region text, units integer)")
        db.executemany("insert into sales values (?, ?, ?)", SALES)


STORY = Story(
    "Market research, then our own data (a real SQLite file of invented sales)",
    prepare=make_database,
    actions={
        "query_internal_db": {"enabled": True, "options": {"database": DATABASE, "notes": NOTES}}
    },
    steps=[
        Ask(
            "how fast did the e-bike market grow in 2025?",
            rounds=[
                [
                    Search("e-bike market", ["https://example.com/market"], during=Pause(0.2)),
                    Say("It grew 12% in units (invented)."),
                ]
            ],
        ),
        Ask(
            "compare with our internal data",
            rounds=[
                [Call("query_internal_db", {"query": QUERY})],
                [Say("We grew 18%, from 1,000 to 1,180 units: 6 points ahead (invented).")],
            ],
        ),
        Ask(
            "chart our units by region",
            rounds=[
                [Call("query_internal_db", {"query": "SELECT * FROM sales"})],
                [Call("show_chart", CHART)],
                [Say("Both regions sold 90 more units in 2025 (invented).")],
            ],
        ),
    ],
)
