"""Puts a card in its thread and in its approvers' direct messages, and keeps the copies alike."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.threads import Provenance
from grokdesk.errors import ChatRefused, OutcomeUnknown
from grokdesk.records import Call, CallState, ThreadRef
from grokdesk.slack.cards import Copy, card, reminder
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.markup import mentioned
from grokdesk.slack.poster import Post, Poster, Slot

MAX_MENTIONS = 20  # each may cost a look-up


class CardCopies:
    def __init__(self, poster: Poster, directory: SlackDirectory, calls: Calls) -> None:
        self._poster = poster
        self._directory = directory
        self._calls = calls
        self.on_update: list[Callable[[Call], Awaitable[None]]] = []

    async def post(self, call: Call, place: ThreadRef) -> None:
        """Post the copies that are missing. Raises ChatRefused if `place` takes none."""
        call = await self._calls.get(call.id) or call
        if call.private:  # so that a thread under a copy in a direct message is marked too
            await Provenance(self._calls.db).pass_on_mark(call.place, _owner(call))
        (_, main), *others = await self._copies(call)
        await self._post(call, place, main)
        await _each(self._post(call, *other) for other in others)

    async def update(self, call: Call) -> None:
        """Redraw every copy from the call as it now stands."""
        drawn = None
        # Another click may change it meanwhile, and its redrawing may overtake ours.
        while (call := await self._calls.get(call.id) or call) != drawn:
            posted = defaultdict[ThreadRef, list[Post]](list)
            for post in await self._poster.posts.of(_owner(call)):
                posted[post.place].append(post)
            if not posted:
                return
            copies = dict(await self._copies(call))
            former = Copy(is_direct=True, names=await self._names(call))
            await _each(
                self._redraw(call, place, copies.get(place, former), posts)
                for place, posts in posted.items()
            )
            for listener in self.on_update:
                await listener(call)
            drawn = call

    async def remind(self, call: Call) -> None:
        """Send one direct message to each person whom the card waits for."""

        async def send(user: str) -> None:
            place = ThreadRef(await self._directory.dm(user))
            (direct,) = await self.direct_copies(call, [user])
            copy = Copy(names=direct.names) if user == call.user else direct
            content = reminder(call, copy, await self.link_for(call, user))
            await self._poster.post(Slot(f"reminder:{call.id}", place), content)

        await _each(map(send, call.waits_for))

    async def link_for(self, call: Call, user: str) -> str:
        """A link to the copy that this person can open, or "" if there is none."""
        if user == call.user:
            place = await self._main_place(call)
        else:
            place = ThreadRef(await self._directory.dm(user))
        for post in await self._poster.posts.of(_owner(call)):
            if post.place == place and post.ts:
                return self._poster.me.link(place, post.ts)
        # An admin who asked for it could decide alone, so the others were sent nothing.
        return (await self.direct_copies(call, [user]))[0].thread_link

    async def direct_copies(self, call: Call, readers: list[str]) -> list[Copy]:
        """How each of these people is shown the card outside its thread."""
        if not readers:
            return []
        names, insiders = await self._names(call), await self._insiders(call, readers)
        link = self._poster.me.link(call.place)
        return [
            Copy(is_direct=True, reader=r, thread_link=link if r in insiders else "", names=names)
            for r in readers
        ]

    async def _copies(self, call: Call) -> list[tuple[ThreadRef, Copy]]:
        """Where the card belongs: first where its requester sees it, then with each approver."""
        approvers = [] if call.is_held else list(call.approvers)
        if call.approval == "admin" and not call.is_held:
            approvers = approvers or await self._directory.admins()
            approvers = [] if call.user in approvers and not call.is_unasked else approvers
        copies = [(await self._main_place(call), Copy(names=await self._names(call)))]

        async def add(copy: Copy) -> None:
            copies.append((ThreadRef(await self._directory.dm(copy.reader)), copy))

        # Even a member of the channel may not follow the thread, so each approver gets one.
        others = [user for user in approvers if user != call.user or call.is_unasked]
        await _each(map(add, await self.direct_copies(call, others)))
        return copies

    async def _main_place(self, call: Call) -> ThreadRef:
        if call.place.is_hidden:  # its origin chose where the first copy went
            posts = await self._poster.posts.of(_owner(call))
            return posts[0].place if posts else ThreadRef(await self._directory.dm(call.user))
        return call.place

    async def _insiders(self, call: Call, people: list[str]) -> set[str]:
        """Those of these people who may see the call's thread."""
        with suppress(ChatRefused):
            channel = await self._directory.channel(call.place.channel)
            if not (call.place.is_hidden or channel.is_dm):
                return (
                    await self._directory.members(channel.id) if channel.is_private else {*people}
                )
        return set()

    async def _names(self, call: Call) -> dict[str, str]:
        """The names of the people and public channels that the previewed text mentions."""
        texts = [call.sentence, *(call.shown.get(label, "") for label in call.markdown)]
        users, channels = mentioned("\n".join(texts))
        names = {}
        for user in sorted(users)[:MAX_MENTIONS]:
            with suppress(ChatRefused):
                names[user] = (await self._directory.person(user)).name
        for each in sorted(channels)[:MAX_MENTIONS]:
            with suppress(ChatRefused):
                channel = await self._directory.channel(each)
                if channel.name and not channel.is_private:
                    names[each] = channel.name
        return names

    async def _post(self, call: Call, place: ThreadRef, copy: Copy) -> None:
        if copy.is_direct and call.state is not CallState.AWAITING:
            return
        # After an edit, a new last message must not get its buttons before the rest is redrawn.
        if call.revision:
            posts = [p for p in await self._poster.posts.of(_owner(call)) if p.place == place]
            if posts and all(post.complete for post in posts):
                return
        for number, content in enumerate(card(call, copy)):
            await self._poster.post(Slot(_owner(call), place, str(number)), content)

    async def _redraw(self, call: Call, place: ThreadRef, copy: Copy, posts: list[Post]) -> None:
        contents = card(call, copy)
        slots = [Slot(_owner(call), place, str(number)) for number in range(len(contents))]
        unused = {post.key: post for post in posts}
        is_as_posted = bool(call.sentence) and not call.revision
        if is_as_posted and len(posts) < len(contents):
            return  # it is still being posted, and is redrawn after that
        # A decision changes only the last message.
        is_same = is_as_posted and len(posts) == len(contents)
        for slot, content in zip(slots, contents, strict=True):
            if (post := unused.pop(slot.key, None)) is None:
                await self._poster.post(slot, content)
            elif slot is slots[-1] or not is_same:
                # If the text cannot be changed, the buttons that follow it are not either.
                await self._poster.edit(post, content)
        for key in unused:
            await self._poster.abandon(replace(slots[0], part=key.rpartition("/")[2]))


def _owner(call: Call) -> str:
    return f"card:{call.id}"


async def _each(sends: Iterable[Awaitable[None]]) -> None:
    """Send side by side. A person or a message that Slack refuses does not hold up the rest."""
    for result in await asyncio.gather(*sends, return_exceptions=True):
        if result is not None and not isinstance(result, ChatRefused | OutcomeUnknown):
            raise result
