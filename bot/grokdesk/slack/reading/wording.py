"""Messages in words, each under a heading that says who wrote it and that nobody can forge."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

from grokdesk.records import Channel, Person
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.markup import mentioned, plain, safe_name
from grokdesk.slack.reading.messages import Message

MAX_NAMES = 80

_LIKE_A_HEADING = re.compile(r"\A([^\w\[]*)\[(?=.*@)")


class Wording:
    """For one reading, by one person. Past `MAX_NAMES`, an id stands for a name."""

    def __init__(
        self, directory: SlackDirectory, redact: Callable[[str], str], reader: Person
    ) -> None:
        self._directory = directory
        self._redact = redact
        self._reader = reader
        self._names = {reader.id: safe_name(reader.name)}

    def asks(self, where: str) -> str:
        now = datetime.now(UTC).astimezone(self._reader.zone)
        who = f"{self._names[self._reader.id]} (<@{self._reader.id}>)"
        return f"[{who} asks, {now:%A %Y-%m-%d %H:%M} {now.tzinfo}, {where}]"

    async def wrote(self, message: Message, where: str = "") -> str:
        if message.app_name:  # an app can post under any name
            who = f"An app named {safe_name(message.app_name)}"
        else:
            who = await self._name(message.author)
        when = datetime.fromtimestamp(int(message.at), self._reader.zone)
        heading = f"[{who} (<@{message.author}>) wrote, {when:%a %Y-%m-%d %H:%M}{where}]"
        return f"{self._redact(heading)}\n{without_headings(await self.plain(message.markup))}"

    async def plain(self, markup: str) -> str:
        users, channels = mentioned(markup)
        names = {}
        if not self._reader.is_guest:  # the bot's view of the workspace is wider than a guest's
            names = {user: await self._name(user) for user in sorted(users)}
            names |= {each: await self._name(each, is_channel=True) for each in sorted(channels)}
        return self._redact(plain(markup, names))

    async def _name(self, key: str, *, is_channel: bool = False) -> str:
        if key not in self._names and len(self._names) <= MAX_NAMES:
            if is_channel:
                self._names[key] = await self._directory.public_name(key)
            else:
                self._names[key] = safe_name(await self._directory.person_name(key))
        return self._names.get(key, "")


def described(channel: Channel) -> str:
    """A conversation's name and kind, for the model."""
    if channel.is_dm:
        return "a direct message with you"
    if channel.name.startswith("mpdm-"):
        return f"a group direct message (<#{channel.id}>)"
    kind = "a private channel" if channel.is_private else "a public channel"
    shared = " shared with another organisation" if channel.is_shared else ""
    name = f"#{safe_name(channel.name)} " if channel.name else ""
    return f"{name}(<#{channel.id}>), {kind}{shared}"


def without_headings(text: str) -> str:
    """Escape any line that could pass for the heading of somebody else's message."""
    lines = text.splitlines(keepends=True)
    return "".join(_LIKE_A_HEADING.sub(r"\1\\[", line) for line in lines)
