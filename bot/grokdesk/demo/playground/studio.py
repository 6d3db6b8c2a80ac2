"""The bot in a throwaway workspace, following the user's actions and manifest as they are saved."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

from grokdesk.agent.options import option_faults
from grokdesk.app import running
from grokdesk.config import Environment
from grokdesk.declare import load_actions
from grokdesk.demo.company import ALERTS, add_history
from grokdesk.demo.desk import Desk, open_desk
from grokdesk.demo.playground.model import respond
from grokdesk.demo.playground.overlay import Overlay
from grokdesk.demo.playground.trace import Trace
from grokdesk.demo.stories import STORIES, voice
from grokdesk.demo.story import DANA
from grokdesk.features.playbooks.library import Library
from grokdesk.records import Json
from grokdesk.runtime.tasks import in_background
from grokdesk.testing import Office

WATCH_SECONDS = 0.3
HIDDEN_VARIABLE_PREFIXES = ("SLACK_", "GROKDESK_")


class Studio:
    def __init__(self, office: Office, own: Environment, desk: Desk) -> None:
        self.office = office
        self.desk = desk.server
        self.slack = slack = office.slack
        self.scripted = own.xai_api_key is None
        self.people = {
            "member": office.user("sam", display_name="Sam", tz="America/New_York"),
            "admin": office.user(
                "dana", display_name="Dana", id=DANA, admin=True, tz="Europe/Paris"
            ),
            "finance": office.user("fay", display_name="Fay", tz="Europe/London"),
            "guest": office.user("gil", display_name="Gil", guest=True, tz="Europe/Lisbon"),
        }
        sam, dana, fay, gil = (person.user for person in self.people.values())
        # Fay decides cards from threads that she cannot see. A guest in #general would change what
        # the bot may say there, for everyone.
        office.general.members -= {fay.id, gil.id}
        slack.add_group("finance", [fay])
        for name in sorted({name for story in STORIES for name in story.channels}):
            slack.add_channel(name, members=[sam, dana, fay])
        slack.add_channel("alerts", id=ALERTS, members=[sam, dana, fay])
        add_history(slack, readers=[sam, dana, fay])
        slack.add_channel("with-guests", members=[sam, dana, gil])
        for person in self.people.values():
            slack.dm(person.user)

        lent = {
            k: v for k, v in own.variables.items() if not k.startswith(HIDDEN_VARIABLE_PREFIXES)
        }
        database = {"GROKDESK_DATABASE": str(office.folder / "grokdesk.db")}
        model = office.model.environment if self.scripted else {}
        self.environment = Environment.of(
            lent | slack.environment | model | database | desk.variables
        )
        self.manifest = Overlay(own.grokdesk_manifest, self.environment.variables)
        self.trace = Trace(slack.changed, self.manifest.secrets.redact)
        self.folder = self.manifest.path.parent / "actions"
        self.problems: list[str] = []
        self._skips: list[tuple[float, float]] = []  # when the clock moved, and its lead since
        self._broken_files: list[str] = []
        self._file_versions: dict[Path, tuple[int, int]] | None = None

    def reload(self) -> None:
        """Reload the user's actions and manifest, and notify the page."""
        actions = self.office.bot.services.actions
        if (stamps := _file_versions(self.folder)) != self._file_versions:
            loaded = load_actions(self.folder)
            actions.supply("files", loaded.actions.values())
            self._file_versions, self._broken_files = stamps, loaded.problems
        self.manifest.follow()
        problems = [*self._broken_files, *option_faults(actions, self.manifest.current)]
        if refusal := self.manifest.problem:
            problems.append(f"Edit refused; the last good manifest stays. {refusal}")
        self.problems = [self.manifest.secrets.redact(problem) for problem in problems]
        self.slack.changed()

    async def skip_to(self, moment: float) -> None:
        self._skips.append((time.time(), moment - time.time()))
        await self.office.travel_to(moment)

    def time_of(self, ts: str) -> float:
        """When a message was posted, on the clock that can be skipped."""
        leads = (lead for since, lead in reversed(self._skips) if since <= float(ts))
        return float(ts) + next(leads, 0)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            self.reload()


@asynccontextmanager
async def open_studio(own: Environment) -> AsyncIterator[Studio]:
    with TemporaryDirectory(prefix="grokdesk-demo-") as folder:
        async with open_desk(own.port) as desk, Office(Path(folder)) as office:
            office.slack.is_free = True  # the page cannot show a canvas, so a file is given
            office.model.responder = respond
            office.model.media.usual_words = voice.WORDS
            studio = Studio(office, own, desk)
            samples = [action for story in STORIES for action in story.installs]
            async with running(
                studio.environment,
                studio.manifest,
                drain_seconds=0,
                clock=office.now,
                host="127.0.0.1",
                wrap_model=studio.trace.around,
            ) as office.bot:
                office.bot.services.actions.supply("demo", samples)
                settings = [*_samples(office.folder), desk.manifest]
                library = office.bot.services.playbooks.source
                assert isinstance(library, Library)
                library.samples = {each.name: each for each in office.folder.glob("playbooks/*")}
                studio.manifest.add_samples(settings)
                studio.reload()
                async with in_background(studio.watch()):
                    yield studio


def _samples(folder: Path) -> list[Json]:
    """Make the stories' files, and give their settings, which must not name the user's folder."""
    rules: Json = {}
    for story in STORIES:
        if story.prepare:
            story.prepare(folder)
        rules |= deepcopy(story.actions)
    for options in (rule.get("options", {}) for rule in rules.values()):
        if "database" in options:
            options["database"] = str(folder / options["database"])
    return [{"actions": rules}, *(story.manifest for story in STORIES)]


def _file_versions(folder: Path) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for file in folder.rglob("*.py"):
        with suppress(OSError):  # an editor may be replacing it
            status = file.stat()
            stamps[file] = (status.st_mtime_ns, status.st_size)
    return stamps
