"""A Slack message as the model should read it."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from grokdesk.records import Item, Person, Request
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.markup import mentioned, plain

MOST_NAMES = 20

_LIKE_A_HEADING = re.compile(r"\A([^\w\[]*)\[(?=.*@)")
_NOT_IN_A_NAME = re.compile(r"[\s\[\]<>]+")


class Reader:
    def __init__(self, directory: SlackDirectory) -> None:
        self._directory = directory

    async def read(self, request: Request, asker: Person) -> list[Item]:
        now = datetime.now(UTC).astimezone(_zone(asker))
        who = f"{_label(asker.name)} (<@{asker.id}>)"
        heading = f"[{who} asks, {now:%A %Y-%m-%d %H:%M} {now.tzinfo}]"
        files = [
            f"\n[Attached, but not readable here: {_label(name)}]"
            for name in request.details.get("files", ())
        ]
        text = _without_headings(await self.plain(request.text, asker))
        return [Item("user", f"{heading}\n{text}{''.join(files)}", author=asker.id)]

    async def plain(self, text: str, reader: Person) -> str:
        users, channels = mentioned(text)
        names = {}
        if not reader.is_guest:  # the bot's view of the workspace is wider than a guest's
            for user in sorted(users)[:MOST_NAMES]:
                names[user] = _label((await self._directory.person(user)).name)
            for channel_id in sorted(channels)[:MOST_NAMES]:
                channel = await self._directory.channel(channel_id)
                if not channel.is_private:
                    names[channel_id] = channel.name
        return plain(text, names)


def _label(name: str) -> str:
    """People choose names, so a name must not be able to end its heading and begin another."""
    return _NOT_IN_A_NAME.sub(" ", name).strip()


def _without_headings(text: str) -> str:
    """Escape any line that could pass for the heading of somebody else's message."""
    lines = text.splitlines(keepends=True)
    return "".join(_LIKE_A_HEADING.sub(r"\1\\[", line) for line in lines)


def _zone(person: Person) -> ZoneInfo:
    try:
        return ZoneInfo(person.time_zone)
    except (ZoneInfoNotFoundError, ValueError):
        return ZoneInfo("UTC")
