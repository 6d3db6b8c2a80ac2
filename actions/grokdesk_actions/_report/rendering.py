"""Makes a report's file. It may run in a worker process, so it gives back only plain values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from grokdesk import ActionError

from . import html
from .document import Chart, Document, Source, block_tokens

Format = Literal["markdown", "html", "pdf"]

MAX_PDF_BLOCKS = 40_000  # Typst needs about 20 kB for each


@dataclass(frozen=True)
class Report:
    title: str
    body: str
    markdown: str
    warnings: list[str]
    file: bytes


def render(
    title: str,
    content: str,
    charts: Sequence[Chart],
    sources: Sequence[Source],
    format: Format,
    redact: Callable[[str], str],
) -> Report:
    if format == "pdf" and sum(t.type == "inline" for t in block_tokens(content)) > MAX_PDF_BLOCKS:
        raise ActionError(
            f"A PDF holds up to {MAX_PDF_BLOCKS:,} table cells and paragraphs. Use HTML, "
            "or split the report."
        )
    document = Document(title, content, charts, sources, redact)
    if format == "pdf":
        from . import pdf  # slow to import

        file = pdf.render(document)
    else:
        file = (html.render(document) if format == "html" else document.markdown).encode()
    return Report(document.title, document.body, document.markdown, document.warnings, file)
