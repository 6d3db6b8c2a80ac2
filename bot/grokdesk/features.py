"""The bot's features, a function each: what it handles, and where it shows."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from grokdesk.bulk import Jobs
from grokdesk.bulk.chat import Delivery, EnrichTable, LentActions, TableOutlines, current_owner
from grokdesk.connectors import Connectors
from grokdesk.core import housekeeping
from grokdesk.core.admission import TurnSlots
from grokdesk.core.approvals import Approvals
from grokdesk.core.built_ins import built_ins
from grokdesk.core.calls import Caller
from grokdesk.core.desk import Desk
from grokdesk.core.follow_ups import follow_up
from grokdesk.core.halts import Halts
from grokdesk.core.loop import Loop
from grokdesk.core.manifest_audit import audit_manifest
from grokdesk.core.money.raises import Raises
from grokdesk.core.money.warnings import warn_admins
from grokdesk.core.options import option_faults
from grokdesk.core.queue import Handler
from grokdesk.core.rounds import Rounds
from grokdesk.core.shared_manifest import SharedManifest
from grokdesk.monitoring import watched_chat
from grokdesk.ports import Batches
from grokdesk.schedules.actions import CreateSchedule, nothing_to_report
from grokdesk.schedules.chat import RunChat
from grokdesk.schedules.controls import Controls
from grokdesk.schedules.listing import Listing
from grokdesk.schedules.runs import PatientRounds, Runs
from grokdesk.slack.busy import say_busy
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.commands import Commands, Subcommand, forget, reports, stop, switches, usage
from grokdesk.slack.edits import Edits
from grokdesk.slack.home import Home
from grokdesk.slack.home.abilities import abilities, choose_approval, flip
from grokdesk.slack.home.approvals import pending_approvals
from grokdesk.slack.home.panel import Panel
from grokdesk.slack.home.spending import spending
from grokdesk.slack.shortcut import ask_about


@dataclass
class Routes:
    handlers: dict[str, Handler] = field(default_factory=dict)  # by the kind of request
    buttons: dict[str, Handler] = field(default_factory=dict)  # the kinds that a click may send
    lengthy: set[str] = field(default_factory=set)  # the kinds that a shutdown does not wait for
    subcommands: list[Subcommand] = field(default_factory=list)
    stoppers: list[stop.Stopper] = field(default_factory=list)
    panels: list[Panel] = field(default_factory=list)
    preparations: list[Callable[[], Coroutine[Any, Any, None]]] = field(default_factory=list)
    chores: list[Callable[[], Awaitable[None]]] = field(default_factory=list)


def install(desk: Desk, chat: SlackChat, halts: Halts, batches: Batches) -> Routes:
    routes = Routes()
    home = Home(desk, chat.api, routes.panels)
    _turns(routes, desk, halts)
    _other_ways_to_ask(routes, desk, chat)
    _schedules(routes, desk, chat, halts, home)
    _admission(routes, desk, chat, halts)
    _manifest(routes, desk, home)
    _stopping(routes, desk, chat, halts)
    _money(routes, desk)
    _records(routes, desk, halts)
    _connectors(routes, desk)
    _jobs(routes, desk, chat, batches)
    routes.handlers["home"] = home.show
    routes.handlers["command"] = Commands(desk, chat, routes.subcommands).handle
    return routes


def _turns(routes: Routes, desk: Desk, halts: Halts) -> None:
    desk.actions.supply("built-ins", built_ins(desk))
    approvals = Approvals(desk)
    loop = Loop(desk, Rounds(desk), Caller(desk, approvals), halts)
    routes.handlers |= {"answer": loop.answer, "expire": approvals.expire}
    routes.buttons |= {"approve": approvals.click, "deny": approvals.click}
    routes.panels.append(pending_approvals)


def _other_ways_to_ask(routes: Routes, desk: Desk, chat: SlackChat) -> None:
    routes.handlers["follow_up"] = partial(follow_up, desk, routes.handlers["answer"])
    routes.handlers["shortcut"] = partial(ask_about, desk, chat)
    edits = Edits(desk, chat)
    answer, unaddressed = routes.handlers["answer"], routes.handlers["follow_up"]
    up_to_date = partial(edits.before_turn, {"answer": answer, "follow_up": unaddressed})
    routes.handlers |= {"edit": edits.correct, "answer": up_to_date, "follow_up": up_to_date}


def _schedules(routes: Routes, desk: Desk, chat: SlackChat, halts: Halts, home: Home) -> None:
    desk.actions.supply("schedules", [CreateSchedule(desk), nothing_to_report])
    runs = Runs(desk, chat.directory)
    alone = replace(desk, chat=watched_chat(RunChat(desk, chat, runs)))
    loop = Loop(alone, PatientRounds(alone), Caller(alone, Approvals(alone)), halts)
    routes.handlers |= {"schedule_due": runs.fall_due, "unattended": loop.answer}
    routes.handlers["expire"] = partial(runs.after_expiry, routes.handlers["expire"])
    controls = Controls(desk, runs, halts)
    listing = Listing(desk, chat, home, controls)
    routes.buttons |= dict.fromkeys(controls.kinds, listing.click)
    routes.subcommands.append(listing.subcommand)
    routes.panels.append(listing.panel)


def _admission(routes: Routes, desk: Desk, chat: SlackChat, halts: Halts) -> None:
    slots, busy = TurnSlots(desk, halts), partial(say_busy, chat.api)
    for kind in ("answer", "follow_up", "unattended"):
        routes.handlers[kind] = slots.around(routes.handlers[kind])
    routes.handlers |= {"busy_answer": busy, "busy_follow_up": partial(follow_up, desk, busy)}


def _manifest(routes: Routes, desk: Desk, home: Home) -> None:
    desk.manifest_file.require(partial(option_faults, desk.actions))
    if desk.store.db.is_shared:
        desk.manifest_file.keeper = shared = SharedManifest(desk.manifest_file, desk.store)
        routes.preparations.append(shared.sync)
        routes.chores.append(shared.watch)
    else:
        routes.chores += [partial(audit_manifest, desk), desk.manifest_file.watch]
    routes.subcommands += switches.subcommands(desk)
    routes.buttons |= {"switch": home.control(flip), "approval_mode": home.control(choose_approval)}
    routes.panels.append(abilities)


def _connectors(routes: Routes, desk: Desk) -> None:
    routes.chores.append(Connectors(desk).keep_up)


def _jobs(routes: Routes, desk: Desk, chat: SlackChat, batches: Batches) -> None:
    jobs = Jobs(
        desk.store,
        lambda: desk.manifest,
        desk.model,
        batches,
        LentActions(desk),
        desk.queue.wake,
        redact=desk.redact,
        prices=desk.prices,
        look_up=partial(current_owner, desk),
    )
    delivery = Delivery(desk, jobs)
    desk.actions.supply("jobs", [EnrichTable(desk, jobs)])
    chat.reader.outlines = TableOutlines(desk)
    routes.handlers |= {"job": delivery.see_through, "job_note": delivery.tell_model}
    routes.lengthy.add("job")
    routes.buttons["cancel_job"] = delivery.cancel
    routes.stoppers.append(delivery.stop)


def _stopping(routes: Routes, desk: Desk, chat: SlackChat, halts: Halts) -> None:
    routes.handlers |= {"halted": halts.close_cards, "nothing_to_stop": halts.say_nothing_to_stop}
    routes.handlers["clear_status"] = partial(stop.clear_status, desk, chat.api)
    routes.chores.append(halts.follow_others)
    routes.subcommands += stop.subcommands(halts, routes.stoppers)


def _money(routes: Routes, desk: Desk) -> None:
    raises = Raises(desk)
    routes.handlers |= {**raises.handlers, "spend_warning": partial(warn_admins, desk)}
    routes.buttons |= raises.buttons
    routes.subcommands += usage.subcommands(desk)
    routes.panels.append(spending)


def _records(routes: Routes, desk: Desk, halts: Halts) -> None:
    routes.subcommands += [*reports.subcommands(desk), *forget.subcommands(desk)]
    routes.buttons["forget"] = partial(forget.confirm, desk, halts)
    routes.chores += housekeeping.chores(desk)
