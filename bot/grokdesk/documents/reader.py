"""Pick the reader for a file. Each is imported when first needed, since they load slowly."""

import io
from contextlib import suppress
from zipfile import ZipFile

from grokdesk.documents.document import Document
from grokdesk.documents.formats import DAMAGED, Format, format_of
from grokdesk.documents.worker import run_in_process
from grokdesk.errors import FileUnreadable, TableError

MAX_UNPACKED_BYTES = 50 * 2**20
MAX_WORD_XML_BYTES = 15 * 2**20  # it is held as a tree, many times this size

NOT_UTF8 = "it is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8), xlsx or PDF"
TOO_BIG_UNPACKED = "it is too big once unpacked. Send only the part that matters"


async def read_in_process(content: bytes, limit: int) -> Document:
    """`read_document`, without slowing the event loop."""
    try:
        return await run_in_process(read_document, content, limit)
    except MemoryError:
        raise FileUnreadable(TOO_BIG_UNPACKED) from None


def read_document(content: bytes, limit: int, *, is_html: bool = False) -> Document:
    """Reading may stop past `limit` characters. `FileUnreadable` says why there is no text.

    With `is_html`, text is read as a web page even if it is only a fragment of one.
    """
    file = io.BytesIO(content)
    try:
        kind = format_of(file)
        return _read("html" if is_html and kind == "text" else kind, file, limit)
    except FileUnreadable:
        raise
    except TableError as error:
        raise FileUnreadable(str(error)[0].lower() + str(error)[1:].rstrip(".")) from None
    except (ImportError, MemoryError):
        raise  # the file is not damaged
    except Exception as error:  # the libraries let the errors of every parser under them through
        raise FileUnreadable(DAMAGED) from error


def check_unlocked(pdf: bytes) -> None:
    """Refuse a PDF that needs a password. Any other fault is for whoever reads it to find."""
    from pypdf.errors import PyPdfError

    from grokdesk.documents.pdf import unlocked

    with suppress(PyPdfError, ValueError, LookupError, TypeError, NotImplementedError):
        unlocked(io.BytesIO(pdf))


def decoded(content: bytes) -> str:
    # UTF-16 with no BOM is valid UTF-8, in which every other character is NUL.
    if content.count(0) * 4 > len(content):
        raise FileUnreadable(NOT_UTF8)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FileUnreadable(NOT_UTF8) from None


def _read(kind: Format, file: io.BytesIO, limit: int) -> Document:
    if kind in ("docx", "pptx", "xlsx"):
        with ZipFile(file) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        words = sum(n for part, n in sizes.items() if kind == "docx" and part.endswith(".xml"))
        if sum(sizes.values()) > MAX_UNPACKED_BYTES or words > MAX_WORD_XML_BYTES:
            raise FileUnreadable(TOO_BIG_UNPACKED)
    file.seek(0)
    match kind:
        case "png" | "jpeg":
            raise FileUnreadable("it is a picture, which has no text to read")
        case "text":
            return Document(decoded(file.getvalue()))
        case "html":
            from grokdesk.documents.html import read_html

            return read_html(decoded(file.getvalue()))
        case "pdf":
            from grokdesk.documents.pdf import read_pdf

            return read_pdf(file, limit)
        case "docx":
            from grokdesk.documents.word import read_word

            return read_word(file)
        case "pptx":
            from grokdesk.documents.slides import read_slides

            return read_slides(file)
        case "xlsx":
            from grokdesk.documents.sheets import read_sheets

            return read_sheets(file, limit)
