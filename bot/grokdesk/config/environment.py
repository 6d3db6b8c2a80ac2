"""Credentials and addresses from the environment and .env, and redaction of their secrets."""

import html
import json
import os
import re
from collections.abc import Iterable, Mapping
from ipaddress import ip_address
from os import fsencode
from pathlib import Path
from typing import Self
from urllib.parse import quote, quote_plus, unquote, urlsplit

from dotenv.parser import parse_stream
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator

from grokdesk.errors import SetupError

DOTENV = Path(".env")
VARIABLE_NAME = re.compile(r"[\w.-]+", re.ASCII)
ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r"})
CURLY_QUOTES = ("\u201c", "\u201d", "\u201e", "\u2018", "\u2019")  # they would be part of the value
XAI_DOMAINS = (".x.ai", ".grok.com")
ROTATING_TOKEN_ERROR = (
    "It is a rotating token (xoxe), which expires in 12 hours, and the bot does not renew it. "
    "Create the app again without token rotation."
)
MIN_KEY_LENGTH = 32
MIN_KEY_VARIETY = 8  # different characters

WHERE_TO_GET = {
    "SLACK_BOT_TOKEN": (
        "install the app, and copy the xoxb- token from its OAuth & Permissions page at "
        "https://api.slack.com/apps"
    ),
    "SLACK_APP_TOKEN": (
        "in the app's Basic Information > App-Level Tokens, generate an xapp- token with "
        "connections:write (or, for HTTP, set SLACK_SIGNING_SECRET and PORT instead)"
    ),
    "SLACK_SIGNING_SECRET": "copy it from the app's Basic Information > App Credentials",
    "PORT": "choose the port on which to take Slack's HTTP requests, such as 3000",
    "XAI_API_KEY": "create a key at https://console.x.ai",
}


