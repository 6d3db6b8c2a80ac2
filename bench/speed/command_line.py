"""`knowledge sync`, `eval`, `init` and `doctor`, each from launch to exit, beside a running bot."""

import json
import random
from itertools import accumulate
from string import ascii_lowercase

import yaml

from bench.faults.manifest import add_playbook, configure
from bench.speed.rig import Rig
from bench.speed.stopwatch import DONE, Feature, Stopwatch, require
from grokdesk.testing.xai import Call

REPEATS = 2


async def add_source(rig: Rig) -> None:
    (rig.office.folder / "handbook").mkdir()
    configure(rig.office, knowledge={"sources": {"handbook": {"path": "handbook"}}})


async def documents(watch: Stopwatch, files: int) -> None:
    """Markdown of 5 kB, but for the thousandth, which is 2 MB: as much as is indexed."""
    rng = random.Random(files)
    words = ["".join(rng.choices(ascii_lowercase, k=6)) for _ in range(30_000)]
    odds = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))  # as in real text
    sections = [
        f"## {word}\n\n{' '.join(rng.choices(words, cum_weights=odds, k=138))}\n\n"
        for word in words[:5000]
    ]
    for number in range(1, files + 1):
        text = "".join(rng.choices(sections, k=5 if number % 1000 else 2000))
        page = watch.office.folder / "handbook" / f"{files}-{number}.md"
        page.write_text(f"{text}marmot{number}")
    for step in "new", "unchanged":
        async with watch.timing(step):
            await watch.command("knowledge", "sync", SLACK_BOT_TOKEN="")
    found = await watch.command("knowledge", "search", f"marmot{files}", "--json")
    require(page.name.encode() in found, "the last file's last word is not found")


async def evaluate(watch: Stopwatch, runs: int) -> None:
    """Each case has a channel's history to index, a card to approve and two model requests."""
    call = {"channel": "launch", "message": "Ready."}
    case = {
        "ask": watch.job(Call("send_team_message", call)),
        "channels": {"launch": {"history": [{"priya": "We launch on 14 March."}]}},
        "expect": {"calls": [{"send_team_message": call}], "says": DONE},
    }
    names, folder = [f"case {n}" for n in range(runs // REPEATS)], watch.office.folder
    cases = json.loads(json.dumps([case | {"name": name} for name in names]))  # with no aliases
    (folder / "cases.yaml").write_text(yaml.safe_dump({"cases": cases}))
    async with watch.timing():
        said = await watch.command(
            "eval", "cases.yaml", f"--repeat={REPEATS}", "--jobs=4", "--max-usd=100"
        )
    page = (folder / "eval-results" / "report.html").read_text()
    require(f"{runs} of {runs} runs passed".encode() in said and names[-1] in page, "the reports")


async def set_up(watch: Stopwatch, playbooks: int) -> None:
    for number in range(playbooks):
        add_playbook(watch.office, f"job-{playbooks}-{number}")
    async with watch.timing("init"):
        await watch.command("init", f"new{playbooks}")
    require((watch.office.folder / f"new{playbooks}" / "manifest.json").exists(), "no manifest")
    async with watch.timing("doctor"):
        await watch.command("doctor")  # which exits with 1 if a check fails


FEATURES = {
    "documents": Feature(
        "`knowledge sync` of {} and {} files",
        documents,
        (10, 1000),
        {"new": (2, 20), "unchanged": (1.5, 2)},
        add_source,
    ),
    "eval": Feature("`eval` of {} and {} runs", evaluate, (4, 200), {"": (3, 30)}),
    "set-up": Feature(
        "`init`, and `doctor` with {} and {} more playbooks",
        set_up,
        (0, 100),
        dict.fromkeys(("init", "doctor"), (2, 2)),
    ),
}
