"""The manifest's keys for connectors: `actions.<name>.http` and `mcp_servers`."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from grokdesk.config import ActionEntry, Extra, Manifest, Requirements, Section
from grokdesk.mcp_client.parameters import (
    parameter_names,
    required_names,
    schema_for_model,
)
from grokdesk.mcp_client.settings import PLACEHOLDER, Address, Headers, McpSettings, name_fault
from grokdesk.records import Json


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
    servers = McpSettings.of(manifest).mcp_servers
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
