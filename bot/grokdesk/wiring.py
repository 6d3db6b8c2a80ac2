"""The bot's features, a function each: what it handles, and where it shows."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from grokdesk.agent.admission import TurnSlots
from grokdesk.agent.approvals import Approvals
from grokdesk.agent.built_ins import built_ins
from grokdesk.agent.calls import CallExecutor
from grokdesk.agent.canceller import TurnCanceller
from grokdesk.agent.follow_ups import follow_up
from grokdesk.agent.loop import Loop
from grokdesk.agent.options import option_faults
from grokdesk.agent.rounds import Rounds
from grokdesk.budget.raises import Raises
from grokdesk.budget.warnings import warn_admins
from grokdesk.features.admin import commands as switches
from grokdesk.features.admin.home import abilities, choose_approval, flip
from grokdesk.features.connectors.supply import Connectors
from grokdesk.features.monitoring.taps import watched_chat
from grokdesk.features.reports import command as reports
from grokdesk.features.schedules.actions import CreateSchedule, nothing_to_report
from grokdesk.features.schedules.chat import RunChat
from grokdesk.features.schedules.controls import Controls
from grokdesk.features.schedules.listing import Listing
from grokdesk.features.schedules.runs import PatientRounds, Runs
from grokdesk.features.table_jobs.chat.delivery import Delivery
from grokdesk.features.table_jobs.chat.enrich import EnrichTable, current_owner
from grokdesk.features.table_jobs.chat.outlines import TableOutlines
from grokdesk.features.table_jobs.chat.row_actions import LentActions
from grokdesk.features.table_jobs.jobs import Jobs
from grokdesk.ports import Batches
from grokdesk.privacy import housekeeping
from grokdesk.runtime.manifest_audit import audit_manifest
from grokdesk.runtime.queue import Handler
from grokdesk.runtime.shared_manifest import SharedManifest
from grokdesk.services import Services
from grokdesk.slack.busy import say_busy
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.commands import Commands, Subcommand, forget, stop, usage
from grokdesk.slack.edits import Edits
from grokdesk.slack.home import Home
from grokdesk.slack.home.approvals import pending_approvals
from grokdesk.slack.home.panel import Panel
from grokdesk.slack.home.spending import spending
from grokdesk.slack.shortcut import ask_about


@dataclass
class Routes:
    handlers: dict[str, Handler] = field(default_factory=dict)  # by the kind of request
    buttons: dict[str, Handler] = field(default_factory=dict)  # the kinds that a click may send
    long_running: set[str] = field(
        default_factory=set
    )  # the kinds that a shutdown does not wait for
    subcommands: list[Subcommand] = field(default_factory=list)
    stoppers: list[stop.Stopper] = field(default_factory=list)
    panels: list[Panel] = field(default_factory=list)
    preparations: list[Callable[[], Coroutine[Any, Any, None]]] = field(default_factory=list)
    chores: list[Callable[[], Awaitable[None]]] = field(default_factory=list)


def install(
    services: Services, chat: SlackChat, canceller: TurnCanceller, batches: Batches
) -> Routes:
    routes = Routes()
    home = Home(services, chat.api, routes.panels)
    _turns(routes, services, canceller)
    _other_ways_to_ask(routes, services, chat)
    _schedules(routes, services, chat, canceller, home)
    _admission(routes, services, chat, canceller)
    _manifest(routes, services, home)
    _stopping(routes, services, chat, canceller)
    _money(routes, services)
    _records(routes, services, canceller)
    _connectors(routes, services)
    _jobs(routes, services, chat, batches)
    routes.handlers["home"] = home.show
    routes.handlers["command"] = Commands(services, chat, routes.subcommands).handle
    return routes


def _turns(routes: Routes, services: Services, canceller: TurnCanceller) -> None:
    services.actions.supply("built-ins", built_ins(services))
    approvals = Approvals(services)
    loop = Loop(services, Rounds(services), CallExecutor(services, approvals), canceller)
    routes.handlers |= {"answer": loop.answer, "expire": approvals.expire}
    routes.buttons |= {"approve": approvals.click, "deny": approvals.click}
    routes.panels.append(pending_approvals)


def _other_ways_to_ask(routes: Routes, services: Services, chat: SlackChat) -> None:
    routes.handlers["follow_up"] = partial(follow_up, services, routes.handlers["answer"])
    routes.handlers["shortcut"] = partial(ask_about, services, chat)
    edits = Edits(services, chat)
    answer, unaddressed = routes.handlers["answer"], routes.handlers["follow_up"]
    up_to_date = partial(edits.before_turn, {"answer": answer, "follow_up": unaddressed})
    routes.handlers |= {"edit": edits.correct, "answer": up_to_date, "follow_up": up_to_date}


def _schedules(
    routes: Routes, services: Services, chat: SlackChat, canceller: TurnCanceller, home: Home
) -> None:
    services.actions.supply("schedules", [CreateSchedule(services), nothing_to_report])
    runs = Runs(services, chat.directory)
    alone = replace(services, chat=watched_chat(RunChat(services, chat, runs)))
    loop = Loop(alone, PatientRounds(alone), CallExecutor(alone, Approvals(alone)), canceller)
    routes.handlers |= {"schedule_due": runs.fall_due, "unattended": loop.answer}
    routes.handlers["expire"] = partial(runs.after_expiry, routes.handlers["expire"])
    controls = Controls(services, runs, canceller)
    listing = Listing(services, chat, home, controls)
    routes.buttons |= dict.fromkeys(controls.kinds, listing.click)
    routes.subcommands.append(listing.subcommand)
    routes.panels.append(listing.panel)


def _admission(
    routes: Routes, services: Services, chat: SlackChat, canceller: TurnCanceller
) -> None:
    slots, busy = TurnSlots(services, canceller), partial(say_busy, chat.api)
    for kind in ("answer", "follow_up", "unattended"):
        routes.handlers[kind] = slots.around(routes.handlers[kind])
    routes.handlers |= {"busy_answer": busy, "busy_follow_up": partial(follow_up, services, busy)}


def _manifest(routes: Routes, services: Services, home: Home) -> None:
    services.manifest_file.require(partial(option_faults, services.actions))
    if services.store.db.is_shared:
        services.manifest_file.keeper = shared = SharedManifest(
            services.manifest_file, services.store
        )
        routes.preparations.append(shared.sync)
        routes.chores.append(shared.watch)
    else:
        routes.chores += [partial(audit_manifest, services), services.manifest_file.watch]
    routes.subcommands += switches.subcommands(services)
    routes.buttons |= {"switch": home.control(flip), "approval_mode": home.control(choose_approval)}
    routes.panels.append(abilities)


def _connectors(routes: Routes, services: Services) -> None:
    routes.chores.append(Connectors(services).keep_up)


def _jobs(routes: Routes, services: Services, chat: SlackChat, batches: Batches) -> None:
    jobs = Jobs(
        services.store,
        lambda: services.manifest,
        services.model,
        batches,
        LentActions(services),
        services.queue.wake,
        redact=services.redact,
        prices=services.prices,
        look_up=partial(current_owner, services),
    )
    delivery = Delivery(services, jobs)
    services.actions.supply("jobs", [EnrichTable(services, jobs)])
    chat.reader.outlines = TableOutlines(services)
    routes.handlers |= {"job": delivery.see_through, "job_note": delivery.tell_model}
    routes.long_running.add("job")
    routes.buttons["cancel_job"] = delivery.cancel
    routes.stoppers.append(delivery.stop)


def _stopping(
    routes: Routes, services: Services, chat: SlackChat, canceller: TurnCanceller
) -> None:
    routes.handlers |= {
        "halted": canceller.close_cards,
        "nothing_to_stop": canceller.say_nothing_to_stop,
    }
    routes.handlers["clear_status"] = partial(stop.clear_status, services, chat.api)
    routes.chores.append(canceller.follow_others)
    routes.subcommands += stop.subcommands(canceller, routes.stoppers)


def _money(routes: Routes, services: Services) -> None:
    raises = Raises(services)
    routes.handlers |= {**raises.handlers, "spend_warning": partial(warn_admins, services)}
    routes.buttons |= raises.buttons
    routes.subcommands += usage.subcommands(services)
    routes.panels.append(spending)


def _records(routes: Routes, services: Services, canceller: TurnCanceller) -> None:
    routes.subcommands += [*reports.subcommands(services), *forget.subcommands(services)]
    routes.buttons["forget"] = partial(forget.confirm, services, canceller)
    routes.chores += housekeeping.chores(services)
