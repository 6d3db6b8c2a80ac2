"""The manifest that replicas share, and the versions of its file that were merged into it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from grokdesk.config.changes import replay_edit, with_setting
from grokdesk.db.database import Repository, read_only, transaction
from grokdesk.records import Json

# Given a manifest and who changed it: audits the change, or raises SetupError to refuse it.
Accept = Callable[[Json, str], None]


@dataclass(frozen=True)
class Seed:
    """One version of the file."""

    raw: Json
    digest: str


class StoredManifest(Repository):
    @read_only
    def get(self) -> Json | None:
        settings = self.db.value("select settings from manifest")
        return json.loads(settings) if settings else None

    @transaction
    def merge(self, seed: Seed, replaces: Seed | None, accept: Accept) -> bool:
        """Apply what differs from the last seed. False means that this one is out of date.

        An earlier version counts again only if a replica saw it replace the latest.
        """
        last = next(iter(self.db.rows("select * from manifest")), None)
        is_new = self.db.insert("manifest_seeds", digest=seed.digest)
        if last is None:
            raw = seed.raw
        elif is_new or (replaces and replaces.digest == last["digest"]):
            raw = replay_edit(json.loads(last["seed"]), seed.raw, json.loads(last["settings"]))
        else:
            return bool(seed.digest == last["digest"])
        accept(raw, "file")
        self.db.execute("delete from manifest")
        self.db.insert(
            "manifest", settings=json.dumps(raw), seed=json.dumps(seed.raw), digest=seed.digest
        )
        return True

    @transaction
    def set(self, path: tuple[str, ...], value: Any, by: str, accept: Accept) -> None:
        raw = with_setting(json.loads(self.db.value("select settings from manifest")), path, value)
        accept(raw, by)
        self.db.execute("update manifest set settings = ?", json.dumps(raw))
