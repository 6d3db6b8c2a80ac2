"""The @action decorator, the base class of actions, and the catalog that holds them all."""

import asyncio
import contextvars
import copy
import inspect
import json
import threading
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial, update_wrapper
from types import MappingProxyType
from typing import Any, TypedDict, Unpack, overload

from pydantic import BaseModel
from pydantic_core import to_json

from grokdesk.declare.arguments import as_json, parse
from grokdesk.declare.context import Context, Offer, parse_options
from grokdesk.declare.signature import signature_of
from grokdesk.records import Call, Channel, Function, Json

Trait = bool | Callable[[Json], bool]  # for every call, or by a call's checked arguments
Describe = Callable[[Offer], Awaitable[str | None]]
Check = Callable[[Context, Json], Awaitable[None] | None]
Card = Callable[[Context, Json], Awaitable[str] | str]


@dataclass(frozen=True)
class Prepared:
    """Extra lines for an approval card, by label.

    A line with an argument's name replaces that argument's text. None leaves it out, for an
    argument that the card already says in other words.
    """

    lines: Json = field(default_factory=dict)
    needs_admin: bool = False
    sentence: str = ""  # in place of the one from `card` or the docstring
    thread_only: tuple[str, ...] = ()  # the lines that quote the thread, and are not the call


class Action(ABC):
    """Something that the model may call. `action` explains the traits."""

    function: Function
    read_only = False
    private = False
    may_be_private = False  # it marks the thread itself, by what it has read
    outbound = False
    idempotent = False
    erasable = False
    always_asks = False  # needs approval, whatever the manifest says
    attended_only = False  # not offered in runs with no person present
    origin_only = False  # offered only in turns whose origin lists it, with no rule
    needs_no_rule = False  # open to members with no rule, as it checks what it gives them
    tool: str = ""  # for a built-in that requests a server tool: that tool, whose rule applies
    server: str = ""  # the label of its MCP server. Of many such tools, the model finds its own
    personal = False  # it uses the account that the requester has at that server
    server_purpose: str = ""  # what that server is for, in a few words
    destinations: tuple[str, ...] = ()  # the parameters that name a channel to post to
    options: type[BaseModel] | None = None
    describe: Describe | None = None
    check: Check | None = None
    card: Card | None = None
    takes_playbook = False  # its argument `playbook` is offered only while there is one to name
    titles: Mapping[str, str] = MappingProxyType({})  # labels that replace the derived ones
    markdown: tuple[str, ...] = ()  # the parameters that a card previews as a message
    version: str = ""  # of its declaration. If it changes, earlier approvals are void

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def description(self) -> str:
        return self.function.description

    def given(self, arguments: Json) -> "Action":
        """This action with its argument-dependent traits worked out for one call."""
        return self

    def parse_options(self, written: Json) -> Any:
        return parse_options(self.options, written)

    @abstractmethod
    def validate(self, arguments: str) -> Json:
        """Validate the model's arguments and fill in defaults. Raises ActionError."""

    def preview(self, arguments: Json) -> Json:
        """Extra lines for the card, by label, which follow from the arguments and `version`."""
        return {}

    def to_form(self, arguments: Json) -> tuple[Json, Json]:
        """The schema and the values of the form that edits a call."""
        return self.function.parameters, arguments

    def from_form(self, values: Json, arguments: Json) -> Json:
        """The call's `arguments` once its form has been submitted with `values`."""
        return values

    def target(self, arguments: Json) -> object:
        """Where a call goes, or None. A later turn's call to the same target replaces its card."""
        return [arguments.get(name) for name in self.destinations] or None

    async def discard(self, call: Call) -> None:  # noqa: B027
        """Let go of what `prepare` made for a card that was edited or replaced."""

    async def prepare(self, call: Call, arguments: Json) -> Prepared:
        """Do slow work for the card. Runs again after an edit, or a crash before it is posted."""
        return Prepared()

    @abstractmethod
    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        """Do the work with checked arguments, and return its result as text."""


class PythonAction(Action):
    """An action made of a function. Calling it directly calls the function."""

    def __init__(
        self,
        body: Callable[..., Any],
        *,
        read_only: bool = False,
        private: bool | None = None,
        outbound: Trait = False,
        idempotent: Trait = False,
        erasable: Trait = False,
        options: type[BaseModel] | None = None,
        describe: Describe | None = None,
        check: Check | None = None,
        card: Card | None = None,
    ) -> None:
        self._signature = signature = signature_of(body)
        self._body = body
        update_wrapper(self, body, updated=())
        self.destinations = tuple(signature.destinations)
        self.function = Function(signature.name, signature.description, signature.schema)
        self.read_only = read_only
        self.private = read_only if private is None else private
        # Until the arguments are known, a trait that depends on them takes its safer value.
        self.outbound = bool(outbound)
        self.idempotent = idempotent is True
        self.erasable = erasable is True
        self.options = options
        self.describe = describe
        self.check = check
        self.card = card
        self.titles = signature.titles
        self.markdown = tuple(signature.markdown)
        self._traits = {"outbound": outbound, "idempotent": idempotent, "erasable": erasable}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._body(*args, **kwargs)

    def given(self, arguments: Json) -> Action:
        narrowed = copy.copy(self)
        for name, trait in self._traits.items():
            if callable(trait):
                setattr(narrowed, name, bool(trait(arguments)))
        return narrowed

    def validate(self, arguments: str) -> Json:
        return as_json(parse(self._signature.model, arguments))

    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        parsed = parse(self._signature.model, json.dumps(arguments))
        values = {name.removeprefix("arg_"): value for name, value in parsed}
        values |= {
            name: destinations[name] for name in self.destinations if values[name] is not None
        }
        values |= dict.fromkeys(self._signature.contexts, ctx)
        result = await invoke(self.name, partial(self._body, **values))
        if isinstance(result, str):
            return result
        return to_json(result, fallback=str, bytes_mode="base64", inf_nan_mode="strings").decode()


