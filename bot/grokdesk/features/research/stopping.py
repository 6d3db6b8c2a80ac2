"""The ways to stop a run: its button, the word "stop", and `/grok stop`."""

from dataclasses import dataclass

from grokdesk.agent.access import Access
from grokdesk.features.research.store import RunStore
from grokdesk.policy import Manage
from grokdesk.ports import Chat
from grokdesk.records import Click, Notice, Request, ThreadRef

ENDED = Notice("This research has already ended, or is stopping.")


@dataclass(frozen=True)
class RunStopper:
    runs: RunStore
    access: Access
    chat: Chat

    async def on_click(self, click: Click) -> None:
        running = await self.runs.running_in(ThreadRef(click.place.channel))
        if click.value not in running:
            return await self.chat.whisper(click, ENDED)
        owner, place = running[click.value]
        context = await self.access.context(click, fresh=True)
        if refusal := self.access.decide(context, Manage(owner)).refusal:
            return await self.chat.whisper(click, Notice(refusal))
        return await self.runs.stop(place, click.value)

    async def stop(self, order: Request) -> int:
        """Stop a person's runs in the order's thread or channel, and count them."""
        running = await self.runs.running_in(order.place)
        theirs = {id: place for id, (owner, place) in running.items() if owner == order.user}
        for id, place in theirs.items():
            await self.runs.stop(place, id)
        return len(theirs)
