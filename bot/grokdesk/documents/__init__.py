"""A file's bytes as text for a model. Content decides the format, and nothing here knows Slack.

document = read_document(Path("plan.docx").read_bytes(), limit=100_000)
print(document.text, *document.notes)
"""

from grokdesk.documents.document import Document
from grokdesk.documents.formats import format_of
from grokdesk.documents.reader import read_document

__all__ = ["Document", "format_of", "read_document"]
