"""A report's parts, masked and put in order, ready for any format."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Literal
from unicodedata import normalize

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from pydantic import BaseModel, Field

from grokdesk import ActionError

from .._markdown import LINE_BREAK, inert, literal

MAX_DEPTH = 40  # well short of where the parser starts to drop text

MAX_LABELS, MAX_SERIES = 400, 6
MAX_LABEL_CHARACTERS, MAX_TITLE_CHARACTERS = 80, 200
MAX_VALUE = 1e18
WEB_ADDRESS = re.compile(r"https?://[^\s<>]+")
# Escapes and code are matched only to be stepped over.
_IN_CELL = re.compile(rf"\\.|`+[^`]*`+|(?P<line_break>{LINE_BREAK.pattern})", re.IGNORECASE)


class Series(BaseModel):
    name: str = Field(description="What the values are, with their unit.")
    values: list[float | None] = Field(description="One for each label, or null if unknown.")


class Chart(BaseModel):
    kind: Literal["bar", "line"]
    title: str
    labels: list[str] = Field(description=f"Short categories or dates, up to {MAX_LABELS}.")
    series: list[Series] = Field(description=f"Up to {MAX_SERIES}.")

    @property
    def fault(self) -> str:
        """Why it cannot be drawn, if it cannot."""
        if any(len(series.values) != len(self.labels) for series in self.series):
            return "it does not have one value for each label, so its rows may not line up"
        if not (0 < len(self.labels) <= MAX_LABELS and 0 < len(self.series) <= MAX_SERIES):
            return f"a chart has 1 to {MAX_LABELS} labels and 1 to {MAX_SERIES} series"
        longest = max(map(len, [*self.labels, *(series.name for series in self.series)]))
        if longest > MAX_LABEL_CHARACTERS or len(self.title) > MAX_TITLE_CHARACTERS:
            return "its title or one of its labels is too long"
        if any(abs(value or 0) > MAX_VALUE for series in self.series for value in series.values):
            return "one of its values is too large"
        return ""


class Source(BaseModel):
    title: str = Field(max_length=300)
    url: str = Field(max_length=2000)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


def _break_lines_in_cells(state: StateCore) -> None:
    for opening, cell in pairwise(state.tokens):
        if opening.type in ("th_open", "td_open"):
            cell.content = _IN_CELL.sub(lambda it: "\\\n" if it.lastgroup else it[0], cell.content)


PARSER = _Parser("js-default")  # tables, and no raw HTML
PARSER.core.ruler.before("inline", "cell_breaks", _break_lines_in_cells)


class Document:
    """A parsed report. Secrets are masked here, as they cannot be found in a rendered file."""

    def __init__(
        self,
        title: str,
        content: str,
        charts: Sequence[Chart],
        sources: Sequence[Source],
        redact: Callable[[str], str],
    ) -> None:
        self._redact = redact
        self.title = self._line(title)
        self.blocks: list[SyntaxTreeNode | Chart] = []
        self.warnings: list[str] = []  # what did not come out as it was asked for

        lines = re.split(r"\r\n?|\n", _printable(redact(content)))
        _widen_tables(lines)
        waiting = {f"[chart {n}]": self._masked(chart) for n, chart in enumerate(charts, 1)}
        for node in self.parse("\n".join(lines)):
            marker = node.children[0].content.lower() if node.type == "paragraph" else ""
            if node.map and (chart := waiting.pop(marker, None)):
                lines[node.map[0]] = f"\n{as_table(chart)}\n"
                self._add_chart(chart)
            else:
                self.blocks.append(node)

        for chart in waiting.values():
            self._add_chart(chart)
        listed = "\n".join(self._list(sources))
        self.blocks += self.parse(listed)
        parts = ["\n".join(lines), *map(as_table, waiting.values()), listed]
        self.body = "\n\n".join(filter(None, parts))
        self.markdown = inert(f"# {self.title}\n\n{self.body}\n")

    def _line(self, text: str) -> str:
        return " ".join(_printable(self._redact(text)).split())

    def _add_chart(self, chart: Chart) -> None:
        if fault := chart.fault:
            self.warnings.append(f"The chart {chart.title!r} is shown as a table: {fault}.")
            self.blocks += self.parse(as_table(chart))
        else:
            self.blocks.append(chart)

    def _masked(self, chart: Chart) -> Chart:
        line = self._line
        series = [each.model_copy(update={"name": line(each.name)}) for each in chart.series]
        texts = {"title": line(chart.title), "labels": list(map(line, chart.labels))}
        return chart.model_copy(update={**texts, "series": series})

    def _list(self, sources: Sequence[Source]) -> Iterator[str]:
        if sources:
            yield "## Sources\n"
        for place, source in enumerate(sources, 1):
            url = self._line(source.url)
            shown = f"<{PARSER.normalizeLink(url)}>" if WEB_ADDRESS.fullmatch(url) else literal(url)
            yield f"{place}. {literal(self._line(source.title))} {shown}"

    def parse(self, markdown: str) -> list[SyntaxTreeNode]:
        tokens = PARSER.parse(markdown)
        for token in (each for top in tokens for each in (top, *(top.children or ()))):
            if token.level > MAX_DEPTH:
                raise ActionError("The content is nested too deeply. Flatten its lists and quotes.")
            # Again, since parsing undoes the escapes that could have hidden a secret.
            token.content = self._redact(token.content)
        return SyntaxTreeNode(tokens).children


def block_tokens(markdown: str) -> list[Token]:
    """Parse only as far as paragraphs and cells, which is much quicker."""
    return PARSER.block.parse(markdown, PARSER, {}, []) or []


def number(value: float) -> str:
    return f"{value + 0.0:,.15g}"


def _printable(text: str) -> str:
    """Replace each control character with a visible mark, since no format can show them."""
    return normalize("NFC", re.sub(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]", "\ufffd", text))


def _widen_tables(lines: list[str]) -> None:
    """Give each table as many headings as its longest row has cells. Markdown drops the rest."""
    for token in block_tokens("\n".join(lines)):
        if token.type == "table_open" and token.map:
            head, rule, *rows = range(*token.map)
            counts = [_count_cells(lines[row]) for row in (rule, *rows)]
            if extra := max(counts) - counts[0]:
                for row, cell in (head, " |"), (rule, "-|"):
                    lines[row] = re.sub(r"(?<!\\)\|$", "", lines[row].rstrip()) + "|" + cell * extra


def _count_cells(row: str) -> int:
    return len(escapedSplit(row.lstrip("> \t").rstrip().removeprefix("|").removesuffix("|")))


def as_table(chart: Chart) -> str:
    rows = [
        ["", *(literal(series.name) for series in chart.series)],
        ["---", *["---:"] * len(chart.series)],
    ]
    columns = [["" if v is None else number(v) for v in series.values] for series in chart.series]
    rows += map(list, zip_longest(map(literal, chart.labels), *columns, fillvalue=""))
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    note = f"Not drawn as a chart: {chart.fault}.\n\n" if chart.fault else ""
    return f"**{literal(chart.title)}**\n\n{note}{table}"
