"""The core's commands and Home panels."""

from functools import partial

from grokdesk.feature import App, Parts
from grokdesk.records import TooBusy
from grokdesk.slack.ask_modal import Shortcut
from grokdesk.slack.busy import say_busy
from grokdesk.slack.commands import forget, stop, usage
from grokdesk.slack.home.approvals import pending_approvals
from grokdesk.slack.home.spending import spending
from grokdesk.slack.intake import ClearStatus, OpenHome
from grokdesk.slack.shortcut import ask_about


def parts(app: App) -> Parts:
    services, chat = app.services, app.chat

    async def busy(request: TooBusy) -> None:
        if await services.admission.is_to_be_answered(request):
            await say_busy(chat.api, request)

    return Parts(
        handlers={
            TooBusy: busy,
            Shortcut: partial(ask_about, services, chat),
            OpenHome: app.home.show,
            ClearStatus: partial(stop.clear_status, services, chat.api),
        },
        buttons={"forget": partial(forget.confirm, services, app.canceller)},
        commands=[*usage.subcommands(services), *forget.subcommands(services)],
        panels=[pending_approvals, spending],
        origins={"": chat},
    )
