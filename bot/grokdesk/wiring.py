"""Connects the core's handlers, commands, panels and tasks, as each feature does its own."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

import structlog

from grokdesk.agent.admission import TurnWaiting
from grokdesk.agent.built_ins import built_ins
from grokdesk.agent.card_forms import EditForm, ReasonForm
from grokdesk.agent.finding.action import FindTools
from grokdesk.agent.finding.offers import Offers
from grokdesk.agent.loop import Loop
from grokdesk.agent.output_files import OutputFiles
from grokdesk.agent.pauses import Unpause
from grokdesk.agent.rounds import Rounds
from grokdesk.agent.turn import Turns
from grokdesk.budget.raises import BudgetHandlers
from grokdesk.budget.spend import Spend
from grokdesk.budget.totals import SpendWarning
from grokdesk.db.database import Database
from grokdesk.feature import Parts
from grokdesk.ports import Queue
from grokdesk.privacy.audit import note_manifest
from grokdesk.privacy.erasure import Scope, forget
from grokdesk.privacy.manifest_audit import audit_manifest
from grokdesk.privacy.retention import delete_at_xai, remove_old_data
from grokdesk.records import (
    AddReason,
    Click,
    CloseCards,
    Command,
    EditCard,
    ExpireCard,
    MessageEdited,
    NothingToStop,
    Question,
    ReassignCard,
    RemindApprovers,
    Request,
    TooBusy,
    TurnRequest,
)
from grokdesk.runtime.events import Erased
from grokdesk.runtime.queue import Handler, Journal
from grokdesk.runtime.shared_manifest import SharedManifest
from grokdesk.services import Services
from grokdesk.slack.approvals_panel import ApprovalsPanel
from grokdesk.slack.ask_modal import Shortcut
from grokdesk.slack.commands import Commands
from grokdesk.slack.commands.forget import Forget
from grokdesk.slack.commands.stop import clear_status, stop_command
from grokdesk.slack.commands.usage import UsageReport
from grokdesk.slack.edits import Edits
from grokdesk.slack.forms import Forms, NoForm, say_why_no_form
from grokdesk.slack.intake import ClearStatus, Intake, OpenHome
from grokdesk.slack.origins import MENTION, PRIVATE, MentionOrigin, PrivateOrigin
from grokdesk.slack.questions import Questions
from grokdesk.slack.reactions import WaitingReactions
from grokdesk.slack.sharing import SHARE, Sharing


def agent_parts(services: Services) -> Parts:
    canceller, approvals = services.canceller, services.approvals
    edits = Edits(services.db, services.chat)
    model = services.turn_model
    loop = Loop(
        db=services.db,
        manifest_file=services.manifest_file,
        directory=services.directory,
        chat=services.chat,
        origins=services.origins,
        briefings=services.briefings,
        pauses=services.pauses,
        events=services.events,
        access=services.access,
        admission=services.admission,
        edits=edits,
        rounds=Rounds(
            services.db,
            services.manifest_file,
            services.actions,
            services.directory,
            services.access,
            model,
        ),
        output_files=OutputFiles(
            services.db,
            services.manifest_file,
            services.access,
            services.chat,
            services.origins,
            services.model,
        ),
        calls=services.calls,
        running=canceller.running,
    )
    finder = FindTools(Offers(services.manifest_file, services.actions, services.access))
    return Parts(
        actions=[*built_ins(services.db, services.manifest_file, services.access, model), finder],
        handlers={
            Question: loop.handle,
            TurnRequest: loop.handle,
            Unpause: loop.handle,
            MessageEdited: edits.correct,
            EditCard: approvals.edit,
            AddReason: approvals.add_reason,
            ReassignCard: approvals.reassign,
            RemindApprovers: approvals.remind,
            ExpireCard: approvals.expire,
            CloseCards: canceller.close_cards,
            NothingToStop: canceller.say_nothing_to_stop,
        },
        buttons=dict.fromkeys(("approve", "deny", "withdraw"), approvals.click),
        forms={
            "edit": EditForm(approvals, services.actions, services.access),
            "reason": ReasonForm(approvals),
        },
        on_clock_change=[approvals.shorten_cards],
        tasks=[canceller.watch_replicas, approvals.follow_manifest],
    )


def slack_parts(services: Services) -> Parts:
    chat, directory = services.chat, services.directory
    questions = Questions(chat, services.admission)
    waiting = ApprovalsPanel(services.db, chat.cards, services.queue)
    chat.cards.on_update.append(waiting.refresh)
    sharing = Sharing(services.db, chat, services.access)
    reactions = WaitingReactions(chat.api, services.admission)
    services.events.listen(TurnWaiting, reactions.note)
    return Parts(
        handlers={
            TooBusy: questions.say_busy,
            Shortcut: questions.ask_about_message,
            NoForm: partial(say_why_no_form, chat),
            OpenHome: services.home.show,
            ClearStatus: partial(clear_status, Turns(services.db), chat.api),
        },
        panels=[waiting.render],
        buttons={SHARE: sharing.click},
        origins={MENTION: MentionOrigin(chat), PRIVATE: PrivateOrigin(chat, sharing)},
        tasks=[
            reactions.run,
            directory.people_list.keep_filled,
            directory.channel_list.keep_filled,
            directory.watch_replicas,
        ],
    )


def last_parts(services: Services) -> Parts:
    """What is listed after the features' own commands and panels."""
    db = services.db
    usage = UsageReport(Spend(db), services.manifest_file, services.directory, services.access)

    async def erase(order: Request, scope: Scope, *, by_admin: bool) -> str:
        outcome = await forget(db, services.model, order, scope, by_admin=by_admin)
        services.events.emit(Erased())
        return outcome

    forgetting = Forget(
        services.access, services.chat, services.canceller, erase, services.home.show
    )
    return Parts(
        buttons={"forget": forgetting.confirm},
        commands=[usage.command, forgetting.command],
        panels=[usage.panel],
    )


