"""A workbook's list of sheets, shared strings and number formats."""

import posixpath
import re
from datetime import datetime, time, timedelta
from functools import lru_cache
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from grokdesk.documents.sheet_xml import SharedStrings, Sheet
from grokdesk.errors import TableError

MAX_SMALL_PART_BYTES = 10_000_000  # the styles and the list of sheets are read whole
TOO_LARGE = "The workbook is too large once unpacked. Save the sheet as CSV, or split it."
RECALCULATE = "To fill them, open the file in a spreadsheet and save it."

_MASK = re.compile(r"0[0\- ]*0")  # postcodes and account numbers, such as 00000-0000
_LITERAL = re.compile(r'"[^"]*"|\\.')
# As in [$CHF-807], "€" or a bare $. A [$-409] names only a language.
_CURRENCY = re.compile(r'\[\$([^]-]+)|\[[^]]*]|_.|"\s*([A-Z]{3}|\w{0,2}[$€£¥₹])\s*"|([$€£¥₹])')
_is_date = lru_cache(maxsize=256)(is_date_format)


class Book:
    """The parts of a workbook that all its sheets use."""

    def __init__(self, archive: ZipFile) -> None:
        main = dict(_links(archive, "").values())["officeDocument"]
        book, links = tree(archive, main), _links(archive, main)
        parts = dict(links.values())
        from_1904 = any(e.get("date1904") in ("1", "true") for e in book.iterfind("{*}workbookPr"))
        self._epoch = MAC_EPOCH if from_1904 else WINDOWS_EPOCH
        self._strings = SharedStrings()
        if "sharedStrings" in parts:
            self._strings.load(archive.open(parts["sharedStrings"]))
        self._formats = _format_codes(tree(archive, parts["styles"])) if "styles" in parts else []
        listed = {sheet.attrib["name"]: sheet for sheet in book.iterfind("{*}sheets/{*}sheet")}
        self.sheets = {  # each one's part, by its title
            title: links[value][1]
            for title, sheet in listed.items()
            for key, value in sheet.items()
            if key.endswith("}id") and value
        }
        self.hidden = {t for t, each in listed.items() if each.get("state", "visible") != "visible"}
        self.sizes = {t: archive.getinfo(part).file_size for t, part in self.sheets.items()}

    def parser(self, *, spell_formulas: bool = False) -> Sheet:
        return Sheet(self._display_text, spell_formulas=spell_formulas)

    def related(self, archive: ZipFile, title: str) -> dict[str, tuple[str, str]]:
        """The kind and target of a sheet's comments, drawings and links, by id."""
        part = self.sheets[title]
        return _links(archive, part) if _links_part(part) in archive.namelist() else {}

    def style_for_new_cell(self, style: int) -> int:
        """This style, unless it would show a number as, say, a date."""
        return style if self._formats[style : style + 1] == ["General"] else 0

    def _display_text(self, stored: str, cell: dict[str, str]) -> str:
        match cell.get("t", "n"):
            case "s":
                return self._strings[int(stored)]
            case "b":
                return "TRUE" if stored in ("1", "true") else "FALSE"
            case "n":
                code = self._formats[int(cell.get("s", 0))] if self._formats else ""
                return format_number(stored, code, self._epoch)
        return stored


def tree(archive: ZipFile, part: str) -> Element:
    """Parse a small XML part of the archive."""
    if archive.getinfo(part).file_size > MAX_SMALL_PART_BYTES:
        raise TableError(TOO_LARGE)
    return fromstring(archive.read(part))


def _links_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _links(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and path of each part that this one refers to, by id."""
    links = {}
    for link in tree(archive, _links_part(part)):
        target = link.attrib["Target"]
        if link.get("TargetMode") != "External":
            target = posixpath.normpath(posixpath.join(posixpath.dirname(part), target)).lstrip("/")
        links[link.attrib["Id"]] = posixpath.basename(link.attrib["Type"]), target
    return links


def _format_codes(styles: Element) -> list[str]:
    codes = dict(BUILTIN_FORMATS) | {
        int(custom.attrib["numFmtId"]): custom.attrib["formatCode"]
        for custom in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return [codes.get(int(style.get("numFmtId", 0)), "") for style in used]


def format_number(stored: str, code: str, epoch: datetime) -> str:
    """A number as its cell shows it, but with dates in ISO 8601 and nothing rounded."""
    number = float(stored)
    if _is_date(code) and 0 <= number < 2_957_000:  # Excel's calendar ends with the year 9999
        moment: object = from_excel(number, epoch, timedelta=is_timedelta_format(code))
        if isinstance(moment, timedelta):
            minutes, seconds = divmod(round(moment.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        if isinstance(moment, datetime) and moment.time() == time():
            return str(moment.date())
        return str(moment)
    if "%" in _LITERAL.sub("", code):
        return f"{number * 100:.15g}%"
    text = stored if stored.removeprefix("-").isdigit() else f"{number:.15g}"
    if sign := _currency(code):
        return f"{text} {sign}" if sign.isalpha() else f"{sign}{text}"
    mask = code.replace("\\", "")
    if text.isdigit() and _MASK.fullmatch(mask) and len(text) <= mask.count("0"):
        return mask.replace("0", "{}").format(*text.zfill(mask.count("0")))
    return text


@lru_cache(maxsize=256)
def _currency(code: str) -> str:
    return next(filter(None, map("".join, _CURRENCY.findall(code))), "")
