"""Keeps the reports that actions save, and finds them again with `/grok reports`."""

from functools import partial

from grokdesk.feature import Feature, Parts
from grokdesk.features.reports.command import ReportSearch
from grokdesk.features.reports.store import Reports
from grokdesk.services import Services
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.memberships import conversations_of


def start(services: Services) -> Parts:
    reports, chat = Reports(services.db), services.chat
    search = ReportSearch(reports, partial(conversations_of, chat.api, chat.me), chat)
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
