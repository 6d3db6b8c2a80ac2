"""Finds the reports that actions have saved."""

from grokdesk.feature import App, Feature, Parts
from grokdesk.features.reports import command as reports


def start(app: App) -> Parts:
    services = app.services
    services.report_hooks.append(services.store.reports.save)
    return Parts(commands=reports.subcommands(services))


FEATURE = Feature(name="reports", start=start)
