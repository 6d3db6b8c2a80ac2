"""Lists and opens the documents in a folder, and nothing outside it."""

import os
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from grokdesk.errors import FileUnreadable

MAX_FILE_BYTES = 50 * 2**20
FOLDER = ""  # the path under which a problem with the source's own folder is stored

PLAIN = {".txt", ".text", ".rst", ".adoc"}
MARKDOWN = {".md", ".markdown", ".mdx"}
HTML = {".html", ".htm"}
TABLES = {".csv", ".tsv"}
READABLE = {*PLAIN, *MARKDOWN, *HTML, *TABLES, ".pdf", ".docx", ".pptx", ".xlsx", ".xlsm"}
# People expect these to be searched, so each is reported. Code and pictures are only counted.
UNREADABLE = {".doc", ".ppt", ".xls", ".xlsb", ".odt", ".odp", ".ods", ".rtf", ".pages", ".epub"}
UNREADABLE |= {".numbers", ".gdoc", ".gsheet", ".gslides"}

_HIDDEN_PREFIXES = (".", "~$")  # the second is Office's lock file
_JUNK = {"__MACOSX", "node_modules", "$RECYCLE.BIN", "@eaDir", "#recycle", "lost+found"}

TOO_BIG = f"it is over {MAX_FILE_BYTES // 2**20} MB"
OTHER_FORMAT = "its format is not read. Save it as PDF, docx, pptx or xlsx"
LEADS_OUT = "it is a link that leads out of the folder, or to something hidden"


@dataclass(frozen=True)
class File:
    location: str
    size: int
    modified: float
    stamp: str  # it changes whenever the content or the permissions may have


@dataclass
class Listing:
    """By path in the folder, with forward slashes."""

    files: dict[str, File] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # of kinds that are no documents


def list_folder(folder: Path) -> Listing:
    """Raises OSError if the folder itself cannot be listed. No link inside it is followed."""
    root, listing = os.path.realpath(folder), Listing()
    waiting = [root]
    while waiting:
        current = waiting.pop()
        try:
            with os.scandir(current) as entries:
                visible = [entry for entry in entries if not _is_hidden(entry.name)]
        except OSError as error:
            if current == root:
                raise
            listing.problems[_path_in(root, current)] = reason(error)
            continue
        for entry in visible:
            try:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                else:
                    _add(entry, root, listing)
            except FileNotFoundError:
                pass  # deleted meanwhile
            except OSError as error:
                listing.problems[_path_in(root, entry.path)] = reason(error)
    return listing


def folder_problem(folder: Path) -> str:
    """Why a source's folder cannot be listed, or "" if it can."""
    try:
        os.scandir(folder).close()
    except FileNotFoundError:
        return f"{folder} is missing, or is not mounted"
    except OSError as error:
        return f"{folder} cannot be read ({error.strerror})"
    return ""


def content_of(file: File) -> bytes:
    """Raises OSError, or FileUnreadable if it is too big or has become a link."""
    # Without O_NONBLOCK, a pipe put in the file's place would never open.
    descriptor = os.open(file.location, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    with os.fdopen(descriptor, "rb") as opened:
        if os.path.realpath(file.location) != file.location:
            raise FileUnreadable(LEADS_OUT)
        if len(content := opened.read(MAX_FILE_BYTES + 1) or b"") > MAX_FILE_BYTES:
            raise FileUnreadable(TOO_BIG)
    return content


def suffix_of(path: str) -> str:
    return PurePath(path).suffix.lower()


def reason(error: OSError) -> str:
    return f"it cannot be read ({error.strerror})"


def _add(entry: os.DirEntry[str], root: str, listing: Listing) -> None:
    suffix, path = suffix_of(entry.name), _path_in(root, entry.path)
    if entry.is_symlink():
        # A visible target in the folder is indexed under its own name.
        target = PurePath(os.path.relpath(os.path.realpath(entry.path), root))
        if any(map(_is_hidden, target.parts)) and (suffix in READABLE or not suffix):
            listing.problems[path] = LEADS_OUT
    elif suffix in UNREADABLE:
        listing.problems[path] = OTHER_FORMAT
    elif suffix not in READABLE:
        listing.skipped.append(path)
    elif entry.is_file(follow_symlinks=False):
        stat = entry.stat(follow_symlinks=False)
        if stat.st_size > MAX_FILE_BYTES:
            listing.problems[path] = TOO_BIG
        else:
            stamp = f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"
            listing.files[path] = File(entry.path, stat.st_size, stat.st_mtime, stamp)


def _is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN_PREFIXES) or name in _JUNK


def _path_in(root: str, location: str) -> str:
    # A name need not be valid UTF-8, which a database needs.
    return os.fsencode(location[len(root) :].lstrip("/")).decode(errors="backslashreplace")
