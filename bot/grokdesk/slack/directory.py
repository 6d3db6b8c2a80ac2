"""Cached look-ups of people and channels. Whatever cannot be looked up gets the least trust."""

import asyncio
import itertools
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextvars import Context
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from grokdesk.config import ManifestFile
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.policy import names_person
from grokdesk.records import Channel, Json, Person
from grokdesk.slack.api import SlackApi
from grokdesk.slack.identity import Identity

CACHE_SECONDS = 60
RENEW_SECONDS = 45

T = TypeVar("T")
Key = tuple[str, ...]

MAX_SINGLE_LOOKUPS = 20  # for more people, listing the workspace is cheaper
SYSTEM_USERS = frozenset({"USLACK", "USLACKBOT"})

_CHANNEL_ID = re.compile(r"(?:^#?|<#|/archives/|/client/\w+/)([CG][A-Z0-9]{2,})(?:$|[|>/?])")


@dataclass(frozen=True)
class _Entry(Generic[T]):
    value: T
    number: int  # counts look-ups in the order in which they started
    arrived_at: float  # not when it was asked for, since it may have waited a minute for quota


class RefreshingCache(Generic[T]):
    """An async cache that renews entries in use before they expire. Callers share a look-up."""

    def __init__(
        self, look_up: Callable[..., Awaitable[T]], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._look_up = look_up
        self._clock = clock
        self._entries: dict[Key, _Entry[T]] = {}  # in the order of their arrival
        self._in_flight: dict[Key, asyncio.Task[T]] = {}
        self._numbers = itertools.count()

    def __contains__(self, name: str) -> bool:
        return self._age((name,)) < CACHE_SECONDS

    async def get(self, *key: str, fresh: bool = False) -> T:
        """Return the value. `fresh` forces a new look-up, which no other caller waits for."""
        if fresh:
            return await asyncio.shield(self._start_lookup(key))
        if (age := self._age(key)) >= CACHE_SECONDS:
            return await asyncio.shield(self._shared_lookup(key))
        if age >= RENEW_SECONDS:
            self._shared_lookup(key, Context())  # outside the caller's turn
        return self._entries[key].value

    def expect(self, name: str) -> None:
        """Start a look-up in the background, for a value that will soon be needed."""
        if name not in self:
            self._shared_lookup((name,))

    def _age(self, key: Key) -> float:
        return (
            self._clock() - self._entries[key].arrived_at if key in self._entries else CACHE_SECONDS
        )

    def _shared_lookup(self, key: Key, context: Context | None = None) -> asyncio.Task[T]:
        if key not in self._in_flight:
            self._in_flight[key] = self._start_lookup(key, context)
            self._in_flight[key].add_done_callback(lambda _: self._in_flight.pop(key))
        return self._in_flight[key]

    def _start_lookup(self, key: Key, context: Context | None = None) -> asyncio.Task[T]:
        number = next(self._numbers)

        async def look_up() -> T:
            return await self._look_up(*key)

        def keep(task: asyncio.Task[T]) -> None:
            is_stale = key in self._entries and self._entries[key].number > number
            if not (task.cancelled() or task.exception() or is_stale):
                self._store(key, _Entry(task.result(), number, self._clock()))

        task = asyncio.create_task(look_up(), context=context)
        task.add_done_callback(keep)
        return task

    def _store(self, key: Key, entry: _Entry[T]) -> None:
        self._entries.pop(key, None)
        while self._entries and self._age(oldest := next(iter(self._entries))) >= CACHE_SECONDS:
            del self._entries[oldest]
        self._entries[key] = entry


class SlackDirectory:
    def __init__(self, api: SlackApi, me: Identity, manifest_file: ManifestFile) -> None:
        self._api = api
        self._me = me
        self._manifest_file = manifest_file
        # An organisation's token must name a workspace when it lists. Any other must not.
        self._teams = me.org_teams or (None,)
        self._people = RefreshingCache(self._look_up_person)
        self._everyone = RefreshingCache(self._list_people)
        self._groups = RefreshingCache(self._list_groups)
        self._channels = RefreshingCache(self._look_up_channel)
        self._channel_ids = RefreshingCache(self._list_channels)
        self._members = RefreshingCache(self._list_members)
        self._dms = RefreshingCache(self._open_dm)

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
        return ""

    async def public_name(self, channel: str) -> str:
        """Return a channel's name, or "" if it is private or quota is short."""
        if channel in self._channels or await self._api.pacer.has_spare_quota("conversations.info"):
            found = await self.channel(channel)
            return "" if found.is_private else found.name
        return ""

    async def find_channel(self, reference: str) -> Channel | None:
        """Find a channel by its name, id, mention or link."""
        reference = reference.strip()
        if match := _CHANNEL_ID.search(reference):
            found = await self._channels.get(match[1], fresh=True)
            if found or not reference.lstrip("#").isalnum():  # "GENERAL" is a name after all
                return found
        name = reference.removeprefix("#").casefold()
        for fresh in (False, True):  # it may be new, or a name may have moved to another channel
            if channel_id := (await self._channel_ids.get(fresh=fresh)).get(name):
                found = await self._channels.get(channel_id, fresh=True)
                if found and found.name == name:
                    return found
        return None

    async def members(self, channel: str) -> set[str]:
        try:
            return await self._list_members(channel)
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
        listed = await self._everyone.get() if len(users) > MAX_SINGLE_LOOKUPS else []
        if any(person.is_guest and person.id in users for person in listed):
            return True
        others = list(users - {person.id for person in listed})
        for start in range(0, len(others), MAX_SINGLE_LOOKUPS):
            people = await asyncio.gather(
                *map(self._people.get, others[start : start + MAX_SINGLE_LOOKUPS])
            )
            if any(person.is_guest for person in people):
                return True
        return False

    async def admins(self) -> list[str]:
        """Return the manifest's admins or, if it names nobody, the workspace's."""
        people = [await self._with_groups(person) for person in await self._everyone.get()]
        staff = [person for person in people if person.is_active and not person.is_guest]
        entries = self._manifest_file.current.admins
        named = [p.id for p in staff if any(names_person(entry, p) for entry in entries)]
        return named or [person.id for person in staff if person.is_admin]

    async def dm(self, user: str) -> str:
        """Return the id of the bot's direct message channel with a user."""
        return await self._dms.get(user)

    async def _with_groups(self, person: Person, *, fresh: bool = False) -> Person:
        if not self._manifest_file.current.may_name_groups:
            return person
        groups = await self._groups.get(fresh=fresh)
        theirs = [group for group in groups if person.id in group.get("users", ())]
        return replace(person, groups=frozenset(g[key] for g in theirs for key in ("id", "handle")))

    async def _look_up_person(self, user: str) -> Person:
        try:
            return self._person((await self._api.call("users.info", user=user))["user"])
        except ChatRefused:
            return Person(user, user, is_guest=True)

    async def _list_members(self, channel: str) -> set[str]:
        pages = self._api.pages("conversations.members", "members", channel=channel)
        return {member async for member in pages}

    async def _list_people(self) -> list[Person]:
        users = await self._list("users.list", "members")
        return [self._person(u) for u in users if not (u.get("is_bot") or u["id"] in SYSTEM_USERS)]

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
        )

    async def _list_groups(self) -> list[Json]:
        try:
            ask = partial(self._api.call, "usergroups.list", include_users=True)
            answers = [await ask(team_id=team) for team in self._teams]
            return [group for answer in answers for group in answer["usergroups"]]
        except ChatRefused:
            return []

    async def _look_up_channel(self, channel: str) -> Channel | None:
        try:
            info = (await self._api.call("conversations.info", channel=channel))["channel"]
        except ChatRefused:
            return None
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

    async def _list_channels(self) -> dict[str, str]:
        types = "public_channel,private_channel"
        by_name = defaultdict(list)
        for channel in await self._list("conversations.list", "channels", types=types):
            by_name[channel["name"]].append(channel)
        # Two workspaces can each have a #general. It means the one that the bot is in, or neither.
        meant = ([c for c in same if c.get("is_member")] or same for same in by_name.values())
        return {found[0]["name"]: found[0]["id"] for found in meant if len(found) == 1}

    async def _list(self, method: str, field: str, **arguments: str) -> list[Json]:
        found = {}
        for team in self._teams:
            async for entry in self._api.pages(method, field, team_id=team, **arguments):
                found[entry["id"]] = entry
        return list(found.values())

    async def _open_dm(self, user: str) -> str:
        return str((await self._api.call("conversations.open", users=user))["channel"]["id"])


def _is_admin(user: Json) -> bool:
    return bool(user.get("is_admin") or user.get("is_owner"))
