"""People and channels. Whoever or whatever cannot be looked up is given the least trust."""

import re
from dataclasses import replace

from grokdesk.config import ManifestFile
from grokdesk.core.policy import names_person
from grokdesk.errors import ChatRefused
from grokdesk.records import Channel, Json, Person
from grokdesk.slack.api import SlackApi
from grokdesk.slack.identity import Identity
from grokdesk.slack.recent import Recent

FEW_PEOPLE = 20  # looking these up one by one is cheaper than listing the workspace
SYSTEM_USERS = frozenset({"USLACK", "USLACKBOT"})

_CHANNEL_ID = re.compile(r"(?:^#?|<#|/archives/|/client/\w+/)([CG][A-Z0-9]{2,})(?:$|[|>/?])")


class SlackDirectory:
    def __init__(self, api: SlackApi, me: Identity, manifest_file: ManifestFile) -> None:
        self._api = api
        self._me = me
        self._manifest_file = manifest_file
        self._people = Recent(self._look_up_person)
        self._everyone = Recent(self._list_people)
        self._groups = Recent(self._list_groups)
        self._channels = Recent(self._look_up_channel)
        self._channel_ids = Recent(self._list_channels)
        self._dms = Recent(self._open_dm)

    async def person(self, user: str, *, fresh: bool = False) -> Person:
        return await self._with_groups(await self._people.get(user, fresh=fresh), fresh=fresh)

    async def channel(self, channel: str, *, fresh: bool = False) -> Channel:
        unseen = Channel(channel, is_private=True, is_shared=True, has_bot=False)
        return await self._channels.get(channel, fresh=fresh) or unseen

    def expect_channel(self, channel: str) -> None:
        self._channels.expect(channel)

    async def person_name(self, user: str) -> str:
        """Empty when quota is short, since a name is not worth holding up an answer."""
        if user == self._me.user:
            return self._me.name
        if user in self._people or await self._api.pacer.is_plentiful("users.info"):
            return (await self._people.get(user)).name
        return ""

    async def public_name(self, channel: str) -> str:
        """Empty for a private channel, and when quota is short."""
        if channel in self._channels or await self._api.pacer.is_plentiful("conversations.info"):
            found = await self.channel(channel)
            return "" if found.is_private else found.name
        return ""

    async def find_channel(self, reference: str) -> Channel | None:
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
            pages = self._api.pages("conversations.members", "members", channel=channel)
            return {member async for member in pages}
        except ChatRefused:
            return set()

    async def is_member(self, user: str, channel: str) -> bool:
        return user in await self.members(channel)

    async def has_guests(self, channel: str) -> bool:
        if not (members := await self.members(channel)):
            return True
        listed = await self._everyone.get() if len(members) > FEW_PEOPLE else []
        for member in members - {person.id for person in listed if not person.is_guest}:
            if member != self._me.user and (await self._people.get(member)).is_guest:
                return True
        return False

    async def admins(self) -> list[str]:
        """Those named in the manifest or, if it names nobody, the workspace's own."""
        people = [await self._with_groups(person) for person in await self._everyone.get()]
        staff = [person for person in people if person.is_active and not person.is_guest]
        entries = self._manifest_file.current.admins
        named = [p.id for p in staff if any(names_person(entry, p) for entry in entries)]
        return named or [person.id for person in staff if person.is_admin]

    async def dm(self, user: str) -> str:
        return await self._dms.get(user)

    async def _with_groups(self, person: Person, *, fresh: bool = False) -> Person:
        if not self._manifest_file.current.names_groups:
            return person
        groups = await self._groups.get(fresh=fresh)
        theirs = [group for group in groups if person.id in group.get("users", ())]
        return replace(person, groups=frozenset(g[key] for g in theirs for key in ("id", "handle")))

    async def _look_up_person(self, user: str) -> Person:
        try:
            return self._person((await self._api.call("users.info", user=user))["user"])
        except ChatRefused:
            return Person(user, user, is_guest=True)

    async def _list_people(self) -> list[Person]:
        users = [user async for user in self._api.pages("users.list", "members")]
        return [self._person(u) for u in users if not (u.get("is_bot") or u["id"] in SYSTEM_USERS)]

    def _person(self, user: Json) -> Person:
        profile = user.get("profile", {})
        enterprise = user.get("enterprise_user", {}).get("enterprise_id")
        is_home = user.get("team_id") == self._me.team
        is_colleague = is_home or (bool(enterprise) and enterprise == self._me.enterprise)
        is_restricted = user.get("is_restricted") or user.get("is_ultra_restricted")
        return Person(
            id=user["id"],
            name=profile.get("display_name") or user.get("real_name") or user.get("name", ""),
            handle=user.get("name", ""),
            time_zone=user.get("tz") or "UTC",
            team=user.get("team_id", ""),
            is_admin=is_home and bool(user.get("is_admin") or user.get("is_owner")),
            is_guest=bool(is_restricted) or not is_colleague,
            is_active=not user.get("deleted"),
        )

    async def _list_groups(self) -> list[Json]:
        try:
            return list((await self._api.call("usergroups.list", include_users=True))["usergroups"])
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
        pages = self._api.pages(
            "conversations.list", "channels", types="public_channel,private_channel"
        )
        return {channel["name"]: channel["id"] async for channel in pages}

    async def _open_dm(self, user: str) -> str:
        return str((await self._api.call("conversations.open", users=user))["channel"]["id"])
