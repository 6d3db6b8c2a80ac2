"""Makes the dumps in this folder, by running the released bot until every table has rows.

    git archive 5acf544 | tar x -C "$OLD"
    PYTHONPATH=$OLD/bot:$OLD/actions:$OLD python tests/upgrade/record.py

Each dump is taken with work under way, as a crash would leave it. The JSON beside it is what Slack
then showed, with the manifest. postgres.sql includes procrastinate's schema (MIT licence).
"""

import asyncio
import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import chdir, closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from click.testing import CliRunner
from grpc import StatusCode

from bench.faults.server import throw_away_server
from grokdesk import action
from grokdesk.agent.compaction import INSTRUCTIONS
from grokdesk.budget import meters as days
from grokdesk.cli import main
from grokdesk.features.monitoring import health
from grokdesk.slack.commands import forget
from grokdesk.testing.office import Office
from grokdesk.testing.xai import Call, Fail, Gate, Say, Search

HERE = Path(__file__).absolute().parent
THEN = datetime(2025, 6, 2, 8, tzinfo=UTC)
PEOPLE = ("ada", "dana", "lee", "mia", "sam")


@action(read_only=True)
async def revenue() -> str:
    """Today's revenue."""
    return "Revenue is 4,217."


def respond(seen):
    if "record_row" in seen.functions:
        return [Call("record_row", {"size": int(json.loads(seen.messages[1].text)["id"])})]
    if seen.messages[0].text.startswith(INSTRUCTIONS[:30]):
        return [Say("They chose the name Heron.")]
    return [Say("Noted.")]


async def play(office):
    slack, model = office.slack, office.model
    ada, dana, lee, mia, sam = (
        office.user(n, id=f"U{n.upper()}", admin=n == "ada") for n in PEOPLE
    )
    team = slack.add_channel("team", id="CTEAM")
    office.install(revenue)
    batch = {"live_rows": 3, "pause_seconds": 0.01, "poll_seconds": 0.02}
    office.configure(batch=batch, limits={"users": {"@mia": 0.5}})
    model.responder = respond

    model.will(Search("capital", ["https://example.com/peru"]), Say("It is Lima."))
    thread = await dana.says("I am off to Peru.")
    await dana.says("@Grok what is its capital?", to=thread)
    model.will_call("revenue")
    model.will_say("It is 4,217.")
    await dana.says("@Grok what is our revenue?")
    usual = office.manifest_file.current.model.context_tokens
    office.configure(model={"context_tokens": 6000})
    thread = await dana.says("@Grok let us name the project Heron." + " word" * 1000)
    await dana.says("@Grok agreed?", to=thread)
    model.will(Fail(StatusCode.INVALID_ARGUMENT, "maximum prompt length is 131072"))
    await dana.says("@Grok and the logo?", to=thread)
    office.configure(model={"context_tokens": usual})
    model.will_call("create_report", title="Market", content="Herons are up.")
    await dana.says("@Grok write a report")

    for task in ("Paused news", "Morning news"):
        model.will_call("create_schedule", task=task, channel="#team", cron="0 9 * * *")
        await dana.clicks("Approve", on=(await dana.says("@Grok schedule it")).cards[0])
        if task == "Paused news":
            await dana.clicks("Pause", on=await dana.runs("schedules"))

    model.will(Say("That was dear."), usd=0.5)
    await mia.says("@Grok think hard")
    await mia.clicks("Ask an admin for more", (await mia.says("@Grok again")).last)
    await ada.clicks("Grant", ada.dm.messages[-1])
    await sam.says("@Grok my secret is zebra")
    await sam.clicks("Erase", on=await sam.runs("forget me"))
    await slack.delete((await lee.says("@Grok never mind")).messages[0])
    await office.settled()

    table = "id,name\n" + "".join(f"{number},Firm {number}\n" for number in range(1, 7))
    await asyncio.to_thread(submit_file, office, table)
    cards = []
    for text in ("Waiting card", "Clicked card"):
        model.will_call("send_team_message", channel=f"#{team.name}", message=text)
        cards += (await dana.says(f"@Grok post this: {text}")).cards
    columns = [{"name": "size", "type": "integer"}]
    model.will_call("enrich_table", file="firms.csv", task="Find it.", columns=columns)
    thread = await dana.says("@Grok add the size", files={"firms.csv": table.encode()})
    creating = model.batches.park_reply("CreateBatch")
    await dana.clicks("Approve", on=thread.cards[0], wait=False)
    await creating.reached()
    await slack.until(lambda: "Noted." in thread.answers)

    model.will(thinking := Gate(), Say("Never sent."))
    await lee.says("@Grok how tall is Everest?", wait=False)
    await thinking.reached()
    slack.hold("users.info")
    await dana.clicks("Approve", on=cards[1], wait=False)
    await slack.command(dana.user, office.general, "schedules")
    db = office.bot.services.db
    await db.run(lambda: health.write_probe(db))


def submit_file(office, table):
    os.environ.update(office.environment)
    with chdir(office.folder):
        Path("in.csv").write_text(table)
        export = "batch export in.csv --task Count --column size:integer --output in.jsonl"
        for command in (export, "batch submit in.jsonl --yes"):
            result = CliRunner().invoke(main, command, catch_exceptions=False)
            assert result.exit_code == 0, result.output


def dump(location):
    if location.startswith("postgres"):
        command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", location]
        text = subprocess.check_output(command, text=True)
        return re.sub(
            r"(?m)^(--( Name: .*| Data for .*| Dump.*| PostgreSQL .*)?|\\.*)?\n", "", text
        )
    with closing(sqlite3.connect(location)) as db:
        (version,) = db.execute("pragma user_version").fetchone()
        return "\n".join([*db.iterdump(), f"PRAGMA user_version = {version};\n"])


def shown(office):
    fields = ("conversation", "user", "ts", "thread", "raw_text", "blocks", "metadata")
    conversations = office.slack.conversations.values()
    return {
        "now": office.now(),
        "manifest": json.loads(office.manifest_path.read_text()),
        "general": office.general.id,
        "dms": {each.partner: each.id for each in conversations if each.partner},
        "messages": [
            {field: getattr(message, field) for field in fields}
            for each in conversations
            for message in each.messages
        ],
    }


async def record(name, url=None):
    with TemporaryDirectory() as folder:
        async with Office(Path(folder)) as office:
            office.database = url or office.database
            await office.start()
            await play(office)
            (HERE / f"{name}.sql").write_text(await asyncio.to_thread(dump, office.database))
            (HERE / f"{name}.json").write_text(json.dumps(shown(office)) + "\n")
            office.slack.heal()


if __name__ == "__main__":
    # In the past, so that every lease and deadline has lapsed wherever the test runs.
    shift, past = int(time.time() - THEN.timestamp()), SimpleNamespace(**vars(time))
    past.time, past.time_ns = lambda: time.time() - shift, lambda: time.time_ns() - shift * 10**9
    for name, module in list(sys.modules.items()):
        if name.startswith("grokdesk") and getattr(module, "time", None) is time:
            module.time = past
    forget.QUICK_SCRUB_BYTES = 0  # which leaves the scrub to be done
    days.today = THEN.date
    health.PROBE_CHARACTERS = 8
    asyncio.run(record("sqlite"))
    with throw_away_server() as server:
        asyncio.run(record("postgres", f"{server.url}/postgres"))
