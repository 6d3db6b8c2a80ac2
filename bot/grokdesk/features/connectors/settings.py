"""The manifest's keys for connectors: `actions.<name>.http` and `mcp_servers`."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator
from yarl import URL

from grokdesk.config import ActionEntry, Extra, Manifest, Name, Requirements, Section
from grokdesk.declare.signature import RESERVED_BY_XAI, VALID_NAME
from grokdesk.features.connectors.parameters import (
    parameter_names,
    required_names,
    schema_for_model,
)
from grokdesk.records import Json

PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_][A-Za-z0-9_-]*)\}")
URL_PARTS = re.compile(
    r"(?P<origin>https?://[^/?#@{}\\\s]+)(?P<path>/[^?#]*)?(\?(?P<query>[^#]*))?"
)
HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")


def name_fault(name: str) -> str:
    """Why xAI would refuse a function of this name, if it would."""
    if name in RESERVED_BY_XAI:
        return "xAI reserves this name"
    return "" if VALID_NAME.fullmatch(name) else "a name is up to 64 letters, digits and _"


def _address(url: str) -> str:
    if "${" in url:  # a variable may be unset while its section is switched off
        return url
    if not (parts := URL_PARTS.fullmatch(url)):
        raise ValueError("it must be http(s)://host/path, with a fixed host, no user and no #")
    try:
        URL(parts["origin"])
    except ValueError:
        raise ValueError("its host or port is not valid") from None
    if PLACEHOLDER.search(parts["query"] or ""):
        raise ValueError("arguments for the query string go in `query`")
    if re.search(r"%(?![0-9A-Fa-f]{2})", url):
        raise ValueError("a % must be followed by two hexadecimal digits")
    return url


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
            raise ValueError(f"{name} must have a plain name, and one line of ASCII as its value")
        if PLACEHOLDER.search(value):
            raise ValueError(f"{name} cannot take an argument; for a variable, write ${{NAME}}")
    return headers


Address = Annotated[str, AfterValidator(_address)]
Headers = Annotated[dict[str, str], AfterValidator(_headers)]


class Http(Section):
    """An action that is one HTTP request. `{name}` stands for the argument of that name."""

    description: str = Field(pattern=r"\S")
    """For the model: when to call it, and what comes back."""
    parameters: Json = Field(default_factory=lambda: {"type": "object"})
    """The JSON Schema of its arguments."""
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    """The HTTP method."""
    url: Address
    """Where the request goes. Arguments may be in its path only."""
    query: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """The query string. An entry whose argument was not given is left out."""
    body: Json | list[Any] | None = None
    """The JSON body. A string that is only `{name}` becomes that argument, with its type."""
    headers: Headers = Field(default_factory=dict)
    """Fixed headers. Take secrets from the environment, as `${NAME}`."""
    keep: list[str] | None = Field(default=None, min_length=1)
    """The response's fields that the model sees, such as `items.id`. Absent means all."""
    read_only: bool = False
    """It changes nothing, so by default it needs no approval."""
    private: bool | None = None
    """Its result must not leave the workspace. Absent means so if it reads or has a credential."""
    outbound: bool = True
    """It sends its arguments outside, so it needs approval after private data."""

    @field_validator("parameters")
    @classmethod
    def _can_be_offered(cls, schema: Json) -> Json:
        schema_for_model(schema)
        return schema

    @property
    def defaults(self) -> Json:
        described = schema_for_model(self.parameters)["properties"].items()
        return {
            name: part["default"] for name, part in described if part.get("default") is not None
        }

    @model_validator(mode="after")
    def _uses_its_parameters(self) -> Self:
        schema = schema_for_model(self.parameters)
        certain = {*required_names(schema), *self.defaults}
        for key in ("url", "query", "body"):
            for text in _strings(getattr(self, key)):
                for name in PLACEHOLDER.findall(text):
                    if name not in parameter_names(schema):
                        raise ValueError(f"{key} uses {{{name}}}, which is not a parameter")
                    if name not in certain and not PLACEHOLDER.fullmatch(text):
                        raise ValueError(f"{key} needs {{{name}}}: require it, or give a default")
        if self.method == "GET" and self.body is not None:
            raise ValueError("a GET has no body; set the method")
        return self


def _label(label: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", label):
        raise ValueError("a label is a letter, then up to 31 letters, digits and _")
    return label


Label = Annotated[str, AfterValidator(_label)]


class McpServer(Section):
    """A server whose tools become actions, each called `<label>_<tool>`."""

    enabled: bool = True
    """Whether the bot connects to it."""
    command: Name | None = None
    """A program to run in the manifest's folder, and talk to over stdio. Not with `url`."""
    args: list[str] = Field(default_factory=list)
    """The program's arguments."""
    env: dict[str, str] = Field(default_factory=dict)
    """The program's environment, besides basics such as PATH and HOME."""
    url: Address | None = None
    """A Streamable HTTP endpoint. Not with `command`."""
    headers: Headers = Field(default_factory=dict)
    """Headers for `url`. Take secrets from the environment, as `${NAME}`."""
    read_only: list[Name] = Field(default_factory=list)
    """The tools that change nothing, by the server's names for them."""
    trust_read_only_hints: bool = False
    """Also believe the server when it says that a tool changes nothing."""
    private: bool = True
    """Its results must not leave the workspace."""
    outbound: bool = True
    """It may send arguments outside, so its tools need approval after private data."""

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either command or url")
        if (self.url and (self.args or self.env)) or (self.command and self.headers):
            raise ValueError("args and env go with command, and headers with url")
        return self


class HttpEntry(ActionEntry):
    http: Http | None = None
    """Declares the action as an HTTP request."""

    @model_validator(mode="after")
    def _rules_fit_its_parameters(self) -> Self:
        if self.http and self.approval_rules:
            for misfit in self.misfits(schema_for_model(self.http.parameters)):
                raise ValueError(misfit)
        return self


class ConnectorSettings(Manifest):
    listed_after = "actions"

    mcp_servers: dict[Label, McpServer] = Field(default_factory=dict)
    """MCP servers that the bot connects to, by label. Their tools become actions."""

    @model_validator(mode="after")
    def _http_actions_have_valid_names(self) -> Self:
        for name in http_actions(self):
            if fault := name_fault(name):
                raise ValueError(f"actions.{name}: {fault}")
        return self


def http_actions(manifest: Manifest) -> dict[str, Http]:
    """Every declared HTTP action, enabled or not, by name."""
    entries = manifest.actions.items()
    return {name: http for name, entry in entries if (http := HttpEntry.of(entry).http)}


def requirements(manifest: Manifest) -> Requirements:
    servers = ConnectorSettings.of(manifest).mcp_servers
    uses_mcp = any(server.enabled for server in servers.values())
    return Requirements(
        extras=[Extra("mcp", "mcp", "mcp_servers")] if uses_mcp else [],
        actions=list(http_actions(manifest)),
        action_prefixes=tuple(f"{label}_" for label in servers),
    )


def _strings(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, dict | list):
        for part in template.values() if isinstance(template, dict) else template:
            yield from _strings(part)
