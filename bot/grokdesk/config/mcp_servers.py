"""The manifest's `mcp_servers`: servers that the bot itself connects to."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from grokdesk.config.http_actions import Address, Headers
from grokdesk.config.rules import Name, Section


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
