"""Builds an action's description and argument model from its signature and docstring."""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import cache
from types import MethodType
from typing import Annotated, Any, NoReturn, get_args, get_origin, get_type_hints

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic.fields import FieldInfo

from grokdesk.declare.context import Context
from grokdesk.declare.schema import schema_of
from grokdesk.errors import SetupError
from grokdesk.records import Channel

VALID_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
RESERVED_BY_XAI = frozenset(
    {
        "browse_page",
        "code_execution",
        "collections_search",
        "open_page",
        "open_page_with_find",
        "tool_search",
        "view_image",
        "view_x_video",
        "web_search",
        "web_search_with_snippets",
        "x_keyword_search",
        "x_search",
        "x_semantic_search",
        "x_thread_fetch",
        "x_user_search",
    }
)
HOW_TO_NAME_A_CHANNEL = "A Slack channel: its #name, id or link."


class _ResolvedByCore:
    # Top-level destinations become strings before pydantic sees them. Any other would let the
    # model make up a Channel that nobody has checked.
    def __get_pydantic_core_schema__(self, *_: object) -> NoReturn:
        raise TypeError("a Destination must be a parameter of its own, not inside another type")


Destination = Annotated[Channel, _ResolvedByCore()]
"""A channel that the model names, and that the bot resolves and checks before the action runs."""

_AS_MESSAGE = object()
Markdown = Annotated[str, _AS_MESSAGE]
"""Text that will be posted, which an approval card previews as it will look."""


class Signature:
    """An action's interface. A bad definition raises one SetupError with all of its faults."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name: str = getattr(function, "__name__", repr(function))
        if not inspect.isroutine(function):
            raise SetupError(f"{self.name} cannot be an action: it is not a function")
        docstring = docstring_parser.parse(inspect.getdoc(function) or "")
        self.description = (docstring.description or "").strip()
        self.contexts: list[str] = []
        self.destinations: list[str] = []
        self.markdown: list[str] = []

        faults = self._faults_of(function)
        described = {entry.arg_name: entry.description or "" for entry in docstring.params}
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            try:
                hint = _hint_of(parameter, function)
                if hint in (Context, Context | None):
                    self.contexts.append(name)
                else:
                    # Prefixed, so that a parameter may be called "schema", "json" or "copy".
                    fields[f"arg_{name}"] = self._field(parameter, hint, described.get(name, ""))
            except Exception as error:
                faults.append(f"parameter {name}: {_first_sentence(error)}")
        try:
            self.model = _model_of(fields)
            self.schema = schema_of(self.model)
        except Exception as error:
            faults += list(_field_faults(fields)) or [_first_sentence(error)]
        if faults:
            raise SetupError(f"{self.name} cannot be an action: {'; '.join(faults)}")
        self.titles = {
            str(each.alias): each.title for each in self.model.model_fields.values() if each.title
        }

    def _faults_of(self, function: Callable[..., Any]) -> list[str]:
        faults = []
        if not self.description:
            faults.append("it needs a docstring, which tells the model when to call it")
        if self.name in RESERVED_BY_XAI:
            faults.append("its name is reserved by xAI for a built-in tool")
        if not VALID_NAME.fullmatch(self.name):
            faults.append("its name must be up to 64 ASCII letters, digits and underscores")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            faults.append("it must return its result, not yield it")
        return faults

    def _field(self, parameter: inspect.Parameter, hint: Any, description: str) -> tuple[Any, Any]:
        bare = get_args(hint) if get_origin(hint) is Annotated else ()
        if hint in (Destination, Destination | None) or bare[:2] == get_args(Destination):
            self.destinations.append(parameter.name)
            description = f"{description} {HOW_TO_NAME_A_CHANNEL}".lstrip()
            hint = str | None if hint == Destination | None else str
            if titles := [each.title for each in bare if getattr(each, "title", None)]:
                hint = Annotated[hint, Field(title=titles[-1])]
        if hint == Markdown | None or _AS_MESSAGE in bare:
            self.markdown.append(parameter.name)
        if description:
            hint = Annotated[hint, Field(description=" ".join(description.split()))]
        return Annotated[hint, Field(alias=parameter.name)], _default_of(parameter, hint)


def signature_of(function: Callable[..., Any]) -> Signature:
    """A method's is the same for every instance, and slow to build, so it is built once."""
    if inspect.ismethod(function):
        return _method_signature(function.__func__)
    return Signature(function)


@cache
def _method_signature(function: Callable[..., Any]) -> Signature:
    return Signature(MethodType(function, object()))


def _field_faults(fields: dict[str, Any]) -> Iterator[str]:
    """Try each field alone, so that a fault is reported with its parameter's name."""
    for name, field in fields.items():
        try:
            schema_of(_model_of({name: field}))
        except Exception as error:
            yield f"parameter {name.removeprefix('arg_')}: {_first_sentence(error)}"


def _model_of(fields: dict[str, Any]) -> type[BaseModel]:
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)


def _hint_of(parameter: inspect.Parameter, function: Callable[..., Any]) -> Any:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(
            f"the model passes arguments by name, and this is {parameter.kind.description}"
        )
    if parameter.annotation is parameter.empty:
        raise TypeError("it needs a type")
    # One annotation at a time, so that one which cannot be resolved does not hide the rest.
    holder = type("Holder", (), {"__annotations__": {"hint": parameter.annotation}})
    names = inspect.unwrap(function).__globals__
    return get_type_hints(holder, names, include_extras=True)["hint"]


def _default_of(parameter: inspect.Parameter, hint: Any) -> Any:
    if parameter.default is parameter.empty:
        return ...
    if isinstance(parameter.default, FieldInfo):
        return parameter.default
    try:
        return TypeAdapter(hint).validate_python(parameter.default)
    except ValidationError:
        raise TypeError("its default does not fit its type") from None


def _first_sentence(error: Exception) -> str:
    # What follows in pydantic's messages is advice on settings that an action cannot reach.
    return re.split(r"\n|\. ", str(error))[0]
