"""A report's parts, masked and put in order, ready for any format."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Literal, Self
from unicodedata import normalize

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from pydantic import BaseModel, Field, model_validator

from grokdesk import ActionError

from .._markdown import inert, literal

DEEPEST = 40  # well short of where the parser starts to drop text

Label = Annotated[str, Field(max_length=80)]
Value = Annotated[float, Field(ge=-1e18, le=1e18)]


class Series(BaseModel):
    name: Label = Field(description="What the values are, with their unit.")
    values: list[Value | None] = Field(description="One for each label, or null if unknown.")


class Chart(BaseModel):
    kind: Literal["bar", "line"]
    title: str = Field(max_length=200)
    labels: list[Label] = Field(min_length=1, max_length=400, description="Categories or dates.")
    series: list[Series] = Field(min_length=1, max_length=6)

    @model_validator(mode="after")
    def _has_a_value_for_each_label(self) -> Self:
        for series in self.series:
            if len(series.values) != len(self.labels):
                raise ValueError(f"{series.name} needs {len(self.labels)} values, one a label")
        return self


class Source(BaseModel):
    title: str = Field(max_length=300)
    url: str = Field(pattern=r"^https?://[^\s<>]+$", max_length=2000)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


PARSER = _Parser("js-default")  # tables, and no raw HTML


class Document:
    """Secrets are masked here, since nothing can find them once they are wrapped or compressed."""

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

        content = normalize("NFC", redact(content))
        lines = re.split(r"\r\n?|\n", content)
        waiting = {f"[chart {n}]": self._masked(chart) for n, chart in enumerate(charts, 1)}
        for node in self._parse(content):
            marker = node.children[0].content.lower() if node.type == "paragraph" else ""
            if node.map and (chart := waiting.pop(marker, None)):
                lines[node.map[0]] = f"\n{_as_table(chart)}\n"
                self.blocks.append(chart)
            else:
                self.blocks.append(node)

        listed = "\n".join(self._list(sources))
        self.blocks += [*waiting.values(), *self._parse(listed)]
        parts = ["\n".join(lines), *map(_as_table, waiting.values()), listed]
        self.body = "\n\n".join(filter(None, parts))
        self.markdown = inert(f"# {self.title}\n\n{self.body}\n")

    def _line(self, text: str) -> str:
        return " ".join(normalize("NFC", self._redact(text)).split())

    def _masked(self, chart: Chart) -> Chart:
        line = self._line
        series = [each.model_copy(update={"name": line(each.name)}) for each in chart.series]
        texts = {"title": line(chart.title), "labels": list(map(line, chart.labels))}
        return chart.model_copy(update={**texts, "series": series})

    def _list(self, sources: Sequence[Source]) -> Iterator[str]:
        if sources:
            yield "## Sources\n"
        for place, source in enumerate(sources, 1):
            url = PARSER.normalizeLink(self._redact(source.url))
            yield f"{place}. {literal(self._line(source.title))} <{url}>"

    def _parse(self, markdown: str) -> list[SyntaxTreeNode]:
        tokens = PARSER.parse(markdown)
        for token in (each for top in tokens for each in (top, *(top.children or ()))):
            if token.level > DEEPEST:
                raise ActionError("The content is nested too deeply. Flatten its lists and quotes.")
            # Again, since parsing undoes the escapes that could have hidden a secret.
            token.content = self._redact(token.content)
        return SyntaxTreeNode(tokens).children


def number(value: float) -> str:
    return f"{value + 0.0:,.15g}"


def _as_table(chart: Chart) -> str:
    rows = [
        ["", *(literal(series.name) for series in chart.series)],
        ["---", *["---:"] * len(chart.series)],
    ]
    for index, label in enumerate(chart.labels):
        values = (series.values[index] for series in chart.series)
        rows.append([literal(label), *("" if each is None else number(each) for each in values)])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"**{literal(chart.title)}**\n\n{table}"
