"""The result of a check, and the report that `grokdesk doctor --report` saves."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Literal, NamedTuple

Status = Literal["ok", "skip", "warn", "FAIL"]


class Finding(NamedTuple):
    """One check's result. The text of a warning or a failure says how to fix it."""

    status: Status
    subject: str
    text: str

    @property
    def failed(self) -> bool:
        return self.status == "FAIL"


def failures_or_ok(subject: str, faults: list[str], otherwise: str) -> list[Finding]:
    failures = [Finding("FAIL", subject, fault) for fault in faults]
    return failures or [Finding("ok", subject, otherwise)]


def skipped(subject: str, needs: str) -> Finding:
    return Finding("skip", subject, f"needs {needs}")


PACKAGES = ("grokdesk", "slack-bolt", "slack-sdk", "xai-sdk")


def report(findings: list[Finding]) -> str:
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    lines = [
        f"grokdesk doctor, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        f"{versions}, Python {platform.python_version()} on {platform.system()}",
        "",
        *(f"{status:4}  {subject}: {text}" for status, subject, text in findings),
    ]
    return "\n".join(lines) + "\n"
