"""Look-ups of people and channels: in memory, then in the database, then from Slack.

Whatever cannot be looked up gets the least trust.
"""

import asyncio
import json
import math
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from grokdesk.config import ManifestFile
from grokdesk.db.database import Database, decode, encode
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.policy import names_person
from grokdesk.records import Channel, Json, Person, Question, Request
from grokdesk.slack.api import SlackApi
from grokdesk.slack.cache import CACHE_SECONDS, RefreshingCache
from grokdesk.slack.directory_lists import REFILL_SECONDS, Listing
from grokdesk.slack.directory_store import CHANGED, DirectoryStore, Entry, Kind
from grokdesk.slack.identity import Identity

STORED_SECONDS = 3600  # after this, Slack is asked instead of the database
MEMBERS_OF = "members:"  # before a channel's id, when only its members changed
ALL_GROUPS = "groups"  # the id of the one entry that holds them

MAX_SINGLE_LOOKUPS = 20  # for more people, one query is cheaper
SYSTEM_USERS = frozenset({"USLACK", "USLACKBOT"})

_CHANNEL_ID = re.compile(r"(?:^#?|<#|/archives/|/client/\w+/)([CG][A-Z0-9]{2,})(?:$|[|>/?])")
_PERSON_ID = re.compile(r"(?:<@|/team/|^@?(?=\w*\d))([UW][A-Z0-9]{2,})(?:$|[|>/?])")


