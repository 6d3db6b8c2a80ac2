"""The App Home panel that lists playbooks. Admins also see what is broken, and switch them."""

from dataclasses import dataclass

from grokdesk.agent.access import Access
from grokdesk.config import ManifestFile
from grokdesk.declare import Audience
from grokdesk.errors import SetupError
from grokdesk.features.playbooks.command import summary
from grokdesk.features.playbooks.library import Library
from grokdesk.policy import PolicyContext
from grokdesk.records import Button, Channel, Click, Json
from grokdesk.slack import blocks
from grokdesk.slack.home import Viewer, header
from grokdesk.slack.markup import escape

SWITCH = "switch_playbook"
MAX_CONTROLS = 10  # the page has 100 blocks for all its panels
HOW_TO_USE = "Ask for one in your own words, or type `/grok run`, its name and what to work on."


@dataclass
class PlaybookPanel:
    library: Library
    manifest_file: ManifestFile
    access: Access

    async def render(self, viewer: Viewer) -> list[Json]:
        await self.library.reload()
        rows = self._for_admin() if viewer.is_admin else self._for_member(viewer)
        return [header("Playbooks"), *blocks.sections(HOW_TO_USE), *rows] if rows else []

    async def on_switch(self, click: Click) -> str:
        if not await self.access.is_admin(click.user):
            return "Only an admin can do that."
        state, _, name = click.value.partition(" ")
        if name not in self.library.rules:
            return f"There is no playbook called {name}."
        file, path = self.manifest_file, ("playbooks", name, "enabled")
        try:
            if file.storage:
                await file.storage.set(path, state == "on", by=click.user)
            else:
                file.set(path, state == "on", by=click.user)
        except SetupError as error:
            return str(error)
        return ""

    def _for_member(self, viewer: Viewer) -> list[Json]:
        context = PolicyContext(viewer.person, Channel(""))
        usable = self.library.usable(
            lambda to: self.access.admits(context, Audience(users=to.users))
        )
        lines = [f"• {summary(name, each)}" for name, each in usable.items()]
        return blocks.sections("\n".join(lines)) if lines else []

    def _for_admin(self) -> list[Json]:
        library, usable = self.library, self.library.usable(lambda _: True)

        def line(name: str) -> str:
            if problem := library.problem(name):
                return f":warning: `{name}` cannot be used. {escape(problem)}"
            return summary(name, usable[name]) if name in usable else f"`{name}` (off)"

        names = sorted(library.rules, key=lambda name: (not library.problem(name), name))
        rows = []
        for name in names[:MAX_CONTROLS]:
            state = "off" if library.rules[name].enabled else "on"
            button = blocks.button(Button(f"Switch {state}", SWITCH, f"{state} {name}"))
            rows.append(blocks.sections(line(name))[0] | {"accessory": button})
        rest = "\n".join(map(line, names[MAX_CONTROLS:]))
        return rows + (blocks.sections(rest) if rest else [])