class Traits(TypedDict, total=False):
    """The keywords of `action`, which explains them."""

    read_only: bool
    private: bool | None
    outbound: Trait
    idempotent: Trait
    erasable: Trait
    options: type[BaseModel] | None
    describe: Describe | None
    check: Check | None
    card: Card | None


@overload
def action(body: Callable[..., Any], /) -> PythonAction: ...


@overload
def action(**traits: Unpack[Traits]) -> Callable[[Callable[..., Any]], PythonAction]: ...


def action(
    body: Callable[..., Any] | None = None, /, **traits: Unpack[Traits]
) -> PythonAction | Callable[[Callable[..., Any]], PythonAction]:
    """Offer a typed function to the model. Its signature and docstring are its schema.

    Args:
        read_only: It changes nothing, so by default it needs no approval.
        private: Its result must not leave the workspace. The default is `read_only`.
        outbound: It sends its arguments outside, so it needs approval after private data.
        idempotent: Running it again with the same `ctx.idempotency_key` cannot repeat its effect.
        erasable: Forgetting erases all that it makes, so the audit log need not keep its arguments.
            These three can each be a function of the call's arguments, given as a dict.
        options: The model of its `options` in the manifest. `ctx.options` is then an instance.
        describe: Returns more description each time it is offered, or None to leave it out.
        check: Raises ActionError if a call cannot run. Asked before the card and before the call.
        card: Returns the sentence that opens its approval card.
            These two take `ctx` and the call's arguments as a dict, and may be plain or async.
    """
    declare = partial(PythonAction, **traits)
    return declare if body is None else declare(body)


async def invoke(name: str, call: Callable[[], Any]) -> Any:
    """Call an action's own code. A plain function gets a thread, since it may block."""
    try:
        result = call() if inspect.iscoroutinefunction(call) else await _in_thread(call)
        return await result if inspect.isawaitable(result) else result
    except SystemExit as error:
        raise RuntimeError(f"{name} tried to exit the process") from error


async def _in_thread(call: Callable[[], Any]) -> Any:
    """Unlike asyncio.to_thread, a call that hangs takes up no pool and does not delay exit."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(call())
        except StopIteration:
            # An asyncio future cannot carry this one, and would never finish.
            outcome.set_exception(RuntimeError("the action raised StopIteration"))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    return await asyncio.wrap_future(outcome)


class Catalog(Mapping[str, Action]):
    """Every action, by name. If two share a name, the one from the later source wins."""

    def __init__(self, from_files: Mapping[str, Action]) -> None:
        self._sources = {"files": list(from_files.values())}
        self._by_name = dict(from_files)
        self._expected: dict[str, asyncio.Event] = {}
        self.revision = 0  # for caches: it rises whenever the actions may have changed
        # A person's own tools, in a map for each server. What is worked out from a map is cached
        # by its identity, so one is never changed, and is given again while it still holds.
        self.personal: Callable[[str], Awaitable[ChainMap[str, Action]]] | None = None

    async def of(self, user: str) -> Mapping[str, Action]:
        """Every action, with those of the person's own accounts."""
        return (await self.personal(user)).new_child(self._by_name) if self.personal else self

    async def find(self, name: str, user: str) -> Action | None:
        return self.get(name) or (await self.of(user)).get(name)

    def supply(self, source: str, actions: Iterable[Action]) -> None:
        """Replace all the actions from one source."""
        self._sources[source] = list(actions)
        self._by_name = {each.name: each for group in self._sources.values() for each in group}
        self.revision += 1

    def expect(self, prefix: str, done: asyncio.Event) -> None:
        """Note that actions with this name prefix are still loading, until `done` is set."""
        self._expected[prefix] = done

    @property
    def loading(self) -> list[str]:
        """The name prefixes of the actions that are still loading."""
        return [prefix for prefix, done in self._expected.items() if not done.is_set()]

    async def wait_until_loaded(self, names: Collection[str], seconds: float | None = None) -> None:
        """Wait for any of these actions that are still loading."""
        if not self.loading:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for prefix, done in list(self._expected.items()):
                    missing = (name.startswith(prefix) and name not in self for name in names)
                    if not done.is_set() and any(missing):
                        await done.wait()

    def __getitem__(self, name: str) -> Action:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)