class Environment(BaseModel):
    """Each field but `variables` is the variable of that name in upper case."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    slack_bot_token: SecretStr | None = None
    slack_app_token: SecretStr | None = None
    slack_signing_secret: SecretStr | None = None
    slack_api_url: str = "https://slack.com/api/"
    port: int | None = Field(default=None, ge=0, le=65535)
    xai_api_key: SecretStr | None = None
    xai_api_host: str = "api.x.ai"
    xai_api_insecure: bool = False
    xai_base_url: str = "https://api.x.ai/v1"
    grokdesk_manifest: Path = Path("manifest.json")
    grokdesk_database: str = Field(default="grokdesk.db", repr=False)  # a URL may hold a password
    grokdesk_metrics_port: int | None = Field(default=None, ge=0, le=65535)
    grokdesk_metrics_host: str = "127.0.0.1"
    grokdesk_public_url: str | None = None  # with no slash at its end
    grokdesk_secret_key: SecretStr | None = None
    variables: Mapping[str, str] = Field(default_factory=dict, repr=False, exclude=True)

    @field_validator("grokdesk_public_url")
    @classmethod
    def _without_last_slash(cls, url: str | None) -> str | None:
        return url and url.rstrip("/")

    @classmethod
    def load(cls, folder: Path = Path()) -> Self:
        """Read the folder's .env and the process environment, which takes precedence."""
        return cls.of(read_dotenv(folder / DOTENV) | _non_empty(os.environ))

    @classmethod
    def of(cls, mapping: Mapping[str, str]) -> Self:
        """Read only these variables."""
        variables = _non_empty(mapping)
        fields = {
            name: variables[name.upper()].strip()
            for name in cls.model_fields
            if name.upper() in variables
        }
        try:
            environment = cls.model_validate({**fields, "variables": variables})
        except ValidationError as error:
            faults = (f"{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
            raise SetupError("\n".join(faults)) from None
        if environment.xai_api_insecure and not _is_loopback(environment.xai_api_host):
            raise SetupError(
                "XAI_API_INSECURE sends the API key unencrypted, so XAI_API_HOST must be a "
                "loopback address, such as 127.0.0.1:50051. Unset one or change the other."
            )
        if not _is_https_or_loopback(environment.xai_base_url):
            raise SetupError(
                "XAI_BASE_URL is sent the API key, so it must be an https:// URL, or an http:// "
                "one with a loopback address, such as http://127.0.0.1:8000/v1."
            )
        _check_public_url(environment.grokdesk_public_url)
        _check_keys(environment.secret_keys)
        return environment

    @property
    def secret_keys(self) -> list[str]:
        """The keys in GROKDESK_SECRET_KEY. The first is the one in use."""
        key = self.grokdesk_secret_key
        return _split_keys(key.get_secret_value()) if key else []

    @property
    def over_http(self) -> bool:
        return bool(self.slack_signing_secret and not self.slack_app_token)

    @property
    def has_own_server(self) -> bool:
        """Whether XAI_BASE_URL names a server that is not xAI's."""
        return not (urlsplit(self.xai_base_url).hostname or "").endswith(XAI_DOMAINS)

    @property
    def key_is_xais(self) -> bool:
        """Whether XAI_API_KEY may go to XAI_API_HOST. If not, it is for XAI_BASE_URL alone."""
        if not self.has_own_server:
            return True
        # Behind a proxy for Chat Completions, an operator can still name a host for xAI's own key.
        key = self.xai_api_key.get_secret_value() if self.xai_api_key else ""
        return "XAI_API_HOST" in self.variables and key.startswith("xai-")

    def where_to_get(self, name: str) -> str:
        if name == "XAI_API_KEY" and self.has_own_server and "XAI_API_HOST" not in self.variables:
            return "use the key of the server at XAI_BASE_URL, or any word if it needs none"
        return WHERE_TO_GET[name]

    def require_to_run(self) -> None:
        """Raise SetupError, listing each missing variable and where to get it."""
        needed = ["SLACK_BOT_TOKEN", "PORT" if self.over_http else "SLACK_APP_TOKEN", "XAI_API_KEY"]
        missing = [name for name in needed if getattr(self, name.lower()) is None]
        if missing:
            lines = "".join(f"\n  {name}: {self.where_to_get(name)}" for name in missing)
            raise SetupError(
                f"Run `grokdesk init`, or set these in the environment or .env:{lines}"
            )
        if self.slack_bot_token and self.slack_bot_token.get_secret_value().startswith("xoxe"):
            raise SetupError(f"SLACK_BOT_TOKEN: {ROTATING_TOKEN_ERROR}")


def read_dotenv(path: Path) -> dict[str, str]:
    """Read a .env file's non-empty variables. Raises SetupError for a malformed line."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            bindings = list(parse_stream(file))
    except (FileNotFoundError, IsADirectoryError):  # a folder of that name is a virtualenv
        return {}
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None
    for name, value, (text, line), failed in bindings:
        line += text.removesuffix(text.lstrip()).count("\n")  # the blank lines before it
        if name and text.partition("=")[2].lstrip().startswith(CURLY_QUOTES):
            raise SetupError(f'{path}, line {line}: use straight quotes ("), not curly ones.')
        if failed or (name and (value is None or not VARIABLE_NAME.fullmatch(name))):
            raise SetupError(
                f"{path}, line {line}: write it as NAME=value, close any quotes, and save as UTF-8."
            )
    return {name: value for name, value, *_ in bindings if name and value and value.strip()}


def dotenv_line(name: str, value: str) -> str:
    """Format a .env line, quoted so that it parses back to exactly this value."""
    if re.fullmatch(r"[\w.:/-]+", value):
        return f"{name}={value}\n"  # `docker run --env-file` would keep quotes
    return f'{name}="{value.translate(ESCAPES)}"\n'


def _non_empty(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if value.strip()}


def _split_keys(value: str) -> list[str]:
    return [key.strip() for key in value.split(",") if key.strip()] or [value]


def _check_keys(keys: list[str]) -> None:
    for number, key in enumerate(keys, 1):
        which = f"key {number} (commas separate keys)" if len(keys) > 1 else "it"
        if len(key) < MIN_KEY_LENGTH or len(set(key)) < MIN_KEY_VARIETY:
            raise SetupError(
                f"GROKDESK_SECRET_KEY: {which} is too easy to guess. A key is {MIN_KEY_LENGTH} or "
                "more random characters, such as `openssl rand -hex 32` prints."
            )


def _check_public_url(url: str | None) -> None:
    if url is not None and (not _is_https_or_loopback(url) or re.search(r"[?#@{}\s]", url)):
        raise SetupError(
            "GROKDESK_PUBLIC_URL is sent sign-in codes, so it must be a plain https:// address, "
            "such as https://grok.example.com, or an http:// one on this machine, such as "
            "http://localhost:3000."
        )


def _is_https_or_loopback(url: str) -> bool:
    try:
        urlsplit(url)
    except ValueError:
        return False
    scheme, _, rest = url.lower().partition("://")
    host = rest.partition("/")[0]
    return bool(host) and (scheme == "https" or (scheme == "http" and _is_loopback(host)))


def _is_loopback(address: str) -> bool:
    # gRPC reads these as a URI or a list of hosts, where urlsplit would see a single host.
    if set(address) & set("/@,?#"):
        return False
    try:
        host = urlsplit(f"//{address}").hostname or ""
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


MASK = "[redacted]"
SECRET_NAME = re.compile(r"((^|_|API)KEY|TOKEN|SECRET|PASSWORD)S?(_|$)", re.IGNORECASE)
URL_PASSWORD = re.compile(r"://[^/:\s]*:([^/\s]+)@|[?&]password=([^&\s]+)")

# Masking a shorter value would spoil ordinary words and numbers, and so give the value away.
MIN_GUESSED_LENGTH = 8
MIN_DECLARED_LENGTH = 4
# A shorter one can also be part of a file's structure, such as an offset or a name in a PDF.
MIN_LENGTH_IN_BINARY = 12


class Secrets:
    """Redacts the secrets in environment variables from text. Secrets are only ever added."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._masks: dict[str, str] = {}
        keys = _split_keys(variables.get("GROKDESK_SECRET_KEY", ""))
        self.add(key for key in keys if len(key) >= MIN_KEY_LENGTH)
        for name, value in variables.items():
            if SECRET_NAME.search(name) and len(value.strip()) >= MIN_GUESSED_LENGTH:
                self.add([value])
            for match in URL_PASSWORD.finditer(value):
                password = match[1] or match[2]
                if len(password) >= MIN_GUESSED_LENGTH:
                    self.add([password, unquote(password)])
                else:
                    self._add_masks({match[0]: match[0].replace(password, MASK)})

    def add(self, values: Iterable[str]) -> None:
        """Treat these values as secret, whatever their variables are called."""
        for value in map(str.strip, values):
            if len(value) >= MIN_DECLARED_LENGTH:
                self._add_masks(dict.fromkeys(_spellings(value), MASK))

    def redact(self, text: str) -> str:
        for spelling, mask in self._masks.items():
            text = text.replace(spelling, mask)
        return text

    def redact_file(self, content: bytes) -> bytes:
        if not any(each.encode(errors="surrogateescape") in content for each in self._masks):
            return content  # with no copy of what may be many megabytes
        try:
            return self.redact(content.decode()).encode()
        except UnicodeDecodeError:
            for spelling, mask in self._masks.items():
                if len(spelling) >= MIN_LENGTH_IN_BINARY:
                    content = content.replace(fsencode(spelling), fsencode(mask))
            return content

    def _add_masks(self, masks: dict[str, str]) -> None:
        # Longest first, so that a secret which contains another is masked in full.
        known = self._masks | masks
        self._masks = {text: known[text] for text in sorted(known, key=len, reverse=True)}


def _spellings(value: str) -> set[str]:
    encoded = value.encode(errors="surrogateescape")
    return {
        value,
        repr(value)[1:-1],
        html.escape(value),
        html.escape(value, quote=False),  # as Slack sends it
        json.dumps(value)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
        quote(encoded),
        quote(encoded, safe=""),
        quote_plus(encoded),
    }
