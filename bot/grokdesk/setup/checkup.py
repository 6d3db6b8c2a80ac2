"""Every check, in order. One that depends on a failure is skipped."""

import asyncio
from collections.abc import Iterator

from grokdesk.config import Environment, Manifest, ManifestFile, Secrets
from grokdesk.config.environment import DOTENV, read_dotenv
from grokdesk.declare import load_actions
from grokdesk.errors import SetupError
from grokdesk.setup import local
from grokdesk.setup.credentials import Checked, check_credential, check_models, check_scopes
from grokdesk.setup.findings import Finding, skipped
from grokdesk.slack.app_manifest import app_manifest


async def check_everything() -> list[Finding]:
    """Check the bot of the current folder. No finding holds a secret."""
    try:
        environment = Environment.load()
    except SetupError as error:
        faults = [Finding("FAIL", "environment", line) for line in str(error).splitlines()]
        return [*faults, skipped("the rest", "a readable environment")]
    findings = list(local.check_names(read_dotenv(DOTENV), environment))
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
    findings += _on_this_machine(environment, manifest)
    findings += await _with_the_services(environment, manifest)
    return [finding._replace(text=secrets.redact(finding.text)) for finding in findings]


def _on_this_machine(environment: Environment, manifest: Manifest | None) -> Iterator[Finding]:
    loaded = load_actions(environment.grokdesk_manifest.absolute().parent / "actions")
    yield from local.check_action_files(loaded)
    if manifest:
        yield from local.check_enabled_actions(manifest, loaded)
        yield from local.check_extras(manifest)
    else:
        yield skipped("actions, extras", "a valid manifest")
    yield local.check_database(environment)
    if environment.over_http:
        yield local.check_port(environment)


async def _with_the_services(environment: Environment, manifest: Manifest | None) -> list[Finding]:
    async def check(name: str) -> Checked:
        value = environment.variables.get(name, "").strip()
        return await check_credential(
            name, value, environment, manifest.model.api if manifest else ""
        )

    way_in = "SLACK_SIGNING_SECRET" if environment.over_http else "SLACK_APP_TOKEN"
    bot, app, key = await asyncio.gather(*map(check, ["SLACK_BOT_TOKEN", way_in, "XAI_API_KEY"]))
    if not manifest:
        unchecked = skipped("scopes, models", "a valid manifest")
        return [bot.finding, app.finding, key.finding, unchecked]
    scopes = skipped("scopes", "Slack's list for a working SLACK_BOT_TOKEN")
    if bot.scopes is not None:
        scopes = check_scopes(app_manifest(manifest)["oauth_config"]["scopes"]["bot"], bot.scopes)
    models = [skipped("models", "the list for a working XAI_API_KEY")]
    if key.models is not None:
        models = list(check_models(manifest, key.models, at_xai=environment.key_is_xais))
    can_answer = environment.key_is_xais or manifest.model.api == "chat_completions"
    if not (can_answer or key.finding.failed):
        fix = "Set model.api to chat_completions, or unset XAI_BASE_URL."
        models.append(Finding("FAIL", "model.api", f"The key is for XAI_BASE_URL, not xAI. {fix}"))
    return [bot.finding, scopes, app.finding, key.finding, *models]
