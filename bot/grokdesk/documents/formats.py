"""Tell a file's format from its content, or say why it is not one that can be read."""

import codecs
import re
from typing import BinaryIO, Literal
from zipfile import BadZipFile, ZipFile

from grokdesk.errors import FileUnreadable

Format = Literal["png", "jpeg", "pdf", "docx", "pptx", "xlsx", "html", "text"]

HEAD_BYTES = 8192
MAX_OLE_BYTES = 20 * 2**20  # searched for the names of an old Office file's streams

DAMAGED = "it is damaged or incomplete. Open it and save it again"
PASSWORD = "it is locked with a password or a sensitivity label. Send a copy without one"
NO_SOUND = "it is sound or video, which I cannot play. Send a transcript"
NO_TEXT = "its pages are pictures with no text, as in a scan. Send them as PNG or JPEG"
ARCHIVE = "it is an archive. Unpack it, and send the files themselves"
UNKNOWN = "it is not a kind of file that I read. Send it as PDF, docx, pptx, xlsx or text"

_SIGNATURES: dict[bytes, Format] = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg"}
_OLE = b"\xd0\xcf\x11\xe0"
_OLE_STREAMS = {
    "EncryptedPackage": PASSWORD,
    "__substg1.0_": "it is an Outlook message. Save it as PDF or text",
    "WordDocument": "it is in Word's old doc format. Save it as docx or PDF",
    "PowerPoint Document": "it is in PowerPoint's old ppt format. Save it as pptx or PDF",
    "Workbook": "it is in Excel's old xls format. Save it as xlsx or CSV",
}
_OTHER_ZIPS = {
    "xl/workbook.bin": "it is in Excel's binary xlsb format. Save it as xlsx or CSV",
    "content.xml": "it is an OpenDocument file. Save it as docx, xlsx, pptx or PDF",
    "Index/Document.iwa": "it is a Pages, Numbers or Keynote file. Export it as PDF or xlsx",
    "META-INF/container.xml": "it is an e-book. Send it as PDF or text",
}
_ARCHIVES = {"7z", "bz2", "gz", "rar", "tar", "xz", "zst"}
_LEAD = rb"(?:\xef\xbb\xbf)?\s*"
_PDF = re.compile(_LEAD + rb"%PDF-")
_PAGE = re.compile(_LEAD + rb"(?:<(?:\?xml|!--)[^>]*>\s*)*<(?:!doctype\s+)?html\b", re.I)
_CONTROLS = re.compile(rb"[\x00-\x07\x0e-\x19\x1c-\x1f]")


def format_of(file: BinaryIO) -> Format:
    """Raises `FileUnreadable` for any other format. "text" may be in any encoding."""
    head = file.read(HEAD_BYTES)
    for signature, known in _SIGNATURES.items():
        if head.startswith(signature):
            return known
    if _PDF.match(head):
        return "pdf"
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zipped_format(file)
    if head.startswith(_OLE):
        raise FileUnreadable(_old_office_reason(head + file.read(MAX_OLE_BYTES)))
    if _PAGE.match(head):
        return "html"
    if _CONTROLS.search(head) and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        if reason := _binary_reason(head):
            raise FileUnreadable(reason)
        # UTF-16 is full of NULs, but has few other control characters.
        if len(_CONTROLS.findall(head.replace(b"\0", b""))) * 20 > len(head):
            raise FileUnreadable(UNKNOWN)
    return "text"


def _zipped_format(file: BinaryIO) -> Format:
    try:
        with ZipFile(file) as archive:
            parts = set(archive.namelist())
    except (BadZipFile, ValueError, NotImplementedError):
        raise FileUnreadable(DAMAGED) from None
    for part, reason in _OTHER_ZIPS.items():
        if part in parts:
            raise FileUnreadable(reason)
    if "_rels/.rels" not in parts:
        raise FileUnreadable(ARCHIVE)
    folders = {part.partition("/")[0] for part in parts}
    if "visio" in folders:
        raise FileUnreadable(UNKNOWN)
    return "docx" if "word" in folders else "pptx" if "ppt" in folders else "xlsx"


def _old_office_reason(content: bytes) -> str:
    found = (why for stream, why in _OLE_STREAMS.items() if stream.encode("utf-16-le") in content)
    return next(found, "it is in an old Office format, or has a password. Save it as PDF or xlsx")


def _binary_reason(head: bytes) -> str:
    import filetype

    if (kind := filetype.guess(head)) is None:
        return ""
    if kind.mime.startswith("image/"):
        return f"it is a {kind.extension.upper()} picture, and I see only PNG or JPEG"
    if kind.mime.startswith(("audio/", "video/")):
        return NO_SOUND
    return ARCHIVE if kind.extension in _ARCHIVES else UNKNOWN
