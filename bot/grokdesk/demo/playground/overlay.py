"""The user's manifest as the playground sees it: read from their file, and never written."""

import json
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from grokdesk.config import ManifestFile, shipped_manifest
from grokdesk.config.changes import deep_merge
from grokdesk.demo.company import KNOWLEDGE
from grokdesk.records import Json
from grokdesk.testing.office import UNPACED


class Overlay(ManifestFile):
    """Over the file go the stories' settings, then the switches flipped since it was last saved.

    It begins as the shipped manifest, so a file that is broken at start is just a refused edit.
    """

    def __init__(self, path: Path, variables: Mapping[str, str]) -> None:
        self._samples: list[Json] = []
        self._switches: Json = {}
        self._saved = shipped_manifest()
        self._following = False
        super().__init__(path, variables)

    def add_samples(self, samples: list[Json]) -> None:
        """Apply the stories' settings, once their actions and playbooks are in place."""
        self._samples = samples
        self.refresh()

    def follow(self) -> None:
        self._following = True
        self.refresh()

    def set(self, path: tuple[str, ...], value: Any, *, by: str) -> None:
        self.refresh()
        self.require_valid()
        change = reduce(lambda inner, key: {key: inner}, reversed(path), value)
        content = json.dumps(deep_merge(self.raw, change)).encode()
        raw, manifest = self._parse(content)
        self._switches = deep_merge(self._switches, change)
        self._adopt(content, raw, manifest, by=by)

    def _read(self) -> bytes:
        saved = super()._read() if self._following and self.path.exists() else self._saved
        raw, _ = self._parse(saved)
        if saved != self._saved:
            self._saved, self._switches = saved, {}
        own = raw.get("knowledge", {})
        sources = own.get("sources", {}) | KNOWLEDGE["sources"]
        sampled = raw | {"knowledge": own | KNOWLEDGE | {"sources": sources}}
        for sample in self._samples:
            sampled |= {key: sampled.get(key, {}) | entries for key, entries in sample.items()}
        return json.dumps(deep_merge(deep_merge(sampled, UNPACED), self._switches)).encode()
