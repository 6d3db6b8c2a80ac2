"""How `grokdesk init` collects tokens. Each is saved as soon as it has been checked."""

import asyncio
import secrets
import string
from pathlib import Path

import click

from grokdesk.cli.doctor import show
from grokdesk.config import Environment, Manifest, ManifestFile, shipped_manifest
from grokdesk.config.environment import DOTENV, read_dotenv
from grokdesk.setup.credentials import CredentialCheck, check_credential, variable_for
from grokdesk.setup.findings import Finding
from grokdesk.setup.folder import SLACK_APP, save_slack_app, save_variable
from grokdesk.slack.app_manifest import PASTE_INSTEAD, app_manifest, create_link

# Saved with the tokens, so that the bot sends them where they were checked.
ADDRESSES = ("SLACK_API_URL", "XAI_API_HOST", "XAI_API_INSECURE", "XAI_BASE_URL")
STRAY_CHARACTERS = string.whitespace + "\"'`\u2018\u2019\u201c\u201d\u00a0\u200b"
DEFAULT_PORT = 3000


class Interview:
    def __init__(self, folder: Path, request_url: str | None) -> None:
        self.refused: list[str] = []
        self._folder = folder
        self._request_url = request_url
        self._environment = Environment.load(folder)
        self._over_http = bool(request_url) or self._environment.over_http
        transport_secret = "SLACK_SIGNING_SECRET" if self._over_http else "SLACK_APP_TOKEN"
        self._names = ["SLACK_BOT_TOKEN", transport_secret, "XAI_API_KEY"]

    @property
    def missing(self) -> list[str]:
        return [name for name in self._names if name not in self._saved]

    @property
    def _saved(self) -> dict[str, str]:
        return read_dotenv(self._folder / DOTENV)

    def run(self, interactive: bool) -> None:
        variables = self._environment.variables
        if "SLACK_BOT_TOKEN" not in variables:
            self._show_app_link()
        click.echo()
        self._save_settings()
        for name in self._names:
            if name in self._saved:
                self._recheck(name)
            elif name in variables and not self._check_and_save(
                name, variables[name].strip(STRAY_CHARACTERS)
            ):
                self.refused.append(name)
        if interactive:
            for name in self.missing:
                self._ask(name)
        if self._environment.has_own_server and "XAI_API_HOST" not in variables:
            click.echo('For XAI_BASE_URL, the manifest needs "chat_completions" as model.api.')

    def _manifest(self) -> Manifest:
        path = self._folder / self._environment.grokdesk_manifest
        return ManifestFile(path, self._environment.variables, default=shipped_manifest()).current

    def _show_app_link(self) -> None:
        app = app_manifest(self._manifest(), self._request_url)
        click.echo(f"\nCreate the Slack app with this link, and install it:\n{create_link(app)}")
        path = self._folder / SLACK_APP
        is_current = save_slack_app(self._folder, app)
        source = (
            str(path) if is_current else f"what `grokdesk slack-manifest` prints ({path} differs)"
        )
        click.echo(f"\n{PASTE_INSTEAD} {source}.")

    def _save_settings(self) -> None:
        settings = {name: self._environment.variables.get(name) for name in ADDRESSES}
        # A key from the environment is kept, since another in .env would open none of its tokens.
        key = self._environment.variables.get("GROKDESK_SECRET_KEY")
        settings["GROKDESK_SECRET_KEY"] = key or secrets.token_hex(32)
        if self._over_http:
            settings["PORT"] = str(self._environment.port or DEFAULT_PORT)
        for name, value in settings.items():
            if value and name not in self._saved:
                save_variable(self._folder, name, value)
                click.echo(f"Saved {name} in .env.")

    def _recheck(self, name: str) -> None:
        checked = self._check(name, self._saved[name].strip())
        show(checked.finding)
        if checked.finding.failed and not checked.unreachable:
            click.echo("      It is in .env, which stays as it is: correct or remove that line.")
            self.refused.append(name)

    def _ask(self, name: str) -> None:
        if name in self.missing:
            click.echo(f"\nFor {name}, {self._environment.where_to_get(name)}.")
        while name in self.missing:
            question = f"Paste {name} (hidden; Enter skips)"
            pasted = click.prompt(question, default="", show_default=False, hide_input=True)
            if not (value := pasted.strip(STRAY_CHARACTERS)):
                return
            owner = variable_for(value)
            if owner and owner != name and owner in self.missing:
                click.echo(f"That one is {owner}, and goes there instead.")
                self._check_and_save(owner, value)
            else:
                self._check_and_save(name, value)

    def _check_and_save(self, name: str, value: str) -> bool:
        checked = self._check(name, value)
        finding, unreachable = checked.finding, checked.unreachable
        if finding.failed and not unreachable:
            show(finding)
            return False
        save_variable(self._folder, name, value)
        self.refused = [other for other in self.refused if other != name]
        if unreachable:
            show(Finding("warn", name, f"Saved unchecked. {finding.text}"))
        else:
            show(finding._replace(text=f"{finding.text.rstrip('.')}; saved in .env"))
        return True

    def _check(self, name: str, value: str) -> CredentialCheck:
        return asyncio.run(check_credential(name, value, self._environment))
