"""Checks the Slack tokens and the xAI key, and the scopes and models that they grant."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

from pydantic import SecretStr

from grokdesk.config import Environment, Manifest
from grokdesk.config.environment import ROTATING_TOKEN_ERROR
from grokdesk.config.features import feature_requirements
from grokdesk.errors import ChatRefused, ChatUnavailable, ModelBusy, ModelError
from grokdesk.grok.client import list_models
from grokdesk.grok.own_server import served_models
from grokdesk.setup.findings import Finding
from grokdesk.slack.app_manifest import DIRECTORY_EVENTS
from grokdesk.slack.probe import installation, try_socket_mode

PREFIXES = {"SLACK_BOT_TOKEN": "xoxb-", "SLACK_APP_TOKEN": "xapp-", "XAI_API_KEY": "xai-"}
REINSTALL = "Paste the output of `grokdesk slack-manifest` into App Manifest, and reinstall."
VERSION = re.compile(r"\d+(\.\d+)?")


class CredentialCheck(NamedTuple):
    finding: Finding
    scopes: set[str] | None = None  # a bot token's
    models: dict[str, str] | None = None  # each name that a key may use, and the model behind it
    unreachable: bool = False  # the service could not be reached, so the value may be right


def variable_for(value: str) -> str | None:
    """The variable that a credential belongs in, judging by its prefix."""
    return next((name for name, prefix in PREFIXES.items() if value.startswith(prefix)), None)


async def check_credential(
    name: str, value: str, environment: Environment, api: str = ""
) -> CredentialCheck:
    """Check a credential's format, and only then try it. `api` is `model.api`, if known."""
    where = f"To fix this, {environment.where_to_get(name)}."
    if value.startswith(("xoxe.", "xoxe-")):
        return CredentialCheck(Finding("FAIL", name, ROTATING_TOKEN_ERROR))
    if fault := _format_error(name, value):
        return CredentialCheck(Finding("FAIL", name, f"{fault} {where}"))
    try:
        if name == "XAI_API_KEY":
            return await _check_api_key(value, environment, api)
        return await _check_with_slack(name, value, environment)
    except ChatRefused as error:
        return CredentialCheck(Finding("FAIL", name, f"Slack refuses it ({error}). {where}"))
    except ChatUnavailable as error:
        text = f"Cannot reach Slack ({error}). Check the network and SLACK_API_URL."
        return CredentialCheck(Finding("FAIL", name, text), unreachable=True)
    except ModelError as error:
        return CredentialCheck(
            Finding("FAIL", name, str(error)), unreachable=isinstance(error, ModelBusy)
        )


def _format_error(name: str, value: str) -> str | None:
    if not value:
        return "It is not set."
    if (owner := variable_for(value)) and owner != name:
        return f"This value is swapped: one that starts with {PREFIXES[owner]} goes in {owner}."
    if value.startswith("xoxp-"):
        return "This is a user token (xoxp-), which acts as a person."
    if name in PREFIXES and not re.fullmatch(r"[!#-&(-_a-~]+", value):  # ASCII, less quotes
        return "It has a space, a quote or another stray character in it."
    if name in PREFIXES and name.startswith("SLACK_") and not owner:
        return f"It should start with {PREFIXES[name]}."
    return None


async def _check_with_slack(name: str, value: str, environment: Environment) -> CredentialCheck:
    match name:
        case "SLACK_BOT_TOKEN":
            workspace, scopes = await installation(value, environment.slack_api_url)
            return CredentialCheck(Finding("ok", name, f"installed in {workspace}"), scopes)
        case "SLACK_APP_TOKEN":
            await try_socket_mode(value, environment.slack_api_url)
            return CredentialCheck(Finding("ok", name, "Slack offers a Socket Mode connection"))
    return CredentialCheck(Finding("ok", name, "set; only a request from Slack can prove it"))


async def _check_api_key(key: str, environment: Environment, api: str) -> CredentialCheck:
    name = "XAI_API_KEY"
    environment = environment.model_copy(update={"xai_api_key": SecretStr(key)})
    if environment.key_is_xais and not (environment.has_own_server and api == "chat_completions"):
        models = await list_models(key, environment.xai_api_host, environment.xai_api_insecure)
        return CredentialCheck(
            Finding("ok", name, "xAI accepts it"),
            models={alias: model.name for alias, model in models.items()},
        )
    if (served := await served_models(key, environment.xai_base_url)) is None:
        text = "The server at XAI_BASE_URL lists no models. Try `grokdesk doctor --live`."
        return CredentialCheck(Finding("warn", name, text))
    finding = Finding("ok", name, "the server at XAI_BASE_URL accepts it")
    return CredentialCheck(finding, models={model: model for model in served})


def check_scopes(needed: list[str], granted: set[str]) -> Finding:
    if missing := sorted(set(needed) - granted):
        if missing == ["reactions:write"]:
            lack = "Without the optional reactions:write, a waiting question gets no reaction."
            return Finding("warn", "scopes", f"{lack} {REINSTALL}")
        return Finding("FAIL", "scopes", f"The app lacks {', '.join(missing)}. {REINSTALL}")
    return Finding("ok", "scopes", f"all {len(needed)} are granted")


def check_events(manifest: Manifest, granted: set[str]) -> Iterator[Finding]:
    """Name the events that features need, and that an app made by version 0.1.0 is not sent."""
    # Slack shows a token no list of events, but those were added together with this scope.
    if "reactions:write" in granted:
        return
    needed = [event for each in feature_requirements(manifest) for event in each.events]
    if missing := [event for event in dict.fromkeys(needed) if event in DIRECTORY_EVENTS]:
        text = f"The app seems to be from version 0.1.0, which lacks {', '.join(missing)}."
        yield Finding("warn", "events", f"{text} {REINSTALL}")


def check_models(manifest: Manifest, offered: dict[str, str], *, at_xai: bool) -> Iterator[Finding]:
    names = {"model.name": manifest.model.name}
    if at_xai:
        for each in feature_requirements(manifest):
            names |= each.xai_models
    for channel, own in manifest.channels.items():
        if own.model:
            names[f"channels.{channel}.model"] = own.model
    for key, name in names.items():
        near = get_close_matches(name.lower(), offered) or sorted(offered)[:5]
        fix = f"Try {' or '.join(near)}." if near else "Allow the key a model."
        if name in offered and _version(name) not in (None, _version(offered[name])):
            text = f"{name} is retired or renamed: {offered[name]} answers instead. Name that one."
            yield Finding("warn", key, text)
        elif name in offered:
            yield Finding("ok", key, f"{name} is available")
        elif at_xai:
            text = f"xAI does not list {name}: it is misspelt, retired or closed to this key."
            yield Finding("FAIL", key, f"{text} {fix}")
        else:  # some servers answer to any name
            yield Finding("warn", key, f"The server at XAI_BASE_URL does not list {name}. {fix}")


def _version(model: str) -> str | None:
    return found[0] if (found := VERSION.search(model)) else None