class SlackDirectory:
    def __init__(
        self, api: SlackApi, me: Identity, manifest_file: ManifestFile, db: Database
    ) -> None:
        self._api = api
        self._me = me
        self._manifest_file = manifest_file
        self._db = db
        self._store = store = DirectoryStore(db)
        # An organisation's token must name a workspace when it lists. Any other must not.
        self._teams = teams = me.org_teams or (None,)
        self.people_list = Listing(api, store, "people", teams, self._person_entry, STORED_SECONDS)
        # Slack confirms a channel that is found by name, so an old list is still of use.
        self.channel_list = Listing(api, store, "channels", teams, _channel_entry, math.inf)
        self._people = RefreshingCache(self._load_person, look_up_fresh=self._fetch_person)
        self._groups = RefreshingCache(self._load_groups, look_up_fresh=self._fetch_groups)
        self._channels = RefreshingCache(self._load_channel, look_up_fresh=self._fetch_channel)
        self._members = RefreshingCache(self._list_members)
        self._dms = RefreshingCache(self._open_dm)
        self._new_people = RefreshingCache(self._catch_up_on_people)
        self._new_channels = RefreshingCache(self.channel_list.look_for_new)
        self._own_channels = RefreshingCache(self.channel_list.look_at_own)
        # Called in every replica when an event changes a channel, or the bot's place in it.
        self.on_channel_change: list[Callable[[], None]] = []
        # Awaited with a person's id, in the replica that hears that they were deactivated.
        self.on_deactivation: list[Callable[[str], Awaitable[None]]] = []

    async def apply(self, event: Json) -> None:
        """Take in one of Slack's events about people, channels or groups, for every replica."""
        kind: Kind
        match event:
            case {"type": "user_change" | "team_join", "user": user}:
                kind, entry = "people", self._person_entry(user)
                for listener in self.on_deactivation if user.get("deleted") else ():
                    await listener(entry.id)
            case {"type": str(name)} if name.startswith("subteam_"):
                kind, entry = "groups", Entry(ALL_GROUPS)
            case {"type": "member_joined_channel" | "member_left_channel", "user": user} if (
                user != self._me.user
            ):
                await self._store.announce(MEMBERS_OF + event["channel"])
                self._forget(MEMBERS_OF + event["channel"])
                return
            case {"channel": {"id": channel, "name": name}}:
                kind, entry = "channels", Entry(channel, name.casefold())
            case {"channel": str(channel)} | {"old_channel_id": channel}:
                kind, entry = "channels", Entry(channel)
            case _:
                return
        if await self._store.note_change(kind, entry, is_new=event["type"] == "team_join"):
            self._forget(entry.id)

    async def watch_replicas(self) -> None:
        """Forget what the events that other replicas took have made untrue."""
        known: set[tuple[str, float]] = set()
        async for _ in self._db.listen(CHANGED):
            changes = await self._store.recent_changes()
            for changed, _at in changes - known:
                self._forget(changed)
            known = changes

    def note_request(self, request: Request) -> None:
        """Learn a direct message from its question, which saves asking Slack about it."""
        if isinstance(request, Question) and request.is_dm:
            dm = Channel(
                request.place.channel, is_private=True, is_dm=True, is_shared=request.shared
            )
            self._channels.put(dm.id, dm)

    async def can_afford_fresh(self) -> bool:
        methods = ("users.info", "conversations.info", "usergroups.list")
        return all(await asyncio.gather(*map(self._api.pacer.has_spare_quota, methods)))

    async def person(self, user: str, *, fresh: bool = False) -> Person:
        return await self._with_groups(await self._people.get(user, fresh=fresh), fresh=fresh)

    async def channel(self, channel: str, *, fresh: bool = False) -> Channel:
        unknown = Channel(channel, is_private=True, is_shared=True, has_bot=False)
        return await self._channels.get(channel, fresh=fresh) or unknown

    def expect_channel(self, channel: str) -> None:
        self._channels.expect(channel)

    async def person_name(self, user: str) -> str:
        """Return a name, or "" if quota is short: it is not worth delaying an answer."""
        if user == self._me.user:
            return self._me.name
        if user in self._people or await self._api.pacer.has_spare_quota("users.info"):
            return (await self._people.get(user)).name
        body = await self._stored("people", user)
        return decode(Person, body).name if body else ""

    async def public_name(self, channel: str) -> str:
        """Return a channel's name, or "" if it is private or quota is short."""
        if channel in self._channels or await self._api.pacer.has_spare_quota("conversations.info"):
            found = await self.channel(channel)
            return "" if found.is_private else found.name
        return ""

    async def find_channel(self, reference: str) -> Channel | None:
        """Find a channel by its name, id, mention or link."""
        reference = reference.strip()
        if reference.startswith("@") or _PERSON_ID.search(reference):
            return None
        if match := _CHANNEL_ID.search(reference):
            found = await self._channels.get(match[1], fresh=True)
            if found or not reference.lstrip("#").isalnum():  # "GENERAL" is a name after all
                return found
        name = reference.removeprefix("#").casefold()
        if not name:
            return None
        tried: set[str] = set()
        if found := await self._channel_named(name, tried):
            return found
        # It may have been made or renamed while the bot was down, or not be listed yet.
        if await self.channel_list.is_filled():
            looks = self._own_channels, self._new_channels
            await asyncio.gather(*(look.get(fresh=True) for look in looks))
        else:
            await self._own_channels.get(fresh=True)
            while True:
                if found := await self._channel_named(name, tried):
                    return found
                if not await self.channel_list.fill_page():
                    break
            await self._new_channels.get(fresh=True)
        return await self._channel_named(name, tried)

    async def _channel_named(self, name: str, tried: set[str]) -> Channel | None:
        """Find a name in the database, and have Slack confirm it. Adds to `tried`."""
        # Until every workspace is listed, a namesake may be on a later page.
        is_whole = len(self._teams) == 1 or await self.channel_list.is_filled()
        ids = set(await self._store.channels_named(name))
        if ids <= tried:
            return None
        if is_whole:
            tried |= ids
        channels = await asyncio.gather(*(self._channels.get(each, fresh=True) for each in ids))
        named = [each for each in channels if each and each.name == name]
        # Two workspaces can each have a #general. It means the one that the bot is in, or neither.
        meant = [each for each in named if each.has_bot] or (named if is_whole else [])
        return meant[0] if len(meant) == 1 else None

    async def find_people(self, reference: str) -> list[Person]:
        """Find whom a mention, an id, a handle, a whole name or one word of a name may mean."""
        reference = reference.strip()
        if match := _PERSON_ID.search(reference):
            person = await self.person(match[1], fresh=True)
            return [person] if person.handle else []
        name = " ".join(reference.removeprefix("@").split())
        if not name or name.startswith(("#", "<")) or _CHANNEL_ID.search(reference):
            return []
        await self._new_people.get()
        entries = await self._store.possible_namesakes(name)
        people = [decode(Person, each.body) for each in entries if each.body]
        unknown = sorted((e for e in entries if not e.body), key=lambda e: e.name != name.lower())
        people += await asyncio.gather(
            *(self._people.get(each.id) for each in unknown[:MAX_SINGLE_LOOKUPS])
        )
        if len(found := _best_named(people, name)) == 1:
            return _best_named([await self.person(found[0].id, fresh=True)], name)
        return sorted(found, key=lambda person: person.handle)

    async def members(self, channel: str) -> set[str]:
        try:
            return await self._members.get(channel, fresh=True)
        except ChatRefused:
            return set()

    async def is_member(self, user: str, channel: str) -> bool:
        return user in await self.members(channel)

    async def has_guests(self, channel: str, *, fresh: bool = False) -> bool:
        """Whether a guest is in the channel, or that is unknown. `fresh` lists members anew."""
        try:
            members = await self._members.get(channel, fresh=fresh)
            return await self._any_guest(members - {self._me.user})
        except (ChatRefused, ChatUnavailable):
            return True

    async def _any_guest(self, users: set[str]) -> bool:
        others = list(users)
        if len(users) > MAX_SINGLE_LOOKUPS:
            since = time.time() - STORED_SECONDS
            roles = await self._store.roles(others, since)
            if "guest" not in roles.values() and len(users) - len(roles) > MAX_SINGLE_LOOKUPS:
                await self._new_people.get()
                roles = await self._store.roles(others, since)
            if "guest" in roles.values():
                return True
            others = list(users - roles.keys())
        for start in range(0, len(others), MAX_SINGLE_LOOKUPS):
            people = await asyncio.gather(
                *map(self._people.get, others[start : start + MAX_SINGLE_LOOKUPS])
            )
            if any(person.is_guest for person in people):
                return True
        return False

    async def admins(self) -> list[str]:
        """Return the manifest's admins or, if it names nobody, the workspace's."""
        entries = self._manifest_file.current.admins
        staff = await self.candidates(entries)
        named = [p.id for p in staff if any(names_person(entry, p) for entry in entries)]
        return named or [person.id for person in staff if person.is_admin]

    async def candidates(self, entries: Sequence[str], *, fresh: bool = False) -> list[Person]:
        """Return the active members whom the entries may name, and the workspace's admins."""
        await self._new_people.get(fresh=fresh)
        names = {entry.removeprefix("@").casefold() for entry in entries}
        ids = set(entries)
        if entries and self._manifest_file.current.may_name_groups:
            for user, groups in (await self._groups.get(ALL_GROUPS, fresh=fresh)).items():
                if not names.isdisjoint(map(str.casefold, groups)):
                    ids.add(user)
        people = [
            await self._with_groups(
                decode(Person, each.body) if each.body else await self._people.get(each.id)
            )
            for each in await self._store.possible_admins(ids, names)
            if each.role in ("admin", "member")
        ]
        return [person for person in people if person.is_active and not person.is_guest]

    async def dm(self, user: str) -> str:
        """Return the id of the bot's direct message channel with a user."""
        return await self._dms.get(user)

    async def _with_groups(self, person: Person, *, fresh: bool = False) -> Person:
        if not self._manifest_file.current.may_name_groups:
            return person
        groups = await self._groups.get(ALL_GROUPS, fresh=fresh)
        return replace(person, groups=frozenset(groups.get(person.id, ())))

    def _forget(self, changed: str) -> None:
        for cache in self._people, self._groups, self._channels:
            cache.drop(changed)
        self._members.drop(changed.removeprefix(MEMBERS_OF))
        if _CHANNEL_ID.match(changed):
            for listener in self.on_channel_change:
                listener()

    async def _stored(self, kind: Kind, id: str, seconds: float = STORED_SECONDS) -> str | None:
        """Return an entry's JSON, unless it has expired or an event has put it in doubt."""
        sql = "select body from directory where kind = ? and id = ? and seen_at between ? and ?"
        now = time.time()
        read = partial(self._db.value, sql, kind, id, now - seconds, now + CACHE_SECONDS)
        body: str | None = await self._db.read(read)
        return body

    async def _load_person(self, user: str) -> Person:
        body = await self._stored("people", user)
        return decode(Person, body) if body else await self._fetch_person(user)

    async def _fetch_person(self, user: str) -> Person:
        asked_at = time.time()
        try:
            info = (await self._api.call("users.info", user=user))["user"]
        except ChatRefused:
            return Person(user, user, is_guest=True)
        await self._correct("people", self._person_entry(info), asked_at)
        return self._person(info)

    async def _correct(self, kind: Kind, entry: Entry, asked_at: float) -> None:
        """Update the database's entry, if it has one that differs."""
        sql = "select body from directory where kind = ? and id = ?"
        bodies = await self._db.read(partial(self._db.column, sql, kind, entry.id))
        if bodies and bodies != [entry.body]:
            await self._store.correct(kind, entry, asked_at)

    async def _catch_up_on_people(self) -> None:
        while await self.people_list.fill_page():
            pass
        await self.people_list.look_for_new()

    async def _list_members(self, channel: str) -> set[str]:
        pages = self._api.pages("conversations.members", "members", channel=channel)
        return {member async for member in pages}

    def _person_entry(self, user: Json) -> Entry:
        person = self._person(user)
        role = "admin" if person.is_admin else "member"
        if person.is_bot or not person.is_active:
            role = ""
        role = "guest" if person.is_guest else role
        return Entry(person.id, person.handle.casefold(), role, encode(person))

    def _person(self, user: Json) -> Person:
        profile = user.get("profile", {})
        org = user.get("enterprise_user") or {}
        in_org = bool(self._me.enterprise) and org.get("enterprise_id") == self._me.enterprise
        # On Enterprise Grid, `team_id` may be any of the person's workspaces, or the organisation.
        theirs = {user.get("team_id"), *(org.get("teams", ()) if in_org else ())}
        is_home = not theirs.isdisjoint({self._me.team, *self._me.org_teams})
        is_colleague = is_home or in_org
        is_restricted = user.get("is_restricted") or user.get("is_ultra_restricted")
        return Person(
            id=user["id"],
            name=profile.get("display_name") or user.get("real_name") or user.get("name", ""),
            handle=user.get("name", ""),
            time_zone=user.get("tz") or "UTC",
            team=user.get("team_id", ""),
            is_admin=(is_home and _is_admin(user)) or (in_org and _is_admin(org)),
            is_guest=bool(is_restricted) or not is_colleague,
            is_active=not user.get("deleted"),
            full_name=profile.get("real_name") or user.get("real_name") or "",
            is_outsider=not is_colleague,
            is_bot=bool(user.get("is_bot")) or user["id"] in SYSTEM_USERS,
        )

    async def _load_groups(self, id: str) -> dict[str, list[str]]:
        body = await self._stored("groups", id, REFILL_SECONDS)
        return dict(json.loads(body)) if body else await self._fetch_groups(id)

    async def _fetch_groups(self, id: str) -> dict[str, list[str]]:
        """Return the ids and handles of each person's groups."""
        asked_at = time.time()
        try:
            ask = partial(self._api.call, "usergroups.list", include_users=True)
            answers = [await ask(team_id=team) for team in self._teams]
        except ChatRefused:
            return {}
        groups: dict[str, list[str]] = defaultdict(list)
        for group in (group for answer in answers for group in answer["usergroups"]):
            for user in group.get("users", ()):
                groups[user] += group["id"], group["handle"]
        await self._store.save("groups", [Entry(id, body=encode(groups))], asked_at)
        return groups

    async def _load_channel(self, channel: str) -> Channel | None:
        # Not every change to a channel has an event, so Slack is preferred while quota lasts.
        can_ask = await self._api.pacer.has_spare_quota("conversations.info")
        body = None if can_ask else await self._stored("channels", channel)
        return decode(Channel, body) if body else await self._fetch_channel(channel)

    async def _fetch_channel(self, channel: str) -> Channel | None:
        asked_at = time.time()
        try:
            info = (await self._api.call("conversations.info", channel=channel))["channel"]
        except ChatRefused:
            await self._correct("channels", Entry(channel), asked_at)
            return None
        await self._correct("channels", _channel_entry(info), asked_at)
        return _channel(info)

    async def _open_dm(self, user: str) -> str:
        if not (channel := await self._store.dm(user)):
            channel = str((await self._api.call("conversations.open", users=user))["channel"]["id"])
            await self._store.save_dm(user, channel)
        return channel


