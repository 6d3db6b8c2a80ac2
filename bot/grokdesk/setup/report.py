"""The doctor's findings as a file that is fit to share."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version

from grokdesk.setup.findings import Finding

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
