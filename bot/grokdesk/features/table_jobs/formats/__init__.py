"""Read a table's rows, and write the same file again with new columns."""

from grokdesk.features.table_jobs.formats.source import Area, Value
from grokdesk.features.table_jobs.formats.table import SUFFIXES, Table

__all__ = ["SUFFIXES", "Area", "Table", "Value"]
