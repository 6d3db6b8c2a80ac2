"""The manifest's keys for table jobs: `batch` and `limits.usd_per_job`."""

from pydantic import Field

from grokdesk.config import Limits, Manifest, Name, Requirements, Section

ACTION = "enrich_table"


class BatchSettings(Section):
    """The model, sizes and waits of jobs."""

    model: Name = "grok-4.3"
    """The xAI model for rows. Newer models refuse batches."""
    live_rows: int = Field(default=50, ge=0)
    """A table with no more rows than this runs live, not as a batch."""
    slice_rows: int = Field(default=25_000, ge=1, le=50_000)
    """The most rows in one batch."""
    poll_seconds: float = Field(default=30, gt=0)
    """The longest wait between two looks at a batch."""
    pause_seconds: float = Field(default=5, ge=0)
    """The wait before live rows are tried again, and before a cancelled batch is read again."""
    deadline_hours: float = Field(default=26, gt=0)
    """How long a batch may take. Then it is cancelled, and its unanswered rows are tried again."""


class JobSettings(Manifest):
    listed_after = "limits"

    batch: BatchSettings = BatchSettings()
    """How jobs work through tables."""


class JobLimits(Limits):
    listed_after = "usd_per_month"

    usd_per_job: float = Field(default=50, ge=0)
    """Dollars for one batch job."""


def batch_settings(manifest: Manifest) -> BatchSettings:
    return JobSettings.of(manifest).batch


def usd_per_job(manifest: Manifest) -> float:
    return JobLimits.of(manifest.limits).usd_per_job


def requirements(manifest: Manifest) -> Requirements:
    return Requirements(
        scopes=["files:write"] if ACTION in manifest.actions else [],
        xai_models={"batch.model": batch_settings(manifest).model},
        actions=[ACTION],
    )
