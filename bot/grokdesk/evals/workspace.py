"""Fills the Slack stand-in with a case's people, channels and history."""

import re

from grokdesk.config import Manifest
from grokdesk.config.manifest import USER_ID
from grokdesk.evals.cases import BOT, DM, Case, Channel, Person
from grokdesk.testing.slack import Conversation, SlackStandIn, User

ADMIN = "workspace-admin"


class Workspace:
    def __init__(self, slack: SlackStandIn, case: Case, manifest: Manifest) -> None:
        self._slack = slack
        channels = {"general": Channel()} | case.channels
        if case.place != DM:
            channels.setdefault(case.place, Channel())
        lines = [*case.thread, *(line for each in channels.values() for line in each.history)]
        names = [case.by, *(name for line in lines for name in line)]
        names += (name for each in channels.values() for name in each.members or ())
        people = dict.fromkeys(names, Person()) | case.people
        self.people = {
            name: slack.add_user(name, **person.model_dump(exclude={"groups"}))
            for name, person in people.items()
            if name != BOT
        }
        groups = {group for person in people.values() for group in person.groups}
        for group in sorted(groups):
            slack.add_group(group, [u for n, u in self.people.items() if group in people[n].groups])
        self.channels = {name: self._add_channel(name, each) for name, each in channels.items()}
        self._add_approvers(manifest, groups)
        self.people[BOT] = slack.bot
        self.place = (
            slack.dm(self.people[case.by]) if case.place == DM else self.channels[case.place]
        )
        for name, channel in channels.items():
            for line in channel.history:
                self.add(line, self.channels[name])

    def add(self, line: dict[str, str], place: Conversation, thread: str | None = None) -> str:
        """Put a message in the history, and return its ts."""
        ((name, text),) = line.items()
        return self._slack.add_message(self.people[name], place, self.typed(text), thread=thread).ts

    def typed(self, text: str) -> str:
        """Text as Slack would send it: escaped, with @people and #channels linked."""

        def link(match: re.Match[str]) -> str:
            name = match[2].lower()
            if match[1] == "@":
                return f"<@{self.people[name].id}>" if name in self.people else match[0]
            return f"<#{self.channels[name].id}|{name}>" if name in self.channels else match[0]

        escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return re.sub(r"(?<![\w/])([@#])([\w-]+)", link, escaped)

    def named(self, text: str) -> str:
        """Text with a name in place of each id, as a case would write it."""
        names = {user.id: f"@{user.name}" for user in self._slack.users.values()}
        names |= {channel.id: f"#{name}" for name, channel in self.channels.items()}
        ids = r"<[@#]([A-Z0-9]+)(?:\|[^>]*)?>|(?<!/)\b([A-Z0-9]+)\b"
        return re.sub(ids, lambda match: names.get(match[1] or match[2], match[0]), text)

    def _add_channel(self, name: str, channel: Channel) -> Conversation:
        names = self.people if channel.members is None else channel.members
        members = [self.people[each] for each in names if each != BOT]
        traits = channel.model_dump(exclude={"members", "history"})
        return self._slack.add_channel(name, members=members, **traits)

    def _add_approvers(self, manifest: Manifest, groups: set[str]) -> None:
        """Add those whom cards may wait for. They are in no channel, so they change no audience."""
        slack = self._slack
        admin: User = slack.add_user(ADMIN, admin=True)
        settings = (
            s for rule in manifest.actions.values() for s in rule.named_approvers().values()
        )
        for entry in sorted({entry for setting in settings for entry in setting.by}):
            name = entry.lstrip("@").lower()
            if entry in slack.users or name in self.people or name in groups:
                continue
            if USER_ID.fullmatch(entry):
                slack.add_user(name, id=entry)
            else:  # a group's handle matches wherever a person's name would
                group = slack.add_group(name, [admin])
                if re.fullmatch(r"S[A-Z0-9]+", entry):
                    slack.groups[entry] = slack.groups.pop(group.id)
                    group.id = entry
