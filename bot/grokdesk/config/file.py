"""Loads manifest.json, reloads it when it is edited, and saves admins' changes to it."""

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
    """The default manifest, from the package. The one at a checkout's root may be edited."""
    return files("grokdesk").joinpath("manifest.json").read_bytes()


class ManifestStorage(Protocol):
    """Saves changes somewhere other than the file, such as a database that replicas share."""

    async def set(self, path: tuple[str, ...], value: Any, *, by: str) -> None: ...


class ManifestFile:
    """Holds the last valid manifest. `default` is used until the file first exists."""

    current: Manifest
    raw: Json  # the JSON of `current`
    written: Json  # the JSON in the file, which differs from `raw` only if `storage` is set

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
        """Add a check that this and every later version must pass. It yields error messages."""
        self._checks.append(check)
        self._parse(self.content)

    def refresh(self) -> None:
        """Reload the file if it has changed. An invalid edit is logged and ignored."""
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
        """Switch to a version from `storage`, or raise SetupError if it is invalid."""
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
        """Change one key on disk and in memory, or raise SetupError and change nothing."""
        self.refresh()
        self.require_valid()
        edited = with_setting(self.raw, path, value)
        content = (json.dumps(edited, indent=2, ensure_ascii=False) + "\n").encode()
        raw, manifest = self._parse(content)
        try:
            _write_atomically(self.path.resolve(), content)
        except OSError as error:
            raise SetupError(f"{self.path.name} is not writable: {error.strerror}.") from None
        self._default = None
        self._adopt(content, raw, manifest, by=by)

    def _read(self) -> bytes:
        if self._default is not None and not os.path.lexists(self.path):
            return self._default
        # Once the file has existed, losing it is an error: the default could re-enable things.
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


def _write_atomically(target: Path, content: bytes) -> None:
    """Replace a file's content atomically and durably."""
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
