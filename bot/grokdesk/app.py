"""Wiring: builds the bot from its environment, and takes it apart in the reverse order."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
import structlog
from pydantic import SecretStr

from grokdesk.config import Environment, ManifestFile
from grokdesk.core.desk import Desk
from grokdesk.core.halts import Halts
from grokdesk.core.queue import LocalQueue
from grokdesk.declare import Catalogue, load_actions
from grokdesk.features import install
from grokdesk.grok import Router, check_api
from grokdesk.ports import Model
from grokdesk.slack.api import SlackApi
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.identity import identify
from grokdesk.slack.intake import Intake
from grokdesk.slack.transport import bolt_app, listening
from grokdesk.store import open_store
from grokdesk.store.lock import sole_bot

DRAIN_SECONDS = 25.0
SLACK_TIMEOUT_SECONDS = 30

log = structlog.get_logger()


@dataclass(frozen=True)
class Bot:
    desk: Desk
    queue: LocalQueue
    port: int | None


@asynccontextmanager
async def running(
    environment: Environment,
    manifest_file: ManifestFile,
    drain_seconds: float = DRAIN_SECONDS,
    clock: Callable[[], float] = time.time,
    wrap_model: Callable[[Model], Model] = lambda model: model,
) -> AsyncIterator[Bot]:
    environment.require_to_run()
    check_api(manifest_file.current)
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        stack.enter_context(sole_bot(environment.grokdesk_database))
        store = await enter(open_store(environment.grokdesk_database))
        session = await enter(
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(SLACK_TIMEOUT_SECONDS))
        )
        api = SlackApi(_reveal(environment.slack_bot_token), environment.slack_api_url, session)
        me = await identify(api)
        directory = SlackDirectory(api, me, manifest_file)
        chat = SlackChat(api, me, directory, store, manifest_file)
        key = _reveal(environment.xai_api_key)
        model = await enter(Router(key, environment))
        asked = wrap_model(model)
        queue = LocalQueue(store.journal, clock)
        desk = Desk(manifest_file, _actions(manifest_file), store, asked, chat, directory, queue)

        halts = Halts(desk)
        routes = install(desk, chat, halts, model.batches)
        _warn_of_missing(desk.actions, manifest_file)
        queue.handlers |= routes.handlers | routes.buttons
        queue.lengthy = routes.lengthy
        for chore in routes.chores:
            await enter(_in_background(chore()))
        stack.push_async_callback(queue.close, drain_seconds)
        await queue.resume()

        app = bolt_app(api, me, Intake(desk, halts, me, set(routes.buttons)), environment)
        port = await enter(listening(app, api, environment))
        log.info("ready", workspace=me.url, port=port)
        yield Bot(desk, queue, port)


def _actions(manifest_file: ManifestFile) -> Catalogue:
    loaded = load_actions(manifest_file.path.parent / "actions")
    for problem in loaded.problems:
        log.error("action not loaded", problem=problem)
    return Catalogue(loaded.actions)


def _warn_of_missing(actions: Catalogue, manifest_file: ManifestFile) -> None:
    servers = tuple(f"{label}_" for label in manifest_file.current.mcp_servers)
    for name, rule in manifest_file.current.actions.items():
        if rule.enabled and not (name in actions or rule.http or name.startswith(servers)):
            log.warning("the manifest enables an action that does not exist", action=name)


def _reveal(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""


@asynccontextmanager
async def _in_background(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
