"""nDCG@10 on labelled sets, through the command line.

A set is a folder with corpus.jsonl (`id`, `text`; for chat also `channel`, `thread`, `author` and
`time`) and queries.jsonl (`id`, `text`, `relevant`, and optionally the `channel` to search).
"""

import html
import json
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from bench.knowledge.workspace import SOURCE, Workspace
from grokdesk.records import Json

DEPTH = 10


def read_lines(path: Path) -> list[Json]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def ndcg(found: Sequence[str], relevant: Collection[str]) -> float:
    gains = [1 / math.log2(rank + 2) for rank in range(DEPTH)]
    gained = sum(gain for gain, id in zip(gains, found, strict=False) if id in relevant)
    return gained / sum(gains[: len(relevant)])


def load(workspace: Workspace, corpus: list[Json], as_threads: bool) -> dict[str, str]:
    """Index a corpus, and return its own id for each hit's."""
    is_chat = "channel" in corpus[0]
    ids = (
        _import_chat(workspace, corpus, as_threads) if is_chat else _write_files(workspace, corpus)
    )
    workspace.run("sync")
    return ids


def measure(workspace: Workspace, folder: Path, as_threads: bool) -> tuple[float, float]:
    """The scores of the half of the queries that was used for tuning, and of the other half."""
    ids = load(workspace, read_lines(folder / "corpus.jsonl"), as_threads)
    queries = read_lines(folder / "queries.jsonl")
    by_channel = defaultdict(list)
    for query in queries:
        by_channel[query.get("channel", "").lower()].append(query)
    scores = {}
    for channel, asked in by_channel.items():
        options = ["--json", "--limit", str(DEPTH), *(["--channel", channel] if channel else [])]
        run = workspace.run("search", *options, "-", lines=[query["text"] for query in asked])
        for query, line in zip(asked, run.output.rstrip("\n").split("\n"), strict=True):
            found = [ids[hit["id"]] for hit in json.loads(line)["hits"]]
            scores[query["id"]] = ndcg(found, query["relevant"])
    tuning, held_out = (mean(scores[query["id"]] for query in queries[half::2]) for half in (0, 1))
    return tuning, held_out


def _write_files(workspace: Workspace, corpus: list[Json]) -> dict[str, str]:
    ids = {}
    for number, document in enumerate(corpus):
        name = f"{number}.md"  # which tells the search nothing
        (workspace.documents / name).write_text(document["text"], encoding="utf-8")
        ids[f"{SOURCE}/{name}"] = document["id"]
    return ids


def _import_chat(workspace: Workspace, corpus: list[Json], as_threads: bool) -> dict[str, str]:
    channels: dict[str, str] = {}
    users: dict[str, str] = {}
    roots: dict[tuple[str, str], str] = {}
    histories, ids = defaultdict(list), {}
    for number, said in enumerate(corpus):
        name = said["channel"].lower()
        channel = channels.setdefault(name, f"C{len(channels):08}")
        seconds = int(datetime.fromisoformat(said["time"]).replace(tzinfo=UTC).timestamp())
        ts = f"{seconds}.{number:06}"
        user = users.setdefault(said["author"], f"U{len(users):08}")
        text = html.escape(said["text"], quote=False)
        message = {"type": "message", "ts": ts, "user": user, "text": text}
        if as_threads:
            message["thread_ts"] = roots.setdefault((name, said["thread"]), ts)
        histories[name].append(message)
        ids[f"{channel}:{ts}"] = said["id"]
    workspace.import_export(channels, users, histories.items())
    return ids
