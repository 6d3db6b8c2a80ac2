"""Wiring: builds the bot from its environment, and takes it apart in the reverse order."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

import aiohttp
import structlog
from pydantic import SecretStr

from grokdesk.agent.canceller import TurnCanceller
from grokdesk.agent.failures import report_failure
from grokdesk.agent.options import missing_actions
from grokdesk.budget.estimates import current_prices
from grokdesk.config import Environment, ManifestFile
from grokdesk.db.location import exclusive_lock
from grokdesk.declare import Catalog, load_actions
from grokdesk.errors import SetupError
from grokdesk.extras import needs_extra
from grokdesk.features.monitoring.health import Health
from grokdesk.features.monitoring.metrics import Metrics
from grokdesk.features.monitoring.scraping import Levels
from grokdesk.features.monitoring.taps import WatchedModel, watched_chat
from grokdesk.features.monitoring.tracing import open_tracer
from grokdesk.features.monitoring.turns import Watcher
from grokdesk.features.schedules.runs import rewind_schedules
from grokdesk.grok import Router, check_api
from grokdesk.ports import Model
from grokdesk.privacy.housekeeping import shorten_cards
from grokdesk.runtime.queue import BaseQueue, LocalQueue
from grokdesk.runtime.tasks import Supervisor, in_background
from grokdesk.services import Services
from grokdesk.slack.api import SlackApi, open_session
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.identity import identify
from grokdesk.slack.intake import Intake
from grokdesk.slack.pacing import Pacer
from grokdesk.slack.transport import bolt_app, listening, taking_deliveries
from grokdesk.slack.windows import LocalWindows, SharedWindows
from grokdesk.store import Store, open_store
from grokdesk.wiring import install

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
) -> AsyncIterator[Bot]:
    environment.require_to_run()
    check_api(manifest_file.current, environment)
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        stack.enter_context(exclusive_lock(environment.grokdesk_database))
        store = await enter(open_store(environment.grokdesk_database))
        supervisor = Supervisor()
        health, metrics = Health(store, supervisor), Metrics()
        tracer = await enter(open_tracer(environment.variables))
        session = await enter(_slack_session(environment, metrics))
        windows = SharedWindows(store.db) if store.db.is_shared else LocalWindows()
        pacer = Pacer(windows, lambda: manifest_file.current.limits.slack_quota_factor)
        token = _reveal(environment.slack_bot_token)
        api = SlackApi(token, environment.slack_api_url, session, pacer)
        me = await identify(api)
        directory = SlackDirectory(api, me, manifest_file)
        chat = SlackChat(api, me, directory, store, manifest_file)
        key = _reveal(environment.xai_api_key)
        model = await enter(Router(key, environment))
        prices = await enter(current_prices(model.list_models, supervisor))
        asked, shown = WatchedModel(wrap_model(model), metrics, tracer), watched_chat(chat)
        queue = _queue(store, clock, supervisor)
        actions = _actions(manifest_file)
        services = Services(
            manifest_file, actions, store, asked, shown, directory, queue, prices=prices
        )

        canceller = TurnCanceller(services)
        routes = install(services, chat, canceller, model.batches)
        for prepare in routes.preparations:
            await prepare()
        for name in missing_actions(services.actions, services.manifest):
            log.warning("the manifest enables an action that does not exist", action=name)
        queue.handlers |= Watcher(services, metrics, tracer).around(
            routes.handlers | routes.buttons
        )
        queue.long_running = routes.long_running
        queue.on_failure.append(partial(report_failure, services))
        queue.clock.repairs += [
            partial(shorten_cards, services),
            partial(rewind_schedules, services),
        ]

        app = bolt_app(api, me, Intake(services, canceller, me, set(routes.buttons)), environment)
        port = await enter(listening(app, health, environment))
        levels = Levels(metrics, services, health, routes.long_running, pacer.left)
        metrics_port = await enter(levels.served(environment))
        for chore in routes.chores:
            await enter(in_background(supervisor.run(chore)))
        stack.push_async_callback(queue.close, drain_seconds)
        await queue.resume()
        await enter(in_background(supervisor.run(queue.clock.watch)))

        await enter(taking_deliveries(app, api, health, environment))
        log.info("ready", workspace=me.url, port=port, metrics_port=metrics_port)
        yield Bot(services, queue, port, metrics_port)


def _queue(store: Store, clock: Callable[[], float], supervisor: Supervisor) -> BaseQueue:
    if not store.db.is_shared:
        return LocalQueue(store.journal, clock)
    try:
        from grokdesk.runtime.replicas.queue import SharedQueue
    except ImportError as error:
        raise SetupError(needs_extra("The queue on PostgreSQL", "postgres")) from error
    return SharedQueue(store, clock, supervisor)


def _slack_session(environment: Environment, metrics: Metrics) -> aiohttp.ClientSession:
    is_scraped = environment.grokdesk_metrics_port is not None
    return open_session([metrics.slack_trace(environment.slack_api_url)] if is_scraped else [])


def _actions(manifest_file: ManifestFile) -> Catalog:
    loaded = load_actions(manifest_file.path.parent / "actions")
    for problem in loaded.problems:
        log.error("action not loaded", problem=problem)
    return Catalog(loaded.actions)


def _reveal(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
