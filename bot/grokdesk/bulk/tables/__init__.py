"""Read a table's rows, and write the same file again with new columns."""

from grokdesk.bulk.tables.source import Area, Value
from grokdesk.bulk.tables.table import SUFFIXES, Table

__all__ = ["SUFFIXES", "Area", "Table", "Value"]
