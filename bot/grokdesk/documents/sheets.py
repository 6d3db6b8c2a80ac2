"""A workbook as text: each sheet as CSV, followed by its comments, text boxes and links."""

import csv
import io
from collections.abc import Iterator
from typing import BinaryIO
from zipfile import ZipFile

from grokdesk.documents.document import Document, left_out, not_text
from grokdesk.documents.xlsx import RECALCULATE, Book, tree

MAX_MERGES_SHOWN = 50


def read_sheets(file: BinaryIO, limit: int, *, skip: str | None = None) -> Document:
    """The sheets share `limit`, smallest first, so that a long one cannot crowd out a summary."""
    texts, notes = dict[str, str](), list[str]()
    with ZipFile(file) as archive:
        book = Book(archive)
        titles = [title for title in book.sheets if title != skip]
        for title in sorted(titles, key=book.sizes.__getitem__):
            share = limit // (len(titles) - len(texts))
            texts[title] = _sheet_text(archive, book, title, share, notes)
            limit -= len(texts[title])
        notes += left_out(not_text(archive.namelist()))
    return Document("".join(texts[title] for title in titles), tuple(notes))


def _sheet_text(archive: ZipFile, book: Book, title: str, limit: int, notes: list[str]) -> str:
    text = io.StringIO()
    text.write(f"## Sheet: {title}{' (hidden)' if title in book.hidden else ''}\n")
    writer, sheet = csv.writer(text, lineterminator="\n"), book.parser(spell_formulas=True)
    for row in sheet.rows(archive.open(book.sheets[title])):
        if any(row.cells):
            before = text.tell()
            writer.writerow(row.cells)
            if text.tell() > limit:
                text.truncate(text.seek(before))
                notes.append(f'Sheet "{title}" is too long, and is left out from row {row.number}.')
                break
    extras = list(_extras(archive, book, title, sheet.links))
    if sheet.merged:
        more = ", …" if len(sheet.merged) > MAX_MERGES_SHOWN else ""
        extras.append(f"Merged cells: {', '.join(sheet.merged[:MAX_MERGES_SHOWN])}{more}")
    if sheet.hidden_rows:
        extras.append(f"Rows above that are hidden or filtered out: {sheet.hidden_rows:,}")
    for line in extras:
        if text.tell() + len(line) >= limit:
            notes.append(f'Sheet "{title}" has comments or links for which there is no room.')
            break
        text.write(f"{line}\n")
    if sheet.uncalculated:
        notes.append(
            f'Sheet "{title}" has formulas with no saved result ({sheet.uncalculated:,}). '
            + RECALCULATE
        )
    return text.getvalue()


def _extras(archive: ZipFile, book: Book, title: str, links: dict[str, str]) -> Iterator[str]:
    related = book.related(archive, title)
    for kind, part in related.values():
        if kind == "comments":
            for comment in tree(archive, part).iterfind(".//{*}comment"):
                words = "".join(node.text or "" for node in comment.iterfind(".//{*}t"))
                yield f"Comment on {comment.get('ref')}: {words}"
        elif kind == "drawing":
            for box in tree(archive, part).iterfind(".//{*}txBody"):
                if words := " ".join("".join(line.itertext()) for line in box).strip():
                    yield f"Text box: {words}"
    yield from (f"Link in {cell}: {related[id][1]}" for cell, id in links.items() if id in related)
