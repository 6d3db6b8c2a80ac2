"""Reads one playbook's folder: its SKILL.md, and its other text files. Nothing in it is run."""

import os
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

from grokdesk.records import encodable

MAIN_FILE = "SKILL.md"
MAX_FILE_BYTES = 80_000  # with the list of files, it fits an action's result
MAX_DESCRIPTION_CHARACTERS = 1024  # the format's own limit
MAX_LISTED_FILES = 100

_FRONT_MATTER = re.compile(r"(\s*---[ \t]*\n.*?)^---[ \t]*$(.*)", re.S | re.M)


class Unreadable(Exception):
    """Why a file cannot be used. The message names the file, but not where the folder is."""


@dataclass(frozen=True)
class Playbook:
    description: str
    instructions: str
    only_by_name: bool  # its author does not want the model to choose it


def folder_of(manifest_path: Path, name: str) -> Path:
    return manifest_path.parent / "playbooks" / name


def load(folder: Path) -> Playbook:
    return parse(read_text(folder, MAIN_FILE))


@lru_cache(maxsize=256)
def parse(text: str) -> Playbook:
    """A playbook is named by its folder. Fields that are not read here have no effect."""
    if not (match := _FRONT_MATTER.match(text)):
        raise Unreadable(
            f"{MAIN_FILE} must begin with a name and a description, between two lines of ---."
        )
    # Text pasted from a wiki has no-break spaces, which YAML does not take for spaces.
    fields, instructions = _text_fields(match[1].replace("\xa0", " ")), match[2].strip()
    if not (description := " ".join(encodable(fields.get("description", "")).split())):
        raise Unreadable(f"{MAIN_FILE} needs a line of text that begins with description:")
    if len(description) > MAX_DESCRIPTION_CHARACTERS:
        raise Unreadable(
            f"{MAIN_FILE} has a description of {len(description):,} characters, and the limit is "
            f"{MAX_DESCRIPTION_CHARACTERS:,}."
        )
    if not instructions:
        raise Unreadable(f"{MAIN_FILE} has no instructions after its second line of ---.")
    only_by_name = fields.get("disable-model-invocation", "").lower() in ("true", "yes", "on")
    return Playbook(description, instructions, only_by_name)


def _text_fields(front_matter: str) -> dict[str, str]:
    from grokdesk.yaml_text import BadYaml, parse_yaml

    try:
        fields = parse_yaml(front_matter)
    except BadYaml as error:
        raise Unreadable(
            f"{MAIN_FILE} is not valid YAML at {error}. "
            "Put quotes around a value that has a colon or a bracket."
        ) from None
    entries = fields.items() if isinstance(fields, dict) else ()
    return {key: str(value) for key, value in entries if isinstance(value, str | int | float)}


def read_text(folder: Path, name: str) -> str:
    if (path := _locate(folder, name)) is None:
        raise Unreadable(f"There is no file {name} in its folder.")
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise Unreadable(f"{name} has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Unreadable(f"{name} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise Unreadable(f"{name} is not text in UTF-8.")
    return text


def other_files(folder: Path) -> list[str]:
    """The first of the folder's other files, those nearest its top first."""
    names = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [each for each in folders if not each.startswith(".")]
        names += [Path(parent, each).relative_to(folder).as_posix() for each in files]
    names.sort(key=lambda name: (name.count("/"), name))
    others = [name for name in names if name != MAIN_FILE and _locate(folder, name)]
    return others[:MAX_LISTED_FILES]


def _locate(folder: Path, name: str) -> Path | None:
    """The plain file of this name, unless it, or where it links to, is hidden or outside."""
    try:
        root = folder.resolve()
        path = (root / name).resolve()
        parts = (*PurePosixPath(name).parts, *path.relative_to(root).parts)
        is_plain = not any(part.startswith((".", "/")) for part in parts) and path.is_file()
    except (OSError, RuntimeError, ValueError):  # such as a loop of links, or a path outside
        return None
    return path if is_plain else None