def command_handler(services: Services, installed: Sequence[Parts]) -> Handler[Command]:
    commands = [each for part in installed for each in part.commands]
    stoppers = [each for part in installed for each in part.stoppers]
    commands.append(stop_command(services.canceller, stoppers))
    ask = Questions(services.chat, services.admission).ask_privately
    return Commands(services.chat, commands, ask).handle


def intake(services: Services, installed: Sequence[Parts]) -> Intake:
    return Intake(
        services.chat.api,
        services.chat.me,
        services.db,
        services.manifest_file,
        services.queue,
        services.admission,
        services.canceller,
        services.directory,
        buttons={name for part in installed for name in part.buttons},
        forms=Forms(
            services.chat.api,
            services.queue,
            services.manifest_file,
            {name: each for part in installed for name, each in part.forms.items()},
        ),
        listeners=[each for part in installed for each in part.on_channel_event],
        interceptors=[each for part in installed for each in part.interceptors],
        status=services.status,
    )


log = structlog.get_logger()


def runtime_parts(services: Services) -> Parts:
    db, file = services.db, services.manifest_file
    budget = BudgetHandlers(
        db, services.chat, services.directory, services.queue, services.access.is_admin
    )
    parts = Parts(handlers=budget.handlers, buttons=budget.buttons)
    if db.is_shared:
        file.storage = shared = SharedManifest(file, db, partial(note_manifest, db))
        parts.on_start, parts.tasks = [shared.sync], [shared.watch]
    else:
        parts.tasks = [partial(audit_manifest, file, db), file.watch]
    return parts


async def dispatch_click(buttons: Mapping[str, Handler[Click]], click: Click) -> None:
    """Run a button's handler. A journaled click may outlast the feature that it was for."""
    if handler := buttons.get(click.action):
        await handler(click)
    else:
        log.warning("click on an unknown button ignored", action=click.action)


CLI_POLL_SECONDS = 60


def privacy_parts(services: Services) -> Parts:
    db = services.db
    return Parts(
        tasks=[
            partial(remove_old_data, db, services.manifest_file),
            partial(delete_at_xai, db, services.model),
            partial(run_cli_requests, db, services.queue),
        ]
    )


async def run_cli_requests(db: Database, queue: Queue) -> None:
    """Poll for the requests that a command has journaled, since its process cannot wake ours."""
    while True:
        await asyncio.sleep(CLI_POLL_SECONDS)  # the queue itself takes what is there at the start
        for request in await Journal(db).pending():
            if isinstance(request, SpendWarning | CloseCards):
                queue.wake(request)
