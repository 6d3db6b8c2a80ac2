"""Cards, Share, ratings and notes: what people click on, with little stored and with much."""

import asyncio
import json
import sqlite3
import time
from contextlib import closing

from bench.speed.multiply import copy_turn
from bench.speed.rig import Rig
from bench.speed.stopwatch import DONE, Feature, Stopwatch, require
from grokdesk.db.database import encode
from grokdesk.features.notes.store import MAX_CHARACTERS, MAX_NOTES, WORKSPACE, Note
from grokdesk.records import ThreadRef
from grokdesk.testing.colleague import Thread
from grokdesk.testing.xai import Call, Say

CHANNELS = 500


async def add_channels(rig: Rig) -> None:
    for number in range(CHANNELS):
        rig.slack.add_channel(f"team{number}")


async def card(watch: Stopwatch, characters: int) -> None:
    slack, admin = watch.slack, watch.admin
    message = {"channel": "general", "message": "word " * (characters // 5)}
    thread = await watch.ask(Call("send_team_message", message))
    async with watch.timing("form"):
        await admin.clicks("Edit", thread.cards[0], wait=False)
        await watch.until(lambda: admin.form and admin.form.inputs)
    async with watch.timing("save"):
        errors = await slack.submit(admin.user, message="other " * (characters // 6))
        require(not errors, f"the form says {errors}")
        await watch.until(lambda: any("other other" in each.text for each in thread.cards))


async def private_answer(watch: Stopwatch, words: int) -> None:
    slack, admin, general = watch.slack, watch.admin, watch.office.general
    last, before = f"end{words}", len(admin.dm.messages)
    async with watch.timing("answer"):
        await slack.command(admin.user, general, watch.job(Say("word " * words + last)))
        *_, answer = await watch.until(
            lambda: [each for each in admin.dm.messages[before:] if each.thumbs]
        )
    async with watch.timing("Share"):
        await admin.clicks("Share in #general", answer, wait=False)
        await watch.until(lambda: any(last in each.text for each in general.messages))


async def ratings(watch: Stopwatch, count: int) -> None:
    """All are from the last eight weeks, each of a turn of its own, in 500 channels."""
    admin = watch.admin
    with closing(sqlite3.connect(watch.office.database)) as db:

        async def rate(thread: Thread) -> None:
            await admin.clicks(thread.last.thumbs["up"], thread.last, wait=False)
            sql = "select 1 from ratings where place = ?"
            place = str(ThreadRef(thread.conversation.id, thread.ts))
            await watch.until(lambda: db.execute(sql, [place]).fetchone())

        await rate(first := await watch.ask())
        await asyncio.to_thread(_copy_ratings, watch, first.ts, count)
        thread = await watch.ask()
        async with watch.timing("click"):
            await rate(thread)
    require(f"100% good ({count:,} of {count:,})" in await _home(watch), "Home has no rates")
    async with watch.timing("export"):
        lines = await watch.command("feedback")
    require(lines.count(f'"answer": "{DONE}"'.encode()) == count, "the export is not whole")


async def notes(watch: Stopwatch, count: int) -> None:
    """Of 500 characters. #general and the workspace are filled first, and then other channels."""
    admin, general = watch.admin, watch.office.general
    targets = [general.id, WORKSPACE, *_channels(watch)]
    with closing(sqlite3.connect(watch.office.database)) as db, db:
        db.execute("delete from notes")
        rows = (_note(n, targets[n // MAX_NOTES], admin.id) for n in range(1, count))
        db.executemany("insert into notes values (?, ?, ?, ?, '', ?, '', ?, ?)", rows)
    async with watch.timing("save"):
        thread = await watch.ask(Call("remember", {"text": "Lunch is at one", "scope": "channel"}))
        await admin.clicks("Approve", thread.cards[0], wait=False)
        await watch.until(lambda: DONE in thread.answers)
    async with watch.timing("list"):
        admin.whispers.clear()
        await watch.slack.command(admin.user, general, "notes")
        (listed,) = await watch.until(lambda: admin.whispers)
    require("Lunch is at one" in listed.text, "the note is not listed")
    require("Lunch is at one" in await _home(watch), "the note is not in Home")
    await watch.first_text("first text")
    require("Lunch is at one" in watch.office.model.requests[-1].text, "the model has no note")


async def _home(watch: Stopwatch) -> str:
    watch.slack.homes.clear()
    async with watch.timing("Home"):
        await watch.slack.open_home(watch.admin.user)
        home = await watch.until(lambda: watch.slack.homes.get(watch.admin.id))
    return json.dumps(home.blocks)


def _copy_ratings(watch: Stopwatch, ts: str, count: int) -> None:
    """Add copies of a thread's rated turn, until one more rating would make `count`."""
    with closing(sqlite3.connect(watch.office.database)) as db, db:
        db.execute("pragma cache_size = -500000")
        db.execute("begin immediate")
        (stored,) = db.execute("select count(*) from ratings").fetchone()
        tables = dict.fromkeys(("requests", "items", "ratings"), f"instr(place, '{ts}')")
        copy_turn(db, ts, count - stored - 1, tables)
        channels = _channels(watch)
        db.executemany(
            """update ratings set channel = ?, week = date(week, ?), position = rowid + 1000000
               where rowid = ?""",
            (
                (channels[n % CHANNELS], f"-{n // CHANNELS % 8 * 7} days", n)
                for n in range(stored + 1, count)
            ),
        )


def _channels(watch: Stopwatch) -> list[str]:
    return [each.id for each in watch.slack.conversations.values() if each.name.startswith("team")]


def _note(number: int, target: str, author: str) -> tuple[object, ...]:
    note = Note(
        id=f"{number:012}", scope="workspace" if target == WORKSPACE else "channel", target=target,
        text="fact " * (MAX_CHARACTERS // 5), author=author, author_name="admin",
        place=ThreadRef("C0", "1.1"), turn="", call="", saved_at=time.time() - number,
    )  # fmt: skip
    return note.id, note.scope, target, author, str(note.place), note.saved_at, encode(note)


FEATURES = {
    "card": Feature(
        "Editing a card of {} and {} characters",
        card,
        (50, 3000),
        {"form": (0.3, 0.3), "save": (0.3, 0.3)},
    ),
    "share": Feature(
        "A private answer of {} and {} words",
        private_answer,
        (10, 5000),
        {"answer": (0.5, 2), "Share": (0.5, 1)},
    ),
    "ratings": Feature(
        "With {} and {} ratings",
        ratings,
        (10, 100_000),
        {"click": (0.3, 0.3), "Home": (0.3, 0.5), "export": (1.5, 15)},
        add_channels,
    ),
    "notes": Feature(
        "With {} and {} notes",
        notes,
        (2, 100_000),
        {"save": (1, 1), "list": (0.3, 0.3), "Home": (0.3, 0.5), "first text": (0.363, 0.363)},
        add_channels,
    ),
}
