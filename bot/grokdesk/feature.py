"""What a feature is: the parts that it adds to the bot when it starts."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from aiohttp import web

from grokdesk.agent.forms import FormHandler
from grokdesk.agent.pauses import PauseHook
from grokdesk.agent.workspace import ReportHook
from grokdesk.declare import Action
from grokdesk.ports import Briefing, Finder, Origin
from grokdesk.records import Click, Json, Request
from grokdesk.runtime.queue import Handler
from grokdesk.runtime.tasks import BackgroundTask
from grokdesk.services import Services
from grokdesk.slack.channel_events import ChannelListener
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.commands.stop import Stopper
from grokdesk.slack.files import Outliner
from grokdesk.slack.home import Panel
from grokdesk.slack.interceptors import Interceptor


@dataclass(kw_only=True)
class Parts:
    """What a running feature adds to the bot."""

    actions: Sequence[Action] = ()
    handlers: Mapping[type[Request], Handler[Any]] = field(default_factory=dict)
    buttons: Mapping[str, Handler[Click]] = field(default_factory=dict)  # by Button.action
    forms: Mapping[str, FormHandler] = field(default_factory=dict)  # for buttons that open one
    # Each makes, from a turn's key, a `context_actions` block to put under its finished answer.
    under_answers: Sequence[Callable[[str], Json]] = ()
    commands: Sequence[Subcommand] = ()
    panels: Sequence[Panel] = ()
    origins: Mapping[str, Origin] = field(default_factory=dict)
    briefings: Sequence[Briefing] = ()  # what the model is told before a question
    finders: Sequence[Finder] = ()  # more results for `search_knowledge`
    pauses: Sequence[PauseHook] = ()  # may hold a turn back after a round of calls
    interceptors: Sequence[Interceptor] = ()  # may take what a person typed, before it is stored
    stoppers: Sequence[Stopper] = ()  # for `/grok stop`
    outliners: Sequence[Outliner] = ()  # for attached files that the model need not read whole
    on_report: Sequence[ReportHook] = ()  # awaited when an action calls `save_report`
    on_channel_event: Sequence[ChannelListener] = ()  # awaited before Slack is acknowledged
    on_start: Sequence[Callable[[], Awaitable[None]]] = ()  # awaited before any request runs
    on_clock_change: Sequence[BackgroundTask] = ()  # after the clock was set back
    tasks: Sequence[BackgroundTask] = ()  # run for as long as the bot does, under supervision
    routes: Sequence[web.RouteDef] = ()  # served on the public port
    resources: Sequence[AbstractAsyncContextManager[object]] = ()  # open until the queue is drained


@dataclass(frozen=True, kw_only=True)
class Feature:
    """What a feature's `feature.py` exports as FEATURE.

    Its `tables.py`, `settings.py`, `doctor.py`, `after_forget.py` and `cli` are found by name, and
    apply with no bot running.
    """

    start: Callable[[Services], Parts]


def load_feature(folder: str) -> Feature:
    feature: Feature = import_module(f"grokdesk.features.{folder}.feature").FEATURE
    return feature
