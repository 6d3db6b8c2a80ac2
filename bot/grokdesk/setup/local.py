"""Checks that need no network."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from importlib.util import find_spec

from grokdesk.agent.options import missing_actions, option_faults
from grokdesk.config import Environment, Extra, Manifest
from grokdesk.config.features import feature_requirements
from grokdesk.db.location import examine
from grokdesk.declare import Catalog, Loaded
from grokdesk.errors import SetupError
from grokdesk.extras import needs_extra
from grokdesk.setup.findings import Finding, verdict


def check_names(saved: Iterable[str], environment: Environment) -> Iterator[Finding]:
    """Point out a name in .env that is nearly that of a variable which is not set."""
    known = {name.upper() for name in Environment.model_fields} - {"VARIABLES"}
    unset = known - set(environment.variables)
    for name in saved:
        if name not in known and (near := get_close_matches(name.upper(), unset, 1, 0.8)):
            yield Finding("warn", ".env", f"{name} is not a setting. Did you mean {near[0]}?")


def check_action_files(loaded: Loaded) -> list[Finding]:
    faults = [f"{problem} (fix the file, or remove it)" for problem in loaded.problems]
    return verdict("action files", faults, f"{len(loaded.actions)} actions load")


def check_enabled_actions(manifest: Manifest, loaded: Loaded) -> list[Finding]:
    faults = list(option_faults(Catalog(loaded.actions), manifest))
    supplied = [name for each in feature_requirements(manifest) for name in each.actions]
    known = [*loaded.actions, *supplied]
    for name in missing_actions(known, manifest):
        near = get_close_matches(name, known, n=1)
        fix = f"Did you mean {near[0]}?" if near else "Define it in actions/, or switch it off."
        faults.append(f"actions.{name} is on, but no such action has loaded. {fix}")
    return verdict("actions", faults, "each enabled one exists, with valid options")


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
    return verdict("extras", faults, "all that the manifest uses are installed")


def check_database(environment: Environment) -> Finding:
    try:
        return Finding("ok", "database", examine(environment.grokdesk_database))
    except SetupError as error:
        return Finding("FAIL", "database", str(error))


def check_port(environment: Environment) -> Finding:
    if environment.port is None:
        return Finding("FAIL", "PORT", "HTTP mode needs it. Set it to a free port, such as 3000.")
    return Finding("ok", "PORT", f"Slack's requests are taken on {environment.port}")
