"""Makes a report's file. It may run in a worker process, so it gives back only plain values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from grokdesk import ActionError

from . import html
from .document import Chart, Document, Source, block_tokens

Format = Literal["markdown", "html", "pdf", "docx"]

MAX_PDF_BLOCKS = 40_000
NO_FONT = "This is a Word file, since I have no font for some of its characters in a PDF: {}"


@dataclass(frozen=True)
class Report:
    title: str
    body: str
    markdown: str
    warnings: list[str]
    file: bytes
    format: Format  # not the one asked for, if that could not show the text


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
    if format == "pdf" and (lacking := _without_font(document)):
        format = "docx"
        document.warnings.append(NO_FONT.format(" ".join(lacking[:5])))
    file = _file(document, format)
    return Report(document.title, document.body, document.markdown, document.warnings, file, format)


def _without_font(document: Document) -> str:
    from .fonts import missing

    # The parsed text too, where an entity such as `&#3926;` has become its character.
    nodes = (
        node for block in document.blocks if not isinstance(block, Chart) for node in block.walk()
    )
    return missing(document.markdown + "".join(node.content for node in nodes))


def _file(document: Document, format: Format) -> bytes:
    match format:
        case "pdf":
            from . import pdf  # slow to import, as is the next

            return pdf.render(document)
        case "docx":
            from . import docx

            return docx.render(document)
    return (html.render(document) if format == "html" else document.markdown).encode()
