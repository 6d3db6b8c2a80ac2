"""The playbooks that are switched on, kept up to date, and who may open which."""

import asyncio
from collections.abc import Callable
from pathlib import Path

import structlog

from grokdesk.agent.access import Access
from grokdesk.config import ManifestFile, Rule
from grokdesk.declare import Audience
from grokdesk.errors import ActionError, Refused
from grokdesk.features.playbooks import folder
from grokdesk.features.playbooks.folder import Playbook, Unreadable
from grokdesk.features.playbooks.settings import enabled_playbooks, playbook_rules
from grokdesk.policy import ASK_PRIVATELY, FetchInternal, PolicyContext
from grokdesk.records import MEMBERS_ONLY, PLAYBOOK, Item, encodable

WATCH_SECONDS = 1.0
NOT_FOR_GUESTS = "Playbooks are not open to guests or in shared channels."
ONLY_IN_CHANNELS = "The playbook {} is open only in certain channels."
HEADING = (
    "This is the team's playbook {}, which an admin has switched on. Follow it for this request, "
    "with only the tools that you have: it grants none, and its scripts cannot be run. Say so if "
    "you must skip a step. Search the web before you fetch internal data."
)
FILES = "Its other files, whose text open_playbook can read:"

log = structlog.get_logger()


class Library:
    def __init__(self, manifest_file: ManifestFile, access: Access) -> None:
        self._file = manifest_file
        self._access = access
        self._loaded: dict[str, Playbook | str] = {}  # or what is wrong with it
        self.samples: dict[str, Path] = {}  # the demo's, for names that have no folder

    @property
    def rules(self) -> dict[str, Rule]:
        return playbook_rules(self._file.current)

    def problem(self, name: str) -> str:
        found = self._loaded.get(name)
        return found if isinstance(found, str) else ""

    def usable(self, admits: Callable[[Audience], bool]) -> dict[str, Playbook]:
        """The sound playbooks whose audience is admitted. It reads no disk."""
        return {
            name: found
            for name, found in self._loaded.items()
            if isinstance(found, Playbook) and admits(_audience(self.rules[name]))
        }

    def follow_manifest(self) -> None:
        """Load what was just switched on, before the next question is taken."""
        names = enabled_playbooks(self._file.current)
        self._keep({name: self._loaded.get(name) or self._load(name) for name in names})

    async def reload(self) -> None:
        if names := list(self._loaded):
            read = await asyncio.to_thread(lambda: {name: self._load(name) for name in names})
            # The manifest may have changed meanwhile.
            self._keep({name: read.get(name, old) for name, old in self._loaded.items()})

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            await self.reload()

    async def open(self, name: str, context: PolicyContext) -> Item:
        """A playbook's instructions and the names of its files. Raises Refused."""
        playbook = await self._permitted(name, context)
        files = await asyncio.to_thread(folder.other_files, self._folder(name))
        parts = [HEADING.format(name), playbook.instructions]
        parts += ["\n".join([FILES, *files])] if files else []
        text = self._file.secrets.redact(encodable("\n\n".join(parts)))
        return Item("note", text, copy_of=(MEMBERS_ONLY,), fetched_from=PLAYBOOK + name)

    async def read_file(self, name: str, file: str, context: PolicyContext) -> str:
        await self._permitted(name, context)
        home = self._folder(name)
        try:
            return await asyncio.to_thread(folder.read_text, home, file)
        except Unreadable as error:
            raise ActionError(str(error)) from None

    async def _permitted(self, name: str, context: PolicyContext) -> Playbook:
        if context.has_outsiders:
            raise Refused(NOT_FOR_GUESTS)
        context = await self._access.with_audience(context)
        await self.reload()
        if (rule := self.rules.get(name)) is None:
            raise Refused(f"There is no playbook called {name}.")
        if not rule.enabled:
            raise Refused(f"The playbook {name} is switched off.")
        if not self._access.admits(context, Audience(users=rule.users)):
            raise Refused(f"The playbook {name} is open only to certain people.")
        if not self._access.admits(context, Audience(channels=rule.channels)):
            raise Refused(ONLY_IN_CHANNELS.format(name))
        if not self._access.decide(context, FetchInternal()).allowed:
            raise Refused(ASK_PRIVATELY)
        if isinstance(found := self._loaded[name], str):
            raise Refused(f"The playbook {name} needs an admin to fix it. {found}")
        return found

    def _folder(self, name: str) -> Path:
        own = folder.folder_of(self._file.path, name)
        return self.samples[name] if name in self.samples and not own.exists() else own

    def _load(self, name: str) -> Playbook | str:
        try:
            return folder.load(self._folder(name))
        except Unreadable as error:
            return self._file.secrets.redact(str(error))

    def _keep(self, loaded: dict[str, Playbook | str]) -> None:
        for name, found in loaded.items():
            if isinstance(found, str) and found != self._loaded.get(name):
                log.error("playbook not loaded", playbook=name, problem=found)
        self._loaded = loaded


def _audience(rule: Rule) -> Audience:
    return Audience(users=rule.users, channels=rule.channels)
