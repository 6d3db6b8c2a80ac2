"""The manifest's `mcp_servers`, and the checks that HTTP actions share with it."""

import re
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from yarl import URL

from grokdesk.config import ActionRule, Manifest, Name, Rule, Section
from grokdesk.declare.signature import RESERVED_BY_XAI, VALID_NAME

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
    auth: Literal["shared", "user"] = "shared"
    """With `user`, each person signs in to `url`, and calls run with their own account."""
    client_id: Name | None = None
    """For `auth: user`: an OAuth client made at the vendor. Absent means the bot registers one."""
    client_secret: Name | None = Field(default=None, repr=False)
    """That client's secret, if it has one. Take it from the environment, as `${NAME}`."""
    issuer: Address | None = None
    """The authorisation server at which that client was made. Its secret goes nowhere else."""
    scopes: list[Name] | None = None
    """For `auth: user`: the OAuth scopes to ask for. Absent means those that the server names."""
    description: str = ""
    """For the model: what the server is for."""
    all_tools: bool | None = None
    """Whether its tools are on without a rule under `actions`. Absent means so for `auth: user`."""
    users: list[Name] | None = None
    """Who may use its tools. Absent means every member."""
    channels: list[Name] | None = None
    """Where its tools may be used. Absent means anywhere."""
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

    @model_validator(mode="after")
    def _has_one_credential(self) -> Self:
        if self.auth != "user":
            if self.client_id or self.client_secret or self.issuer or self.scopes:
                raise ValueError('issuer, scopes and the client keys go with "auth": "user"')
        elif self.command:
            raise ValueError('"auth": "user" goes with url, not command')
        elif "authorization" in map(str.lower, self.headers):
            raise ValueError('"auth": "user" sends each person\'s token: remove Authorization')
        elif self.client_secret and not self.client_id:
            raise ValueError("client_secret needs client_id")
        elif not all(map(_is_safe_for_tokens, filter(None, [self.url, self.issuer]))):
            raise ValueError('"auth": "user" needs https, except on this computer')
        return self

    @cached_property
    def rule(self) -> ActionRule:
        """The rule for each of its tools that has none under `actions`."""
        is_on = self.auth == "user" if self.all_tools is None else self.all_tools
        return ActionRule(enabled=is_on, users=self.users, channels=self.channels)

    def rule_with(self, own: ActionRule | None) -> ActionRule:
        """A tool's rule. Its own keeps the server's `users` and `channels` unless it sets them."""
        if own is None:
            return self.rule
        kept = {key: getattr(self, key) for key in {"users", "channels"} - own.model_fields_set}
        return own.model_copy(update=kept)


def _is_safe_for_tokens(url: str) -> bool:
    if "${" in url or url.startswith("https://"):
        return True
    host = URL(url).host or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class McpSettings(Manifest):
    """Added to the manifest by the connectors feature. Read it with `mcp_servers`."""

    listed_after = "actions"

    mcp_servers: dict[Label, McpServer] = Field(default_factory=dict)
    """MCP servers that the bot connects to, by label. Their tools become actions."""

    def rule_for_tool(self, name: str, server: str) -> ActionRule | None:
        settings = self.mcp_servers.get(server)
        return settings.rule_with(self.actions.get(name)) if settings and settings.enabled else None

    def rule_of(self, source: str) -> Rule | None:
        # A past result has only its name. If two labels fit it, the one with a list decides.
        fitting = (s for label, s in self.mcp_servers.items() if source.startswith(f"{label}_"))
        server = min(fitting, key=lambda each: each.users is None, default=None)
        if server and (server.rule.enabled or source in self.actions):
            return server.rule_with(self.actions.get(source))
        return super().rule_of(source)

    def named_people(self) -> list[str]:
        own = (user for server in self.mcp_servers.values() for user in server.users or ())
        return [*super().named_people(), *own]


def mcp_servers(manifest: Manifest) -> dict[str, McpServer]:
    """Every declared server, enabled or not, by label."""
    return McpSettings.of(manifest).mcp_servers


def user_servers(manifest: Manifest) -> dict[str, McpServer]:
    """The enabled servers at which each person has their own account, by label."""
    servers = mcp_servers(manifest).items()
    return {label: each for label, each in servers if each.enabled and each.auth == "user"}
