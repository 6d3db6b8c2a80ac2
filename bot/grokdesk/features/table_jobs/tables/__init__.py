"""Read a table's rows, and write the same file again with new columns."""

from grokdesk.features.table_jobs.tables.source import Area, Value
from grokdesk.features.table_jobs.tables.table import SUFFIXES, Table

__all__ = ["SUFFIXES", "Area", "Table", "Value"]
