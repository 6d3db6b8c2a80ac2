"""`grokdesk knowledge import`."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from grokdesk.errors import SetupError
from grokdesk.features.knowledge.cli.export import DamagedFile, Export, is_ts, open_export
from grokdesk.features.knowledge.cli.session import (
    TURN_ON,
    Progress,
    Session,
    fill_vectors,
    open_session,
)
from grokdesk.features.knowledge.records import Message
from grokdesk.features.knowledge.settings import DAY_SECONDS
from grokdesk.features.knowledge.slack.messages import to_message
from grokdesk.features.knowledge.slack.store import FeedStore
from grokdesk.records import Channel, Json
from grokdesk.slack.app_manifest import app_manifest
from grokdesk.text import counted

MESSAGES_AT_ONCE = 5000
NEVER_SEEN = 0  # so a turn checks each with Slack first, and a copy from Slack itself wins
OWN_METADATA = "grokdesk_post"


async def import_export(path: Path) -> None:
    with open_export(path) as export:
        async with open_session(if_missing="create") as session:
            importer = Importer(session, export)
            await importer.run()
            await fill_vectors(session)
            await session.db.scrub()
            if not session.settings.slack.enabled:
                session.say(f"The bot does not search Slack yet. {TURN_ON}.")
    if importer.faults:
        lines = [f"{counted(len(importer.faults), 'file')} could not be imported in full:"]
        session.say("\n  ".join([*lines, *importer.faults.values()]), err=True)
        raise SetupError("The rest is indexed. Download the export again, and import that.")


class Importer:
    def __init__(self, session: Session, export: Export) -> None:
        self._session = session
        self._export = export
        self._index = session.index
        self._progress = Progress(session)
        self._names: dict[str, str] = {}
        self._own: set[str] = set()
        self._totals: Counter[str] = Counter()
        self.faults: dict[str, str] = {}  # by file

    async def run(self) -> None:
        session, exported = self._session, self._export.channels()
        await self._learn_people()
        # What the bot has heard from Slack is newer than any export.
        known = {c.id: Channel(c.id, c.name, c.is_private) for c in await self._index.channels()}
        excluded = {c.id for c in await FeedStore(session.db).channels() if c.state == "excluded"}
        for each in exported:
            channel = known.get(each.channel.id, each.channel)
            if not (channel.is_private or each.channel.is_private):
                self._names[channel.id] = channel.name
            if any(map(session.settings.slack.excludes, (channel, each.channel))):
                excluded.add(channel.id)
        wanted = [each for each in exported if each.days and each.channel.id not in excluded]
        for number, each in enumerate(wanted, 1):
            channel = each.channel
            if channel.id not in known:
                await self._index.put_channel(channel.id, channel.name, channel.is_private)
            await self._import(channel.id, each.days, f"channel {number:,} of {len(wanted):,}")
        total = counted(self._totals["messages"], "message")
        session.say(f"Imported {total} from {counted(len(wanted), 'channel')}.")
        if left_out := [str(each.channel) for each in exported if each.channel.id in excluded]:
            session.say(f"Left out, by knowledge.slack.exclude: {', '.join(left_out)}.")
        if unlisted := self._export.unlisted(exported):
            session.say(f"Left out, as no list of channels names them: {', '.join(unlisted)}.")
        if self._totals["old"]:
            session.say("Older messages were left out, by knowledge.slack.max_age_days.")
        if wanted:
            session.say("A channel is searched from Slack once the bot is in it.")

    async def _learn_people(self) -> None:
        """Note everyone's name, and the ids under which the bot has posted."""
        if me := await FeedStore(self._session.db).identity():
            self._own |= {me.user, me.bot}
        app = app_manifest(self._session.manifest_file.current)
        own_names = {
            app["features"]["bot_user"]["display_name"],
            app["display_information"]["name"],
        }
        for user in self._export.users():
            profile = user["profile"] if isinstance(user.get("profile"), dict) else {}
            given = [profile.get("display_name"), user.get("real_name"), profile.get("real_name")]
            names = [each for each in (*given, user.get("name")) if each and isinstance(each, str)]
            self._names[user["id"]] = names[0] if names else user["id"]
            if user.get("is_bot") and {*map(str.lower, own_names)} & {*map(str.lower, names)}:
                self._own |= {user["id"], str(profile.get("bot_id") or user["id"])}

    async def _import(self, channel: str, days: list[str], position: str) -> None:
        revisions = await asyncio.to_thread(self._latest_revisions, days)
        for ts, edit in revisions.items():
            if edit is None:
                await self._index.remove_message(channel, ts)
        messages = self._messages(channel, days, revisions)
        while batch := list(islice(messages, MESSAGES_AT_ONCE)):
            await self._index.put_messages(batch, NEVER_SEEN)
            self._totals["messages"] += len(batch)
            self._progress.show(f"{counted(self._totals['messages'], 'message')}, {position}")

    def _latest_revisions(self, days: list[str]) -> dict[str, Json | None]:
        """Each edited message's last content, by ts, or None if it was deleted."""
        log: list[tuple[str, float, Json | None]] = []
        for day in days:
            try:
                log += self._export.revisions(day)
            except DamagedFile as error:
                self.faults[day] = str(error)
        in_order = sorted(log, key=lambda each: (each[2] is None, each[1]))
        return {
            ts: None if edit is None else edit | {"ts": ts, "edited": {"ts": at}}
            for ts, at, edit in in_order
        }

    def _messages(
        self, channel: str, days: list[str], revisions: dict[str, Json | None]
    ) -> Iterator[Message]:
        oldest = self._index.oldest()
        # Slack cuts the days in a time zone of its own.
        first = f"{datetime.fromtimestamp(max(oldest - DAY_SECONDS, 0), UTC):%Y-%m-%d}.json"
        unmet = dict(revisions)
        for day in days:
            if day[-len(first) :] < first:
                self._totals["old"] += 1
                continue
            try:
                records = self._export.messages(day)
            except DamagedFile as error:
                self.faults[day] = str(error)
                continue
            for raw in records:
                if is_ts(ts := raw.get("ts")) and ts in revisions:
                    if (edit := unmet.pop(ts, None)) is None:
                        continue
                    raw = _edited(raw, edit)
                yield from self._converted(channel, day, raw, oldest)
        for edit in filter(None, unmet.values()):  # of messages from before the export's period
            yield from self._converted(channel, days[-1], edit, oldest)

    def _converted(self, channel: str, day: str, raw: Json, oldest: float) -> Iterator[Message]:
        redact = self._session.manifest_file.secrets.redact
        try:
            if not (is_ts(raw.get("ts")) and is_ts(raw.get("thread_ts") or raw["ts"])):
                raise ValueError("no valid ts")
            if float(raw["ts"]) < oldest:
                self._totals["old"] += 1
            elif (raw.get("metadata") or {}).get("event_type") != OWN_METADATA and (
                message := to_message(channel, raw, self._names, self._own, redact)
            ):
                yield message
        except (AttributeError, LookupError, TypeError, ValueError):
            self.faults[day] = f"{day} has a message that is not as Slack writes them."


def _edited(raw: Json, edit: Json) -> Json:
    """The edit's content replaces all of the message's, and its author and thread stay."""
    kept = {key: raw[key] for key in ("user", "thread_ts") if key in raw}
    return {key: raw[key] for key in raw if key not in ("blocks", "attachments")} | edit | kept
