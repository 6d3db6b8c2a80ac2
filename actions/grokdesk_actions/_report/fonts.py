"""The installed fonts: which one has a character, and how HarfBuzz shapes text in it."""

import re
from functools import cache, lru_cache
from importlib.resources import files
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from unicodedata import category

import uharfbuzz as hb

EM = 1000  # the units of every glyph's outline and advance
CJK_PACKAGE = "manimgx_fonts_cjk"  # in the fonts extra
CJK_FACES = ("JP", "KR", "SC")  # in their file's order
FEATURES = {"liga": False, "calt": False}  # so that "->" and "fi" stay as they were typed


class Style(NamedTuple):
    marks: tuple[str, ...] = ()  # any of strong, em, s and code
    han: str = "SC"  # one Han character has a different form in each country


class Cluster(NamedTuple):
    """The glyphs that together show one or more characters."""

    text: str
    font: hb.Font
    glyphs: tuple[tuple[int, int, int], ...]  # each one's id, x and y
    advance: int


@cache
def font_files() -> list[Path]:
    """Every upright font, in the order in which they are tried."""
    noto = [path for path in _files("manimgx_fonts") if "Italic" not in path.name]
    noto.sort(key=lambda path: not path.name.startswith("NotoSans["))
    symbols = [path for path in _files("fontpkg_inter") if "Italic" not in path.name]
    cjk = _files(CJK_PACKAGE) if find_spec(CJK_PACKAGE) else []
    return [*noto, *symbols, *_files("fontpkg_fira_code"), *cjk]


def missing(text: str) -> str:
    """The characters that no font has."""
    return "".join(
        letter
        for letter in dict.fromkeys(text)
        if _is_visible(letter) and not any(ord(letter) in _coverage(path) for path in font_files())
    )


def han_form(text: str) -> str:
    is_japanese, is_korean = re.search("[\u3041-\u30ff]", text), re.search("[\uac00-\ud7a3]", text)
    return "JP" if is_japanese else "KR" if is_korean else "SC"


def graphemes(text: str) -> list[str]:
    """Each character, with the accents, skin tones and joined characters that follow it."""
    found: list[str] = []
    for letter in text:
        is_attached = category(letter)[0] == "M" or letter in "\u200c\u200d🏻🏼🏽🏾🏿"
        if found and (is_attached or found[-1][-1] == "\u200d"):
            found[-1] += letter
        else:
            found.append(letter)
    return found


@lru_cache(maxsize=10_000)
def shape(text: str, style: Style, rtl: bool) -> tuple[Cluster, ...]:
    """Shape text of one direction. The clusters come from left to right."""
    placed = (pair for grapheme in graphemes(text) for pair in _with_fonts(grapheme, style.marks))
    runs = [
        _shape("".join(letters for letters, _ in run), _font(path, style), rtl)
        for path, run in groupby(placed, lambda pair: pair[1])
    ]
    return tuple(cluster for run in (runs[::-1] if rtl else runs) for cluster in run)


def _shape(text: str, font: hb.Font, rtl: bool) -> list[Cluster]:
    buffer = hb.Buffer()
    buffer.add_codepoints(list(map(ord, text)))
    buffer.direction = "rtl" if rtl else "ltr"
    buffer.guess_segment_properties()
    hb.shape(font, buffer, FEATURES if buffer.script in (None, "Latn") else {})
    starts = sorted({info.cluster for info in buffer.glyph_infos})
    ends = dict(zip(starts, [*starts[1:], len(text)], strict=True))
    shaped = zip(buffer.glyph_infos, buffer.glyph_positions, strict=True)
    clusters = []
    for start, members in groupby(shaped, lambda pair: pair[0].cluster):
        glyphs, x = [], 0
        for info, place in members:
            glyphs.append((info.codepoint, x + place.x_offset, place.y_offset))
            x += place.x_advance
        clusters.append(Cluster(text[start : ends[start]], font, tuple(glyphs), x))
    return clusters


@lru_cache(maxsize=10_000)
def _with_fonts(grapheme: str, marks: tuple[str, ...]) -> list[tuple[str, Path]]:
    """A grapheme with the first font that has all of it, or else its characters with theirs."""
    needed = {ord(letter) for letter in grapheme if _is_visible(letter)}
    for path in _preferred(marks):
        if needed <= _coverage(path):
            return [(grapheme, path)]
    if len(grapheme) == 1:
        raise LookupError(f"No font has {grapheme!r}")
    return [pair for letter in grapheme for pair in _with_fonts(letter, marks)]


@cache
def _preferred(marks: tuple[str, ...]) -> list[Path]:
    if "code" in marks:
        return [*_files("fontpkg_fira_code"), *font_files()]
    italic = [path for path in _files("manimgx_fonts") if "Italic" in path.name]
    return [*italic, *font_files()] if "em" in marks else font_files()


def _is_visible(letter: str) -> bool:
    is_selector = "\ufe00" <= letter <= "\ufe0f" or "\U000e0100" <= letter <= "\U000e01ef"
    return not (letter.isspace() or category(letter) == "Cf" or is_selector)


def _font(path: Path, style: Style) -> hb.Font:
    index = CJK_FACES.index(style.han) if path.suffix == ".ttc" else 0
    return _instance(path, index, 700 if "strong" in style.marks else 400)


@cache
def _instance(path: Path, index: int, weight: int) -> hb.Font:
    font = hb.Font(hb.Face(hb.Blob.from_file_path(path), index))
    font.scale = (EM, EM)
    font.set_variations({"wght": weight})
    return font


@cache
def _coverage(path: Path) -> frozenset[int]:
    return frozenset(_instance(path, 0, 400).face.unicodes)


def _files(package: str) -> list[Path]:
    return sorted(Path(str(files(package))).rglob("*.tt[fc]"))
