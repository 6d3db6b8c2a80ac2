"""Keeps the reports that actions save, and finds them again with `/grok reports`."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.reports.command import ReportSearch
from grokdesk.features.reports.store import Reports
from grokdesk.services import Services
from grokdesk.slack.commands import Subcommand


def start(services: Services) -> Parts:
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


FEATURE = Feature(start=start)
