"""Wiring: builds the bot from its environment, and takes it apart in the reverse order."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

import structlog
from pydantic import SecretStr

from grokdesk import wiring
from grokdesk.agent.failures import report_failure
from grokdesk.agent.options import missing_actions, option_faults
from grokdesk.budget.estimates import current_prices
from grokdesk.config import Environment, ManifestFile
from grokdesk.db.database import Database
from grokdesk.db.location import exclusive_lock, open_database
from grokdesk.declare import Catalog, load_actions
from grokdesk.errors import SetupError
from grokdesk.extras import needs_extra
from grokdesk.feature import Parts, load_feature
from grokdesk.grok.client import Router, check_api
from grokdesk.ports import Model
from grokdesk.records import Click, Command
from grokdesk.runtime.events import Events
from grokdesk.runtime.http import Status
from grokdesk.runtime.queue import BaseQueue, LocalQueue
from grokdesk.runtime.tasks import Supervisor, in_background
from grokdesk.services import Services
from grokdesk.slack.api import SlackApi, open_session, trace_calls
from grokdesk.slack.bolt import bolt_app
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.identity import identify
from grokdesk.slack.pacing import LocalWindows, Pacer, SharedWindows
from grokdesk.slack.transport import listening, taking_deliveries

# Folders in features/. Their commands and Home panels are shown in this order.
FEATURES = [
    "schedules",
    "triggers",
    "notes",
    "accounts",
    "admin",
    "feedback",
    "playbooks",
    "table_jobs",
    "research",
    "reports",
    "pictures",
    "voice",
    "knowledge",
    "connectors",
    "monitoring",
]

DRAIN_SECONDS = 25.0

log = structlog.get_logger()


@dataclass(frozen=True)
class Bot:
    services: Services
    queue: BaseQueue
    port: int | None
    metrics_port: int | None


@asynccontextmanager
async def running(
    environment: Environment,
    manifest_file: ManifestFile,
    drain_seconds: float = DRAIN_SECONDS,
    clock: Callable[[], float] = time.time,
    wrap_model: Callable[[Model], Model] = lambda model: model,
    features: Sequence[str] = FEATURES,
    host: str = "0.0.0.0",
) -> AsyncIterator[Bot]:
    environment.require_to_run()
    check_api(manifest_file.current, environment)
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        stack.enter_context(exclusive_lock(environment.grokdesk_database))
        db = await enter(open_database(environment.grokdesk_database))
        supervisor = Supervisor()
        status, events = Status(supervisor), Events()
        session = await enter(open_session([trace_calls(events, environment.slack_api_url)]))
        windows = SharedWindows(db) if db.is_shared else LocalWindows()
        pacer = Pacer(windows, manifest_file)
        token = _reveal(environment.slack_bot_token)
        api = SlackApi(token, environment.slack_api_url, session, pacer)
        me = await identify(api)
        directory = SlackDirectory(api, me, manifest_file, db)
        chat = SlackChat(api, me, directory, db, manifest_file)
        key = _reveal(environment.xai_api_key)
        model = await enter(Router(key, environment))
        prices = await enter(current_prices(model.list_models, supervisor))
        queue = _queue(db, clock, events, supervisor)
        actions = _actions(manifest_file)
        services = Services(
            environment=environment,
            manifest_file=manifest_file,
            db=db,
            actions=actions,
            model=wrap_model(model),
            batches=model.batches,
            prices=prices,
            chat=chat,
            directory=directory,
            slack_quotas=pacer.left,
            queue=queue,
            events=events,
            status=status,
        )
        installed = _install(services, queue, features)
        for prepare in (each for parts in installed for each in parts.on_start):
            await prepare()
        for name in missing_actions(actions, manifest_file.current):
            log.warning("the manifest enables an action that does not exist", action=name)
        app = bolt_app(api, me, wiring.intake(services, installed), environment)
        for resource in (each for parts in installed for each in parts.resources):
            await enter(resource)
        routes = [each for parts in installed for each in parts.routes]
        port = await enter(listening(app, status, environment, routes, host))
        for task in (each for parts in installed for each in parts.tasks):
            await enter(in_background(supervisor.run(task)))
        stack.push_async_callback(queue.close, drain_seconds)
        await queue.resume()
        await enter(in_background(supervisor.run(queue.clock.watch)))

        await enter(taking_deliveries(app, api, status, environment))
        log.info("ready", workspace=me.url, port=port, **status.ports)
        yield Bot(services, queue, port, status.ports.get("metrics_port"))


def _install(services: Services, queue: BaseQueue, features: Sequence[str]) -> list[Parts]:
    """Start the core and each feature, and connect the parts that they return."""
    installed: list[Parts] = []
    for start in [
        wiring.agent_parts,
        wiring.slack_parts,
        wiring.runtime_parts,
        wiring.privacy_parts,
        *(load_feature(name).start for name in features),
        wiring.last_parts,
    ]:
        installed.append(parts := start(services))
        services.actions.supply(f"{start.__module__}.{start.__name__}", parts.actions)
        services.briefings += parts.briefings
        services.finders += parts.finders
        services.pauses += parts.pauses
        services.panels += parts.panels
        services.chat.reader.outliners += parts.outliners
        services.chat.poster.under_answers += parts.under_answers
        services.report_hooks += parts.on_report
        services.origins.update(parts.origins)
        queue.handlers |= parts.handlers
        queue.clock.repairs += parts.on_clock_change
    buttons = {name: each for parts in installed for name, each in parts.buttons.items()}
    queue.handlers[Command] = wiring.command_handler(services, installed)
    queue.handlers[Click] = partial(wiring.dispatch_click, buttons)
    queue.on_failure.append(partial(report_failure, services.db, services.chat))
    services.manifest_file.require(partial(option_faults, services.actions))
    return installed


def _queue(
    db: Database, clock: Callable[[], float], events: Events, supervisor: Supervisor
) -> BaseQueue:
    if not db.is_shared:
        return LocalQueue(db, clock, events)
    try:
        from grokdesk.runtime.replicas.queue import SharedQueue
    except ImportError as error:
        raise SetupError(needs_extra("The queue on PostgreSQL", "postgres")) from error
    return SharedQueue(db, clock, events, supervisor)


def _actions(manifest_file: ManifestFile) -> Catalog:
    loaded = load_actions(manifest_file.path.parent / "actions")
    for problem in loaded.problems:
        log.error("action not loaded", problem=problem)
    return Catalog(loaded.actions)


def _reveal(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
