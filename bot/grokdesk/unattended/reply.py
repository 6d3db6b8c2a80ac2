"""The reply of an unattended run: one finished answer, or silence."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Generic

from grokdesk.agent.privacy import disarm_links
from grokdesk.agent.store.threads import Provenance
from grokdesk.agent.store.transcript import Transcript
from grokdesk.agent.turn import NO_ANSWER, Turns, TurnState
from grokdesk.declare import action
from grokdesk.errors import ActionError, ChatRefused, OutcomeUnknown
from grokdesk.ports import NullProgress
from grokdesk.records import Call, Footer, Item, Json, Notice, Outcome, Request, ThreadRef
from grokdesk.slack.blocks import footer_blocks
from grokdesk.slack.markdown import escape_pings, split
from grokdesk.slack.poster import Posts, Slot
from grokdesk.unattended.jobs import J
from grokdesk.unattended.owners import Owners

ORIGIN = "This thread begins with what you posted for a {} of <@{}>."


@action(read_only=True, private=False)
async def nothing_to_report() -> str:
    """End this run with no post, because there is nothing new or useful to tell."""
    return "Nothing will be posted. End your turn now."


nothing_to_report.origin_only = True


class FinalReply(NullProgress, ABC, Generic[J]):
    """Shows nothing while the run works. A subclass says where it posts, and records the result."""

    def __init__(self, owners: Owners, run: Request) -> None:
        self.owners = owners
        self.run = run
        self.db = owners.access.db

    @abstractmethod
    async def job(self) -> J | None:
        """The run's job as it is now, or None if it was deleted."""

    @abstractmethod
    async def destination(self, job: J) -> ThreadRef:
        """Where to post. An ActionError pauses the job."""

    @abstractmethod
    def credit(self, job: J) -> Sequence[Json]:
        """The elements of the line under the answer, which says what caused it."""

    @abstractmethod
    async def succeeded(self, job: J, *, posted: bool) -> None: ...

    @abstractmethod
    async def failed(self, job: J, why: Notice) -> None: ...

    async def background(self) -> list[Item]:
        """What a follow-up under a top-level post is told, besides the post."""
        return []

    async def finish(self, footer: Footer) -> None:
        job, state = await self.job(), await Turns(self.db).state(self.run)
        if job is None or (state.is_waiting and not state.ending):
            return
        if any(map(_asks_for_silence, state.calls)):
            await self.succeeded(job, posted=False)
        elif footer.notice or not _answer(state):
            await self.failed(job, footer.notice or Notice(NO_ANSWER))
        else:
            await self._deliver(job, state, footer)

    async def discard(self) -> None:
        """Nothing has been shown."""

    async def aclose(self) -> None:
        """Nothing is held."""

    def foot(self, job: J, footer: Footer) -> list[Json]:
        """The blocks under a post: its footer, then the line that says what caused it."""
        return [*footer_blocks(footer), {"type": "context", "elements": list(self.credit(job))}]

    async def post_in_parts(
        self, text: str, foot: Sequence[Json], slot_for: Callable[[int], Awaitable[Slot]]
    ) -> None:
        """Post text in as many messages as it needs, numbered from 1, and `foot` under the last."""
        parts = split(escape_pings(text))
        for number, part in enumerate(parts, start=1):
            is_last = number == len(parts)
            slot = replace(await slot_for(number), is_last=is_last)
            await self.owners.chat.poster.post_markdown(slot, part, foot if is_last else ())

    async def _deliver(self, job: J, state: TurnState, footer: Footer) -> None:
        run = self.run
        answer = await disarm_links(self.db, run.place, _answer(state))
        # This is the run's only message, so its receipt also covers what came before a card.
        sources = [*footer.sources, *(url for call in state.calls for url in call.sources)]
        footer = replace(footer, calls=state.calls, sources=tuple(dict.fromkeys(sources)))
        try:
            to = await self.destination(job)  # asked again, as a card may have waited for hours
            await Provenance(self.db).pass_on_mark(run.place, run.turn)
            await self._post(job, to, answer, footer)
        except ActionError as refusal:
            await self.owners.pause(run.turn, job, str(refusal))
        except ChatRefused as error:
            await self.failed(job, Notice(f"Slack refused its post: {error.reason}."))
        except OutcomeUnknown as error:
            await self.failed(job, Notice(f"Posting its answer failed: {error}"))
        else:
            if not to.thread:
                await self._open_threads(to.channel, answer)
            await self.succeeded(job, posted=True)

    async def _post(self, job: J, to: ThreadRef, answer: str, footer: Footer) -> None:
        async def slot_for(number: int) -> Slot:
            return Slot(self.run.turn, to, str(number))

        foot = self.foot(job, footer) + self.owners.chat.poster.extras(self.run.turn)
        await self.post_in_parts(answer, foot, slot_for)

    async def _open_threads(self, channel: str, answer: str) -> None:
        """A follow-up under the post starts from its words, and keeps their private mark."""
        run, transcript = self.run, Transcript(self.db)
        private = (await transcript.flags(run.place)).private
        for post in await Posts(self.db).of(run.turn):
            thread = ThreadRef(channel, post.ts)
            items = [
                Item("note", ORIGIN.format(self.owners.noun, run.user)),
                *await self.background(),
                Item("assistant", answer, private=private, messages=(str(thread),)),
            ]
            await transcript.add(replace(run, key=post.key, place=thread), "post", items)


def _answer(state: TurnState) -> str:
    return state.answers[-1].text.strip() if state.answers else ""


def _asks_for_silence(call: Call) -> bool:
    return call.name == nothing_to_report.name and call.outcome is Outcome.DONE
