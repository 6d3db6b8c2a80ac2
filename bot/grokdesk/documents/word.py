"""A Word document as Markdown, with its tables, notes, comments, headers and footers."""

import re
from typing import BinaryIO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

import mammoth
from bs4 import BeautifulSoup

from grokdesk.documents.document import Document, left_out, not_text
from grokdesk.documents.word_numbers import numbered_markdown, with_numbers

_MARGIN = re.compile(r"word/(header|footer)\d*\.xml")
# What mammoth passes over, by the tag that shows it is there.
_SKIPPED = {
    b"<w:del ": "text deleted by tracked changes",
    b"<m:oMath": "equations",
    b"<w:altChunk": "embedded files",
}


def read_word(file: BinaryIO) -> Document:
    html = mammoth.convert_to_html(
        with_numbers(file),
        style_map="comment-reference => sup",  # comments are dropped unless this is mapped
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda _: {}),
        external_file_access=False,
    ).value
    blocks = [numbered_markdown(BeautifulSoup(html, "html.parser"))]
    with ZipFile(file) as archive:
        missing = not_text(archive.namelist())
        for part in archive.namelist():
            if (margin := _MARGIN.fullmatch(part)) and (text := _words(archive.read(part))):
                blocks.append(f"Page {margin[1]}: {text}")
            elif part.startswith("word/document"):
                body = archive.read(part)
                missing += [thing for tag, thing in _SKIPPED.items() if tag in body]
    return Document("\n\n".join(dict.fromkeys(blocks)), left_out(missing))


def _words(xml: bytes) -> str:
    pieces = (
        (node.text or "") if node.tag.endswith("}t") else " "
        for node in fromstring(xml).iter()
        if node.tag.endswith(("}t", "}p", "}tab", "}ptab", "}br"))
    )
    return " ".join("".join(pieces).split())
