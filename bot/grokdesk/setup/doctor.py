"""The checks of `grokdesk doctor`, in order. One that depends on a failed check is skipped."""

import asyncio
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from importlib.util import find_spec

from grokdesk.agent.options import missing_actions, option_faults
from grokdesk.config import Environment, Extra, Manifest, ManifestFile, Secrets
from grokdesk.config.environment import DOTENV, read_dotenv
from grokdesk.config.features import feature_requirements
from grokdesk.db.location import examine
from grokdesk.declare import Catalog, Loaded, load_actions
from grokdesk.discovery import feature_modules
from grokdesk.errors import SetupError
from grokdesk.extras import needs_extra
from grokdesk.setup.approvers import check_approvers
from grokdesk.setup.credentials import (
    CredentialCheck,
    check_credential,
    check_events,
    check_models,
    check_scopes,
)
from grokdesk.setup.findings import Finding, failures_or_ok, skipped
from grokdesk.setup.references import check_called, check_in_slack
from grokdesk.slack.app_manifest import app_manifest


async def run_checks() -> list[Finding]:
    """Check the bot of the current folder. No finding holds a secret."""
    try:
        environment = Environment.load()
    except SetupError as error:
        faults = [Finding("FAIL", "environment", line) for line in str(error).splitlines()]
        return [*faults, skipped("the rest", "a readable environment")]
    findings = list(check_names(read_dotenv(DOTENV), environment))
    secrets, manifest = Secrets(environment.variables), None
    try:
        file = ManifestFile.open(environment)
        secrets = file.secrets
        app_manifest(file.current)  # the only check of the `slack` section
    except SetupError as error:
        findings.append(Finding("FAIL", "manifest", str(error)))
    else:
        manifest = file.current
        source = file.path if file.path.exists() else f"there is no {file.path}; the default"
        findings.append(Finding("ok", "manifest", f"{source} is valid"))
    findings += _local_checks(environment, manifest)
    findings += await _network_checks(environment, manifest)
    for module in feature_modules("doctor") if manifest else ():
        findings += await module.check(environment, manifest)
    return [finding._replace(text=secrets.redact(finding.text)) for finding in findings]


def _local_checks(environment: Environment, manifest: Manifest | None) -> Iterator[Finding]:
    loaded = load_actions(environment.grokdesk_manifest.absolute().parent / "actions")
    yield from check_action_files(loaded)
    if manifest:
        yield from check_enabled_actions(manifest, loaded)
        yield from check_called(manifest, loaded)
        yield from check_extras(manifest)
        for each in feature_requirements(manifest):
            if each.port_needed_by and environment.port is None:
                fault = f"{each.port_needed_by} needs it. Set it to a free port, such as 3000."
                yield Finding("FAIL", "PORT", fault)
            for subject, check in each.checks.items():
                faults = check(environment.grokdesk_manifest.absolute())
                yield from failures_or_ok(subject, faults, "usable")
    else:
        yield skipped("actions, extras", "a valid manifest")
    yield check_database(environment)
    if environment.over_http:
        yield check_port(environment)


async def _network_checks(environment: Environment, manifest: Manifest | None) -> list[Finding]:
    async def check(name: str) -> CredentialCheck:
        value = environment.variables.get(name, "").strip()
        return await check_credential(
            name, value, environment, manifest.model.api if manifest else ""
        )

    transport_secret = "SLACK_SIGNING_SECRET" if environment.over_http else "SLACK_APP_TOKEN"
    bot, app, key = await asyncio.gather(
        *map(check, ["SLACK_BOT_TOKEN", transport_secret, "XAI_API_KEY"])
    )
    if not manifest:
        unchecked = skipped("scopes, models", "a valid manifest")
        return [bot.finding, app.finding, key.finding, unchecked]
    scopes = [skipped("scopes", "Slack's list for a working SLACK_BOT_TOKEN")]
    if bot.scopes is not None:
        needed = app_manifest(manifest)["oauth_config"]["scopes"]["bot"]
        scopes = [check_scopes(needed, bot.scopes), *check_events(manifest, bot.scopes)]
    models = [skipped("models", "the list for a working XAI_API_KEY")]
    if key.models is not None:
        models = list(check_models(manifest, key.models, at_xai=environment.key_is_xais))
    can_answer = environment.key_is_xais or manifest.model.api == "chat_completions"
    if not (can_answer or key.finding.failed):
        fix = "Set model.api to chat_completions, or unset XAI_BASE_URL."
        models.append(Finding("FAIL", "model.api", f"The key is for XAI_BASE_URL, not xAI. {fix}"))
    approvers = []
    if not bot.finding.failed:
        token = environment.variables["SLACK_BOT_TOKEN"].strip()
        approvers = await check_approvers(manifest, token, environment.slack_api_url)
        approvers += await check_in_slack(manifest, token, environment.slack_api_url)
    return [bot.finding, *scopes, *approvers, app.finding, key.finding, *models]


def check_names(saved: Iterable[str], environment: Environment) -> Iterator[Finding]:
    """Point out a name in .env that is nearly that of a variable which is not set."""
    known = {name.upper() for name in Environment.model_fields} - {"VARIABLES"}
    unset = known - set(environment.variables)
    for name in saved:
        if name not in known and (near := get_close_matches(name.upper(), unset, 1, 0.8)):
            yield Finding("warn", ".env", f"{name} is not a setting. Did you mean {near[0]}?")


def check_action_files(loaded: Loaded) -> list[Finding]:
    faults = [f"{problem} (fix the file, or remove it)" for problem in loaded.problems]
    return failures_or_ok("action files", faults, f"{len(loaded.actions)} actions load")


def check_enabled_actions(manifest: Manifest, loaded: Loaded) -> list[Finding]:
    faults = list(option_faults(Catalog(loaded.actions), manifest))
    supplied = [name for each in feature_requirements(manifest) for name in each.actions]
    known = [*loaded.actions, *supplied]
    for name in missing_actions(known, manifest):
        near = get_close_matches(name, known, n=1)
        fix = f"Did you mean {near[0]}?" if near else "Define it in actions/, or switch it off."
        faults.append(f"actions.{name} is on, but no such action has loaded. {fix}")
    return failures_or_ok("actions", faults, "each enabled one exists, with valid options")


def check_extras(manifest: Manifest) -> list[Finding]:
    enabled = {name: rule for name, rule in manifest.actions.items() if rule.enabled}
    databases = enabled.get("query_internal_db")
    uses_postgres = databases is not None and any(
        scheme in str(databases.options) for scheme in ("postgres://", "postgresql://")
    )
    extras = [extra for each in feature_requirements(manifest) for extra in each.extras]
    if manifest.model.api == "chat_completions":
        extras.insert(0, Extra("openai", "openai", "Chat Completions"))
    if uses_postgres:
        extras.append(Extra("postgres", "psycopg", "Querying PostgreSQL"))
    faults = [
        needs_extra(each.needed_by, each.name) for each in extras if not find_spec(each.module)
    ]
    return failures_or_ok("extras", faults, "all that the manifest uses are installed")


def check_database(environment: Environment) -> Finding:
    try:
        return Finding("ok", "database", examine(environment.grokdesk_database))
    except SetupError as error:
        return Finding("FAIL", "database", str(error))


def check_port(environment: Environment) -> Finding:
    if environment.port is None:
        return Finding("FAIL", "PORT", "HTTP mode needs it. Set it to a free port, such as 3000.")
    return Finding("ok", "PORT", f"Slack's requests are taken on {environment.port}")
