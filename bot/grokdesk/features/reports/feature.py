"""Keeps the reports that actions save, and finds them again with `/grok reports`."""

from grokdesk.feature import App, Feature, Parts
from grokdesk.features.reports.command import ReportSearch
from grokdesk.features.reports.store import Reports
from grokdesk.slack.commands import Subcommand


def start(app: App) -> Parts:
    services = app.services
    reports = Reports(services.db)
    search = ReportSearch(reports, services.directory, services.chat)
    return Parts(
        on_report=[reports.save],
        commands=[
            Subcommand(
                syntax="reports <words>",
                purpose="Find reports",
                pattern=r"reports((?:\s+\S+){0,20})",
                run=search.run,
            )
        ],
    )


FEATURE = Feature(name="reports", start=start)
