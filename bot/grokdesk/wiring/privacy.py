"""Retention and deletions, in the background."""

from grokdesk.feature import App, Parts
from grokdesk.privacy import housekeeping


def parts(app: App) -> Parts:
    return Parts(tasks=housekeeping.chores(app.services))