def _best_named(people: list[Person], name: str) -> list[Person]:
    """Prefer a whole name to a word of one, and someone who can be written to over the rest."""
    name = name.casefold()
    # Another organisation chooses its people's names, so they could pose as a colleague.
    names = {
        person: [each.casefold() for each in (person.handle, person.name, person.full_name)]
        for person in people
        if not person.is_outsider
    }
    whole = [person for person, own in names.items() if name in own]
    partly = [person for person, own in names.items() if name in " ".join(own).split()]
    for matches in whole, partly:
        if reachable := [each for each in matches if each.is_active and not each.is_bot]:
            return reachable
    return whole[:1]


def _channel(info: Json) -> Channel:
    is_dm = bool(info.get("is_im"))
    return Channel(
        id=info["id"],
        name=info.get("name", ""),
        is_private=is_dm or bool(info.get("is_private") or info.get("is_mpim")),
        is_dm=is_dm,
        is_shared=bool(info.get("is_ext_shared") or info.get("is_pending_ext_shared")),
        is_archived=bool(info.get("is_archived")),
        has_bot=is_dm or bool(info.get("is_member")),
    )


def _channel_entry(info: Json) -> Entry:
    channel = _channel(info)
    return Entry(channel.id, channel.name.casefold(), body=encode(channel))


def _is_admin(user: Json) -> bool:
    return bool(user.get("is_admin") or user.get("is_owner"))
