"""The manifest's keys for reports."""

from pydantic import Field

from grokdesk.config import Manifest


class ReportSettings(Manifest):
    report_retention_days: int | None = Field(default=None, ge=1, le=36_500)
    """Days after which a report is erased. Null keeps it."""
