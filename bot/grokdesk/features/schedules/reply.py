"""A run's reply. It shows nothing on the way, and posts only a finished answer."""

from dataclasses import replace

from grokdesk.agent.privacy import disarm_links
from grokdesk.agent.turn import NO_ANSWER, TurnState
from grokdesk.errors import ActionError, ChatRefused, OutcomeUnknown
from grokdesk.features.schedules.actions import nothing_to_report
from grokdesk.features.schedules.runs import Runs, schedule_of
from grokdesk.features.schedules.store import Schedule
from grokdesk.ports import NullProgress
from grokdesk.records import Call, Footer, Item, Notice, Outcome, Request, ThreadRef
from grokdesk.services import Services
from grokdesk.slack import blocks
from grokdesk.slack.blocks import footer_blocks
from grokdesk.slack.markdown import escape_pings, split
from grokdesk.slack.poster import Poster, Slot

ORIGIN = "This thread begins with what you posted for a schedule of <@{}>."


class RunReply(NullProgress):
    def __init__(self, services: Services, poster: Poster, runs: Runs, request: Request) -> None:
        self._services = services
        self._store = services.store
        self._poster = poster
        self._runs = runs
        self._request = request

    async def finish(self, footer: Footer) -> None:
        run = self._request
        schedule = await self._store.schedules.get(schedule_of(run.place))
        state = await self._store.turns.state(run)
        if schedule is None or (state.is_waiting and not state.ending):
            return
        if any(map(_asks_for_silence, state.calls)):
            await self._store.schedules.succeeded(schedule.id, self._services.queue.now(), "")
        elif footer.notice or not _answer(state):
            await self._runs.fail(run, schedule, footer.notice or Notice(NO_ANSWER))
        else:
            await self._deliver(schedule, state, footer)

    async def discard(self) -> None:
        """Nothing has been shown."""

    async def aclose(self) -> None:
        """Nothing is held."""

    async def _deliver(self, schedule: Schedule, state: TurnState, footer: Footer) -> None:
        run = self._request
        answer = await disarm_links(self._services.db, run.place, _answer(state))
        # This is the run's only message, so its receipt also covers what came before a card.
        sources = [*footer.sources, *(url for call in state.calls for url in call.sources)]
        footer = replace(footer, calls=state.calls, sources=tuple(dict.fromkeys(sources)))
        try:
            await self._runs.channel_for(schedule, run.place)  # a card may have waited for hours
            await self._store.provenance.pass_on_mark(run.place, run.turn)
            await self._post(answer, footer)
        except ActionError as refusal:
            await self._runs.pause(run.turn, schedule, str(refusal))
        except (ChatRefused, OutcomeUnknown) as error:
            await self._runs.fail(run, schedule, Notice(f"Posting its answer failed: {error}"))
        else:
            await self._open_threads(answer)
            await self._store.schedules.succeeded(schedule.id, self._services.queue.now(), run.turn)

    async def _post(self, answer: str, footer: Footer) -> None:
        run, parts = self._request, split(escape_pings(answer))
        foot = [*footer_blocks(footer), *blocks.small_print(f"Scheduled by <@{run.user}>")]
        for number, part in enumerate(parts, start=1):
            is_last = number == len(parts)
            slot = Slot(run.turn, ThreadRef(run.place.channel), str(number), is_last)
            await self._poster.post_markdown(slot, part, foot if is_last else ())

    async def _open_threads(self, answer: str) -> None:
        """A follow-up under the post starts from its words, and keeps their private mark."""
        run = self._request
        private = (await self._store.transcript.marks(run.place)).private
        for post in await self._store.posts.of(run.turn):
            thread = ThreadRef(run.place.channel, post.ts)
            items = [
                Item("note", ORIGIN.format(run.user)),
                Item("assistant", answer, private=private, messages=(str(thread),)),
            ]
            await self._store.transcript.add(
                replace(run, key=post.key, place=thread), "post", items
            )


def _answer(state: TurnState) -> str:
    return state.answers[-1].text.strip() if state.answers else ""


def _asks_for_silence(call: Call) -> bool:
    return call.name == nothing_to_report.name and call.outcome is Outcome.DONE
