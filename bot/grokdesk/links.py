"""Makes every link in Markdown inert, unless its exact URL is trusted.

An address that is not trusted is shown as code. That is safe only if every renderer agrees on what
is code, so Markdown that could be read in two ways is rewritten until it cannot.
"""

import re
from collections.abc import Container
from dataclasses import dataclass
from urllib.parse import quote

from markdown_it.common.utils import unescapeAll

MAX_SPAN = 1000  # characters of inline code. A longer span could be cut between two messages

_GAP = "\u200b"  # shows nothing, and keeps the markup around it from being read as such
_STOPS = r"\s\u3001\u3002\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"  # CJK text has no spaces
_PUNCTUATION = ".,:;!?*_~'\""

_IN_URL = rf"[^{_STOPS}\x00-\x1f<>\"`|\\()\[\]]"
_URL = rf"(?i:https?://|mailto:)(?:{_IN_URL}|\({_IN_URL}*+\)|\[{_IN_URL}*+\](?![(:]))++"
_URLS = re.compile(_URL)
_JSON_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|(/)|[a-z]?)")

_ADDRESS = re.compile(
    r"://|(?<![^\W_])(?:mailto|xmpp|tel):.|www\.|^\W*//\w|\d\.\d+\.\d+\.\d"
    r"|[^.]\.[^\W\d_]{2}|@[^@.]+\.\w|\.[^\W\d_][\w-]*+[/?#:]\S",
    re.IGNORECASE,
)
_LEAD = re.compile(r"[^\\&.@/]*?(?<![a-z0-9])(?=https?://)|[*_~(\[\"'!\u201c]*", re.IGNORECASE)
_UP_TO_LAST_STOP = re.compile(rf".*[{_STOPS}]", re.DOTALL)
_ENDS_LINK = re.compile(r"[.,:;!?*_~)]{0,9}(?:[ \t\n]|\Z)")
_TOKEN = re.compile(
    rf"(?P<ticks>`+)|\]\((?P<target><{_URL}>|{_URL})\)|<(?P<autolink>{_URL})(?P<end>[>|])"
    rf"|(?P<mention><[@#][A-Z0-9]+>)|(?P<markup><(?=[A-Za-z/!?]|[^{_STOPS}<>]*@)|\](?=[(:]))"
    rf"|(?P<word>(?:\\[!-~]|[^{_STOPS}`<>|\]]|\](?![(:]))++)|[ \t]+|.",
    re.DOTALL,
)
_TICKS = re.compile("`+")
_LABEL = re.compile(r"([^<>\[\]`\\\n]{0,200})(>|\Z)")
_ENDS_DEFINITION = re.compile(r"(?:\\.|[^\[\]\\])*+\]:")

_CONTAINERS = r"(?:[ \t>]|[-+*][ \t]|\d{1,9}[.)][ \t])*+"
_FENCE_LIKE = re.compile(rf"({_CONTAINERS})(`{{3,}}+(?!.*`)|~{{3,}})(.*)")
_TABLE_RULE = re.compile(r"[\s>|:]*-[\s>|:-]*")
_LIST_ITEM = re.compile(r"[ \t>]*(?:[-+*]|\d+[.)])(?:\s|$)")
_UNDECIDED = re.compile(rf"{_CONTAINERS}(?:(?:```|~~~).*)?|[\s>|:-]*")
_UNDECIDED_IN_FENCE = re.compile(r"[ \t>]*+[`~]*+[ \t]*")


def urls_in(text: str) -> set[str]:
    """Return the URLs in plain text, Markdown, Slack's markup or JSON."""
    text = _JSON_ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else m[2] or " ", text)
    urls = set()
    for found in _URLS.finditer(text):
        around = text[found.start() - 1 : found.start()] + text[found.end() : found.end() + 1]
        is_delimited = around in ('""', "<>", "<|", "()")
        url = found[0] if is_delimited else found[0].rstrip(_PUNCTUATION)
        urls.add(url.replace("&amp;", "&"))
    return urls | ({text} if _URLS.fullmatch(text) and "&amp;" not in text else set())


def disable_links(markdown: str, trusted: Container[str]) -> str:
    """Rewrite Markdown so that each untrusted address is shown in full and not linked."""
    links = LinkFilter(trusted)
    return links.feed(markdown) + links.flush()


@dataclass(frozen=True)
class _Fence:
    marker: str
    prefix: str  # the indentation, quote marks and list markers that it was written after

    @property
    def indent(self) -> str:
        """Up to three spaces, a fence is one whatever list it may be in."""
        return " " * min(len(self.prefix), 3)


