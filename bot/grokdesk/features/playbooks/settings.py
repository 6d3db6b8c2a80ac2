"""The manifest's `playbooks` key: which are on, for whom and where."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from grokdesk.config import Manifest, Requirements, Rule
from grokdesk.features.playbooks.folder import Unreadable, folder_of, load
from grokdesk.records import PLAYBOOK

PlaybookName = Annotated[str, Field(pattern=r"^\w[\w-]*$", max_length=64)]  # a folder's


class PlaybookSettings(Manifest):
    listed_after = "actions"

    playbooks: dict[PlaybookName, Rule] = Field(default_factory=dict)
    """A rule for each `playbooks/<name>/SKILL.md`, by name. One that is not listed is off."""

    def rule_of(self, source: str) -> Rule | None:
        if source.startswith(PLAYBOOK):
            return self.playbooks.get(source.removeprefix(PLAYBOOK))
        return super().rule_of(source)

    def named_people(self) -> list[str]:
        own = (user for rule in self.playbooks.values() for user in rule.users or ())
        return [*super().named_people(), *own]


def playbook_rules(manifest: Manifest) -> dict[str, Rule]:
    return PlaybookSettings.of(manifest).playbooks


def enabled_playbooks(manifest: Manifest) -> list[str]:
    return sorted(name for name, rule in playbook_rules(manifest).items() if rule.enabled)


def requirements(manifest: Manifest) -> Requirements:
    names = enabled_playbooks(manifest)

    def faults(manifest_path: Path) -> list[str]:
        found = []
        for name in names:
            try:
                load(folder_of(manifest_path, name))
            except Unreadable as error:
                found.append(f"playbooks/{name}: {error}")
        return found

    return Requirements(checks={"playbooks": faults} if names else {})
