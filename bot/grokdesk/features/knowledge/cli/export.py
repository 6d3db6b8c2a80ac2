"""Reads the export that Slack makes of a workspace, a day's file at a time."""

import json
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from grokdesk.errors import SetupError
from grokdesk.records import Channel, Json

MAX_FILE_BYTES = 256 * 2**20
CHANNEL_LISTS = ("channels.json", "groups.json")  # and never dms.json or mpims.json
USER_LISTS = ("users.json", "org_users.json")
CHANGED, DELETED = "message_changed", "message_deleted"

_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_CHANNEL_ID = re.compile(r"[CG][A-Z0-9]+")
_NO_CHANNEL = re.compile(r"D[A-Z0-9]+$|mpdm-|FC[:_]")  # the last has comments on a file
_TS = re.compile(r"[0-9]{1,11}\.[0-9]{1,9}")


class DamagedFile(SetupError):
    """One file in the export cannot be read."""


@dataclass(frozen=True)
class ExportedChannel:
    channel: Channel
    days: list[str]  # the names of its files, oldest first


@contextmanager
def open_export(path: Path) -> Iterator["Export"]:
    """Open the zip file, or the folder that it was unpacked into."""
    if path.is_dir():
        names = [file.relative_to(path).as_posix() for file in path.rglob("*.json")]
        yield Export(path.name, names, lambda name: (path / name).open("rb"))
        return
    try:
        # Slack writes names in UTF-8 without saying so.
        archive = ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        raise SetupError(f"The names in {path} are not UTF-8. Use Slack's own zip file.") from None
    except (BadZipFile, NotImplementedError):
        raise SetupError(f"{path} is not a zip file, or its download is incomplete.") from None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    with archive:
        yield Export(path.name, archive.namelist(), archive.open)


class Export:
    def __init__(self, title: str, names: list[str], open_file: Callable[[str], IO[bytes]]) -> None:
        self._open = open_file
        self._days: dict[str, list[str]] = defaultdict(list)  # by folder
        self._lists: dict[str, PurePosixPath] = {}
        for name in sorted(names):
            # A Mac decomposes accents, and Windows may write backslashes.
            plain = unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")
            folder, _, file = plain.rpartition("/")
            if _DAY.fullmatch(file):
                self._days[folder].append(name)
            elif file in CHANNEL_LISTS + USER_LISTS:
                self._lists[name] = PurePosixPath(plain)
        if not any(path.name in CHANNEL_LISTS for path in self._lists.values()):
            raise SetupError(f"{title} has no channels.json, so it is not Slack's JSON export.")

    def users(self) -> Iterator[Json]:
        for name, path in self._lists.items():
            if path.name in USER_LISTS:
                yield from (user for user in self._records(name) if isinstance(user.get("id"), str))

    def channels(self) -> list[ExportedChannel]:
        """An organisation's export has a folder, with lists of its own, for each workspace."""
        found = []
        for name, path in self._lists.items():
            for each in self._records(name) if path.name in CHANNEL_LISTS else ():
                id, label = str(each.get("id")), str(each.get("name") or "")
                label = unicodedata.normalize("NFC", label)
                is_direct = each.get("is_mpim") or each.get("is_im") or id.startswith("D")
                if is_direct or label.startswith("mpdm-"):
                    continue
                if not (label and _CHANNEL_ID.fullmatch(id)):
                    raise DamagedFile(f"{name} has a channel with no name or no valid id: {id!r}.")
                is_private = path.name == "groups.json" or bool(each.get("is_private"))
                folders = (self._days.get(str(path.parent / key)) for key in (label, id))
                days = next(filter(None, folders), [])
                found.append(ExportedChannel(Channel(id, label, is_private=is_private), days))
        return found

    def unlisted(self, channels: list[ExportedChannel]) -> list[str]:
        """The folders of messages that belong to none of these, nor to a direct message."""
        listed = {each.days[0] for each in channels if each.days}
        folders = (folder for folder, days in self._days.items() if days[0] not in listed)
        return [each for each in folders if not _NO_CHANNEL.match(each.rpartition("/")[2])]

    def revisions(self, day: str) -> Iterator[tuple[str, float, Json | None]]:
        """A day's log of edits and deletions: the message's ts, the time, and any new content."""
        content = self._content(day)
        if CHANGED.encode() not in content and DELETED.encode() not in content:
            return
        for record in _parsed(day, content):
            if record.get("subtype") not in (CHANGED, DELETED):
                continue
            # An export's log has the new text in the record itself, and an event has it inside.
            new = _object(record, "message") or record
            old = _object(record, "previous_message") or _object(record, "original")
            ts = record.get("original_ts") or record.get("deleted_ts") or old.get("ts")
            ts, at = ts or new.get("ts"), record.get("ts")
            if is_ts(ts):
                edit = {key: new[key] for key in new if key not in ("subtype", "ts")}
                is_gone = record["subtype"] == DELETED or new.get("subtype") == "tombstone"
                yield str(ts), float(str(at if is_ts(at) else ts)), None if is_gone else edit

    def messages(self, day: str) -> list[Json]:
        return [
            each for each in self._records(day) if each.get("subtype") not in (CHANGED, DELETED)
        ]

    def _records(self, name: str) -> list[Json]:
        return _parsed(name, self._content(name))

    def _content(self, name: str) -> bytes:
        try:
            with self._open(name) as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except RuntimeError:  # zipfile's error for a password, or an unknown compression
            raise SetupError(
                f"Cannot unpack {name}. Use Slack's zip, or unpack it first."
            ) from None
        except (OSError, EOFError, BadZipFile, zlib.error) as error:
            raise DamagedFile(f"{name} cannot be read: {error}.") from None
        if len(content) > MAX_FILE_BYTES:
            raise DamagedFile(f"{name} is over {MAX_FILE_BYTES // 2**20} MB.")
        return content


def is_ts(value: object) -> bool:
    return isinstance(value, str) and bool(_TS.fullmatch(value))


def _parsed(name: str, content: bytes) -> list[Json]:
    try:
        records = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise DamagedFile(f"{name} is not valid JSON: {error}.") from None
    if not (isinstance(records, list) and all(isinstance(each, dict) for each in records)):
        raise DamagedFile(f"{name} is not a list of objects, as Slack writes it.")
    return records


def _object(record: Json, key: str) -> Json:
    return value if isinstance(value := record.get(key), dict) else {}