class LinkFilter:
    """`disable_links` for a stream. It holds back the last word and any unclosed inline code.

    `trusted` may grow meanwhile. Each `_take` method writes out what starts at `at` and returns
    where that ends, or None if it cannot tell until more text has come.
    """

    def __init__(self, trusted: Container[str]) -> None:
        self._trusted = trusted
        self._held: list[str] = []
        self._out: list[str] = []
        self._last = ""  # character written
        self._is_final = False
        self._at_line_start = True
        self._fence: _Fence | None = None
        self._may_indent_code = True
        self._has_lists = False
        self._in_table = False
        self._has_piped_code = False  # on this line. A table would split it into cells

    def feed(self, chunk: str) -> str:
        """Return what is safe to show now."""
        chunk = chunk.replace("\r", "")
        if not (whole_words := _UP_TO_LAST_STOP.match(chunk)):
            self._held.append(chunk)
            return ""
        self._held.append(whole_words[0])
        shown = self._drain()
        self._held.append(chunk[whole_words.end() :])
        return shown

    def flush(self) -> str:
        """Return what was held back. Call it only when the text is complete."""
        self._is_final = True
        shown = self._drain()
        self._is_final = False
        return shown

    def _drain(self) -> str:
        text, at = "".join(self._held), 0
        while at < len(text) and (end := self._take(text, at)) is not None:
            at = end
        shown = "".join(self._out)
        self._held, self._out = [text[at:]], []
        return shown

    def _write(self, text: str) -> None:
        if text:
            self._out.append(_GAP + text if self._last == text[0] == "`" else text)
            self._last = text[-1]

    def _take(self, text: str, at: int) -> int | None:
        if self._at_line_start:
            return self._take_line_start(text, at)
        if text[at] == "\n":
            self._write("\n")
            self._at_line_start = True
            return at + 1
        if self._fence:
            end = len(text) if (newline := text.find("\n", at)) < 0 else newline
            self._out.append(text[at:end])
            return end
        return self._take_inline(text, at)

    def _rest_of_line(self, text: str, at: int) -> tuple[str, bool]:
        """Return up to `MAX_SPAN` characters of the line, and whether more may yet come."""
        line, newline, _ = text[at : at + MAX_SPAN].partition("\n")
        return line, not (newline or self._is_final or len(line) == MAX_SPAN)

    def _take_line_start(self, text: str, at: int) -> int | None:
        line, is_open = self._rest_of_line(text, at)
        is_indented = self._may_indent_code and line.startswith(("    ", "\t"))
        is_undecided = (_UNDECIDED_IN_FENCE if self._fence else _UNDECIDED).fullmatch(line)
        if is_open and (is_undecided or is_indented):
            return None
        self._at_line_start = False
        if is_undecided and len(line) == MAX_SPAN:
            self._may_indent_code = False
            self._write((self._fence.indent if self._fence else "") + _GAP)
            return at
        if self._fence:
            return at + self._continue_fence(self._fence, line)
        if is_indented and len(line) < MAX_SPAN:
            self._write(line)
            return at + len(line)
        return at + self._begin_line(line)

    def _begin_line(self, line: str) -> int:
        """Note what block a line outside code begins. Returns how much of it was written."""
        is_blank = not line.strip(" \t")
        self._has_lists |= bool(_LIST_ITEM.match(line))
        self._may_indent_code = is_blank and not self._has_lists
        follows_piped_code, self._has_piped_code = self._has_piped_code, False
        if is_blank:
            self._in_table = False
        elif _TABLE_RULE.fullmatch(line):
            self._write(_GAP if follows_piped_code else "")
            self._in_table = True
        elif opening := _FENCE_LIKE.fullmatch(line):
            prefix, marker, info = opening.groups()
            if "|" in info or len(marker + info) > 100:
                self._write(prefix + _GAP)
                return len(prefix)
            self._fence = _Fence(marker, prefix)
            markers = f"{prefix.rstrip()}\n" if prefix.strip(" \t>") else ""
            self._write(markers + self._fence.indent + marker + info)
            return len(line)
        return 0

    def _continue_fence(self, fence: _Fence, line: str) -> int:
        """Indent a line of code as its fence is. Returns how much of it was dealt with."""
        is_quoted = ">" in fence.prefix
        if is_quoted and not line.lstrip(" \t").startswith(">"):
            self._write(f"{fence.indent}{fence.marker}\n")
            self._fence, self._at_line_start = None, True
            return 0
        margin = line[: len(fence.prefix)]
        skipped = len(margin) - len(margin.lstrip(" \t>" if is_quoted else " \t"))
        if re.fullmatch(rf"[ \t]{{0,3}}{fence.marker}+[ \t]*", line[skipped:]):
            self._write(fence.indent + line[skipped:].lstrip())
            self._fence = None
            return len(line)
        self._write(fence.indent if line else "")
        return skipped

    def _take_inline(self, text: str, at: int) -> int | None:
        token = _TOKEN.match(text, at)
        assert token  # its last branch takes any character
        end = token.end()
        if token["ticks"]:
            return self._take_code(text, token)
        if token["autolink"]:
            return self._take_autolink(text, token)
        if token["target"]:
            if not (url := self._trusted_url(token["target"].strip("<>"))):
                self._write("] ")
                return at + 1
            self._write(f"]({url}){_space_after_link(text, end)}")
        elif token["markup"]:
            self._write(token[0] + (" " if text[end] == "(" and token[0] == "]" else _GAP))
        elif token["word"]:
            self._write_word(token[0], text, end)
        else:
            self._write(token[0])
        return end

    def _take_code(self, text: str, opening: re.Match[str]) -> int | None:
        line, is_open = self._rest_of_line(text, opening.end())
        runs = (run for run in _TICKS.finditer(line) if run.end() < MAX_SPAN)
        closing = next((run for run in runs if run[0] == opening[0]), None)
        if not closing and is_open:
            return None
        # A link's definition is read before inline code is.
        if not closing or _ENDS_DEFINITION.match(line, 0, closing.start()):
            self._write("\\`" * len(opening[0]))
            return opening.end()
        code = opening[0] + line[: closing.end()]
        if self._in_table:
            code = re.sub(r"(?<!\\)\|", r"\\|", code)
        self._has_piped_code |= bool(re.search(r"(?<!\\)\|", code))
        self._write(code)
        return opening.end() + closing.end()

    def _take_autolink(self, text: str, token: re.Match[str]) -> int | None:
        """`<url>`, or Slack's `<url|label>`, which CommonMark would read as one long URL."""
        end, label = token.end(), ""
        if token["end"] == "|" and (rest := _LABEL.match(text, end)):
            if not (rest[2] or self._is_final):
                return None
            end, label = rest.end(), rest[1]
        url = self._trusted_url(token["autolink"])
        if not label.strip():
            self._write(f"<{url}>" if url else _as_code(token["autolink"]))
            return end
        self._write("[")
        for part in re.split(rf"([{_STOPS}|])", label):
            self._write(_as_code(part) if _is_address(part) else part)
        self._write(f"]({url})" if url else f"] ({_as_code(token['autolink'])})")
        self._write(_space_after_link(text, end) if url else "")
        return end

    def _write_word(self, word: str, text: str, end: int) -> None:
        if not _is_address(word):
            return self._write(word)
        lead = found[0] if (found := _LEAD.match(word)) and not _is_address(found[0] + "x") else ""
        address = _without_tail(word[len(lead) :])
        tail = word[len(lead) + len(address) :]
        self._write(lead)
        if url := self._trusted_url(address):
            space = _space_after_link(text, end - len(tail))
            return self._write((f"<{url}>" if space else url) + tail)
        return self._write(_as_code(address) + tail)

    def _trusted_url(self, written: str) -> str:
        """Return the unescaped URL if it is trusted and unambiguous, or else an empty string."""
        url = unescapeAll(written)
        is_plain = _URLS.fullmatch(url) and url == unescapeAll(url)
        return url if is_plain and url in self._trusted else ""


def _is_address(word: str) -> bool:
    """Whether anything might link it. Slack links even `main.py`."""
    return bool(_ADDRESS.search(re.sub(r"[*~]", "", unescapeAll(word))))


def _without_tail(word: str) -> str:
    """A word without the punctuation of the sentence around it."""
    unopened = {")": word.count(")") - word.count("("), "]": word.count("]") - word.count("[")}
    end = len(word)
    while end > 1 and ((last := word[end - 1]) in _PUNCTUATION or unopened.get(last, 0) > 0):
        unopened[last] = unopened.get(last, 0) - 1
        end -= 1
    return word[:end]


def _space_after_link(text: str, end: int) -> str:
    """Return a space if the text that follows could be read as part of the URL."""
    return "" if _ENDS_LINK.match(text, end) else " "


def _as_code(written: str) -> str:
    address = re.sub(r"[`|<>\s]|\](?=[(:])", lambda found: quote(found[0]), unescapeAll(written))
    starts = range(0, len(address), MAX_SPAN)
    return " ".join(f"`{address[at : at + MAX_SPAN]}`" for at in starts)
