"""The manifest on disk: followed as it is edited, and rewritten for admins."""

import asyncio
import json
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, Protocol, Self
from uuid import uuid4

import structlog

from grokdesk.config import parsing
from grokdesk.config.changes import replay_edit, with_setting
from grokdesk.config.environment import Environment, Secrets
from grokdesk.config.manifest import Manifest
from grokdesk.errors import SetupError
from grokdesk.records import Json

WATCH_SECONDS = 0.5

log = structlog.get_logger()


def shipped_manifest() -> bytes:
    """The default manifest: the package's, since the one at a checkout's root is the admin's."""
    return files("grokdesk").joinpath("manifest.json").read_bytes()


class ManifestStorage(Protocol):
    """What holds the manifest in the file's place."""

    async def set(self, path: tuple[str, ...], value: Any, *, by: str) -> None: ...


class ManifestFile:
    """The last good version of a manifest. `default` stands in until the file first exists."""

    current: Manifest
    raw: Json  # in force
    written: Json  # in the file. It differs only if the manifest has a storage.

    def __init__(
        self, path: Path, variables: Mapping[str, str], *, default: bytes | None = None
    ) -> None:
        self.path = path.absolute()
        self.secrets = Secrets(variables)
        self.problem: str | None = None
        self.on_change: list[Callable[[Json, Json, str], None]] = []
        self.storage: ManifestStorage | None = None
        self._checks: list[Callable[[Manifest], Iterable[str]]] = []
        self._variables = variables
        self._default = default
        self.content = self._read()
        self.raw, self.current = self._parse(self.content)
        self.written = self.raw

    @classmethod
    def open(cls, environment: Environment) -> Self:
        named = "grokdesk_manifest" in environment.model_fields_set
        default = None if named else shipped_manifest()
        return cls(environment.grokdesk_manifest, environment.variables, default=default)

    @property
    def is_default(self) -> bool:
        return self._default is not None

    def require(self, check: Callable[[Manifest], Iterable[str]]) -> None:
        """Refuse this version, and every later one, if `check` finds faults in it."""
        self._checks.append(check)
        self._parse(self.content)

    def refresh(self) -> None:
        """Take up an edit, if there is a good one."""
        try:
            # Compare content: a timestamp can miss two saves in one tick.
            content = self._read()
            if content == self.content:
                self.problem = None
                return
            written, manifest = self._parse(content)
            raw = written
            if self.raw != self.written:
                raw = replay_edit(self.written, written, self.raw)
                manifest = self.validate(raw)
        except SetupError as error:
            self.reject_edit(error)
            return
        self.content, self.written, self.problem = content, written, None
        self._activate(raw, manifest, by="")

    def reject_edit(self, error: SetupError) -> None:
        if self.problem != str(error):
            self.problem = str(error)
            log.error("manifest edit refused; the last good version stays", problem=str(error))

    def validate(self, raw: Json) -> Manifest:
        return self._parse(json.dumps(raw).encode(), "the stored manifest")[1]

    def apply_stored(self, raw: Json) -> None:
        """Put in force a version that is kept elsewhere, or raise SetupError."""
        if raw != self.raw:
            self._activate(raw, self.validate(raw), by="")

    def require_valid(self) -> None:
        if self.problem:
            raise SetupError(f"Nothing was changed, as the file needs fixing first. {self.problem}")

    async def watch(self) -> None:
        while True:
            self.refresh()
            await asyncio.sleep(WATCH_SECONDS)

    def set(self, path: tuple[str, ...], value: Any, *, by: str) -> None:
        """Change one key on disk and here, or raise SetupError and change nothing."""
        self.refresh()
        self.require_valid()
        edited = with_setting(self.raw, path, value)
        content = (json.dumps(edited, indent=2, ensure_ascii=False) + "\n").encode()
        raw, manifest = self._parse(content)
        try:
            _replace(self.path.resolve(), content)
        except OSError as error:
            raise SetupError(f"{self.path.name} is not writable: {error.strerror}.") from None
        self._default = None
        self._adopt(content, raw, manifest, by=by)

    def _read(self) -> bytes:
        if self._default is not None and not os.path.lexists(self.path):
            return self._default
        # From here on a missing file is a fault: the default could switch things back on.
        self._default = None
        try:
            return self.path.read_bytes()
        except OSError as error:
            raise SetupError(f"{self.path} cannot be read: {error.strerror}.") from None

    def _parse(self, content: bytes, source: str = "") -> tuple[Json, Manifest]:
        try:
            raw = parsing.decode(content)
            manifest = parsing.validate(raw, self._variables)
            if faults := [fault for check in self._checks for fault in check(manifest)]:
                raise SetupError("; ".join(faults))
        except SetupError as error:
            raise SetupError(self.secrets.redact(f"{source or self.path.name}: {error}")) from None
        self.secrets.add(parsing.values_read(raw, self._variables))
        return raw, manifest

    def _adopt(self, content: bytes, raw: Json, manifest: Manifest, *, by: str) -> None:
        self.content, self.written, self.problem = content, raw, None
        self._activate(raw, manifest, by=by)

    def _activate(self, raw: Json, manifest: Manifest, *, by: str) -> None:
        old, self.raw, self.current = self.raw, raw, manifest
        if raw == old:
            return
        for listener in self.on_change:
            try:
                listener(old, raw, by)
            except Exception:
                # The change has been made, and later edits must still be followed.
                log.exception("a manifest listener failed")


def _replace(target: Path, content: bytes) -> None:
    """Swap in new content, so that a reader or a crash finds the old file or the new one."""
    draft = target.with_name(f".{target.name}.{uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                # A rename ignores the file's own permissions, so try them first.
                target.open("r+b").close()
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
