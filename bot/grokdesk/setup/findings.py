"""What a check found."""

from typing import Literal, NamedTuple

Status = Literal["ok", "skip", "warn", "FAIL"]


class Finding(NamedTuple):
    """The text of a warning or a failure names the fix."""

    status: Status
    subject: str
    text: str

    @property
    def failed(self) -> bool:
        return self.status == "FAIL"


def verdict(subject: str, faults: list[str], otherwise: str) -> list[Finding]:
    failures = [Finding("FAIL", subject, fault) for fault in faults]
    return failures or [Finding("ok", subject, otherwise)]


def skipped(subject: str, needs: str) -> Finding:
    return Finding("skip", subject, f"needs {needs}")
