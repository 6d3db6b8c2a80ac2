"""The core's part in Slack: mentions, `/grok`, the message shortcut and App Home."""

from collections.abc import Sequence
from functools import partial

from grokdesk.agent.store.calls import Calls
from grokdesk.agent.turn import Turns
from grokdesk.budget.spend import Spend
from grokdesk.feature import App, Parts
from grokdesk.privacy.erasure import forget
from grokdesk.records import Command, TooBusy
from grokdesk.runtime.queue import Handler
from grokdesk.slack.ask_modal import Shortcut
from grokdesk.slack.commands import Commands
from grokdesk.slack.commands.forget import Forget
from grokdesk.slack.commands.stop import clear_status, stop_command
from grokdesk.slack.commands.usage import UsageReport
from grokdesk.slack.home import approvals_panel
from grokdesk.slack.intake import ClearStatus, Intake, OpenHome
from grokdesk.slack.origins import MENTION, PRIVATE, MentionOrigin, PrivateOrigin
from grokdesk.slack.questions import Questions


def parts(app: App) -> Parts:
    services, chat = app.services, app.chat
    questions = Questions(chat, services.admission)
    return Parts(
        handlers={
            TooBusy: questions.say_busy,
            Shortcut: questions.ask_about_message,
            OpenHome: app.home.show,
            ClearStatus: partial(clear_status, Turns(services.db), chat.api),
        },
        panels=[partial(approvals_panel, Calls(services.db), chat)],
        origins={MENTION: MentionOrigin(chat), PRIVATE: PrivateOrigin(chat)},
    )


def last_parts(app: App) -> Parts:
    """What is listed after the features' own commands and panels."""
    services, db = app.services, app.services.db
    usage = UsageReport(Spend(db), services.manifest_file, services.directory, services.access)
    erase = partial(forget, db, services.model)
    forgetting = Forget(services.access, services.chat, services.canceller, erase)
    return Parts(
        buttons={"forget": forgetting.confirm},
        commands=[usage.command, forgetting.command],
        panels=[usage.panel],
    )


def command_handler(app: App, installed: Sequence[Parts]) -> Handler[Command]:
    commands = [each for part in installed for each in part.commands]
    stoppers = [each for part in installed for each in part.stoppers]
    commands.append(stop_command(app.services.canceller, stoppers))
    ask = Questions(app.chat, app.services.admission).ask_privately
    return Commands(app.chat, commands, ask).handle


def intake(app: App, installed: Sequence[Parts]) -> Intake:
    services = app.services
    return Intake(
        app.chat.api,
        app.chat.me,
        services.db,
        services.manifest_file,
        services.queue,
        services.admission,
        services.canceller,
        buttons={name for part in installed for name in part.buttons},
    )
