"""Checks on the tokens and the key, and on what each of them is allowed."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

from grokdesk.config import Environment, Manifest
from grokdesk.config.environment import WHERE_TO_GET
from grokdesk.errors import ChatRefused, ChatUnavailable, ModelBusy, ModelError
from grokdesk.grok.probe import RETIRED_PREFIXES, usable_models
from grokdesk.setup.findings import Finding
from grokdesk.slack.probe import installation, try_socket_mode

PREFIXES = {"SLACK_BOT_TOKEN": "xoxb-", "SLACK_APP_TOKEN": "xapp-", "XAI_API_KEY": "xai-"}


class Checked(NamedTuple):
    finding: Finding
    grants: set[str] | None = None  # a bot token's scopes, or a key's models
    unreachable: bool = False  # so the value itself may be right


def owner_of(value: str) -> str | None:
    """The variable in which a value belongs, going by how it starts."""
    return next((name for name, prefix in PREFIXES.items() if value.startswith(prefix)), None)


async def check_credential(name: str, value: str, environment: Environment) -> Checked:
    """A value that belongs elsewhere is sent nowhere."""
    where = f"To fix this, {WHERE_TO_GET[name]}."
    if fault := _fault_in(name, value):
        return Checked(Finding("FAIL", name, f"{fault} {where}"))
    try:
        return await _ask_about(name, value, environment)
    except ChatRefused as error:
        return Checked(Finding("FAIL", name, f"Slack refuses it ({error}). {where}"))
    except ChatUnavailable as error:
        text = f"Cannot reach Slack ({error}). Check the network and SLACK_API_URL."
        return Checked(Finding("FAIL", name, text), unreachable=True)
    except ModelError as error:
        return Checked(Finding("FAIL", name, str(error)), unreachable=isinstance(error, ModelBusy))


def _fault_in(name: str, value: str) -> str | None:
    if not value:
        return "It is not set."
    if (owner := owner_of(value)) and owner != name:
        return f"This value is swapped: one that starts with {PREFIXES[owner]} goes in {owner}."
    if value.startswith("xoxp-"):
        return "This is a user token (xoxp-), which acts as a person."
    if name in PREFIXES and not re.fullmatch(r"[\w.=+/-]+", value, re.ASCII):
        return "It has a space, a quote or another stray character in it."
    if name in PREFIXES and name.startswith("SLACK_") and not owner:
        return f"It should start with {PREFIXES[name]}."
    return None


async def _ask_about(name: str, value: str, environment: Environment) -> Checked:
    match name:
        case "SLACK_BOT_TOKEN":
            workspace, scopes = await installation(value, environment.slack_api_url)
            return Checked(Finding("ok", name, f"installed in {workspace}"), scopes)
        case "SLACK_APP_TOKEN":
            await try_socket_mode(value, environment.slack_api_url)
            return Checked(Finding("ok", name, "Slack offers a Socket Mode connection"))
        case "XAI_API_KEY":
            host, insecure = environment.xai_api_host, environment.xai_api_insecure
            models = await usable_models(value, host, insecure)
            return Checked(Finding("ok", name, "xAI accepts it"), models)
    return Checked(Finding("ok", name, "set; only a request from Slack can prove it"))


def check_scopes(needed: list[str], granted: set[str]) -> Finding:
    if missing := sorted(set(needed) - granted):
        fix = "Paste the output of `grokdesk slack-manifest` into App Manifest, and reinstall."
        return Finding("FAIL", "scopes", f"The app lacks {', '.join(missing)}. {fix}")
    return Finding("ok", "scopes", f"all {len(needed)} are granted")


def check_models(manifest: Manifest, offered: set[str]) -> Iterator[Finding]:
    names = {"model.name": manifest.model.name, "batch.model": manifest.batch.model}
    for channel, own in manifest.channels.items():
        if own.model:
            names[f"channels.{channel}.model"] = own.model
    for key, name in names.items():
        near = get_close_matches(name.lower(), offered) or sorted(offered)
        fix = f"Try {' or '.join(near)}." if near else "Allow it at https://console.x.ai."
        if name.startswith(RETIRED_PREFIXES):
            yield Finding("FAIL", key, f"{name} is retired, so another model would answer. {fix}")
        elif name in offered:
            yield Finding("ok", key, f"{name} is available")
        else:
            yield Finding("FAIL", key, f"xAI does not offer {name} to this key. {fix}")
