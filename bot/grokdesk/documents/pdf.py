"""A PDF's text, page by page."""

from typing import BinaryIO

from pypdf import PdfReader

from grokdesk.documents.document import Document, left_out
from grokdesk.documents.formats import NO_TEXT, PASSWORD
from grokdesk.errors import FileUnreadable

MAX_PAGES = 2000


def unlocked(file: BinaryIO) -> PdfReader:
    """Many a PDF is encrypted only to restrict printing, and opens with no password."""
    reader = PdfReader(file)
    if reader.is_encrypted and not reader.decrypt(""):
        raise FileUnreadable(PASSWORD)
    return reader


def read_pdf(file: BinaryIO, limit: int) -> Document:
    reader = unlocked(file)
    blocks, blank, missing, size = [], [], [], 0
    for number, page in enumerate(reader.pages, 1):
        if size > limit or number > MAX_PAGES:
            missing.append(f"pages from {number:,} on")
            break
        lines = [page.extract_text().strip()]
        for annotation in (each.get_object() for each in page.annotations or ()):
            if annotation and "/Contents" in annotation:
                lines.append(f"Comment: {annotation['/Contents']}")
        if text := "\n".join(filter(None, lines)):
            blocks.append(f"## Page {number}\n{text}")
            size += len(text)
        else:
            blank.append(str(number))
        if "/Resources" in page and len(page.images):
            missing.append("pictures")
    fields = (reader.get_fields() or {}).items()
    blocks += [f"Form field {name}: {field.value}" for name, field in fields if field.value]
    if not blocks:
        raise FileUnreadable(NO_TEXT)
    if blank:
        missing.append(f"pages with no text ({', '.join(blank)})")
    if reader.attachments:
        missing.append("embedded files")
    return Document("\n".join(blocks), left_out(missing))
