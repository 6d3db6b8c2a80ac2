"""The turn loop. Every step is saved, so a restart or an approval re-enters at the top."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, replace

import structlog

from grokdesk.agent.access import Access
from grokdesk.agent.admission import Admission, TurnWaiting
from grokdesk.agent.calls import CallExecutor
from grokdesk.agent.citations import cited
from grokdesk.agent.output_files import OutputFiles
from grokdesk.agent.pauses import PUT_OFF, Pause, PauseHook, Unpause
from grokdesk.agent.rounds import REMOTE_UNKNOWN, Rounds
from grokdesk.agent.store.claims import Claims
from grokdesk.agent.store.transcript import Transcript
from grokdesk.agent.turn import (
    NEW_TURN,
    NO_ANSWER,
    Ending,
    EndTurn,
    RunningTurns,
    Turn,
    TurnCancelled,
    Turns,
    TurnState,
)
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import (
    NO_ACTIONS_FOR_GUESTS,
    OUR_FAULT,
    ChatRefused,
    ModelBusy,
    ModelError,
    ModelRejected,
)
from grokdesk.policy import reaches_outside
from grokdesk.ports import Briefing, Chat, Directory, Edits, Origin, Reply
from grokdesk.records import (
    Call,
    Footer,
    Item,
    Notice,
    Outcome,
    Person,
    Question,
    Request,
    TurnRequest,
)
from grokdesk.runtime.events import Events, TurnEnded, TurnStarted
from grokdesk.runtime.queue import OUTAGES, Journal, Postponed
from grokdesk.runtime.tasks import FairSlots
from grokdesk.text import digest

OUT_OF_ROUNDS = (
    "I reached my limit of {} steps for one request before I had an answer. "
    "Ask me to continue, or ask for a smaller part."
)
ENDED_EARLY = "The request above ended early ({}) Do not take it up again unless you are asked to."
OUTSIDE_CLOSED = "This thread holds internal data, so I do not search the web or X here unasked."
NOTICE_SECONDS = 365 * 86400  # how long a thread is not told the same again
SUMMARISED = "This thread grew too long for Grok, so its older part was summarised."


log = structlog.get_logger()


@dataclass
class Loop:
    db: Database
    manifest_file: ManifestFile
    directory: Directory
    chat: Chat
    origins: Mapping[str, Origin]
    briefings: Sequence[Briefing]
    pauses: Sequence[PauseHook]
    events: Events
    access: Access
    admission: Admission
    edits: Edits
    rounds: Rounds
    output_files: OutputFiles
    calls: CallExecutor
    running: RunningTurns

    def __post_init__(self) -> None:
        self._turns = Turns(self.db)
        self._slots = FairSlots(lambda: self.manifest_file.current.limits.max_concurrent_turns)

    async def handle(self, request: TurnRequest) -> None:
        """Answer a question, or resume its turn once a card has been decided."""
        async with self._slot(request) as request:
            if not request.is_first_attempt:
                request = await self.edits.latest(request)
            if not await self.admission.is_to_be_answered(request):
                return
            if (origin := self.origins.get(request.origin)) is None:
                raise Postponed("the feature that began this turn is not running")
            if not (isinstance(request, Unpause) and await self._has_gone_on(request)):
                await self._run_turn(request, origin)

    async def _has_gone_on(self, request: Unpause) -> bool:
        """Whether another request has taken a paused turn further, and left this one no work."""
        state = await self._turns.state(request)
        return not (state.needs_model or state.said or state.ending)

    async def _run_turn(self, request: TurnRequest, origin: Origin) -> None:
        with self.running.track(request) as scope:
            self.directory.note_request(request)
            self.directory.expect_channel(request.place.channel)
            asker = await self.directory.person(request.user)
            self.events.emit(TurnStarted(request))
            async with aclosing(await origin.reply(request, asker, scope.set)) as reply:
                turn, pause = Turn(request, reply, scope, self.events), None
                try:
                    state, pause = await self._converse(turn, await self._load(turn, origin, asker))
                except OUTAGES:
                    raise
                except Exception as error:
                    await self._turns.end(request, await self._ending_for(error, request, origin))
                    state = await self._turns.state(request)
                state = await self._deliver(turn, reply, state, pause)
        self.events.emit(_ended(state))

    async def _converse(self, turn: Turn, state: TurnState) -> tuple[TurnState, Pause | None]:
        """Run the model's calls and ask it again, until it answers or must wait for a person."""
        if state.calls:
            await self.calls.redraw_finished(turn, state.calls)
        while True:
            if state.is_waiting:
                await self.calls.settle(turn, state.calls)
                state = await self._turns.state(turn.request)
            if not state.needs_model:
                # It may have been stopped since its state was read.
                return await self._turns.state(turn.request) if turn.scope.is_set else state, None
            for hook in self.pauses if state.calls and not turn.scope.is_set else ():
                if pause := await hook(turn.request):
                    return await self._turns.state(turn.request), pause
            if len(state.answers) >= (limit := self.manifest_file.current.limits.max_rounds):
                raise EndTurn(Notice(OUT_OF_ROUNDS.format(limit)))
            if state.remote_is_open:
                raise EndTurn(Notice(f"I was interrupted. {REMOTE_UNKNOWN}"))
            state = await self.rounds.ask(turn)

    @asynccontextmanager
    async def _slot(self, request: TurnRequest) -> AsyncIterator[TurnRequest]:
        """Hold one of `max_concurrent_turns` slots. A stopped turn needs none to say so."""
        if not (has_slot := self._slots.try_acquire(request.user)):
            request = replace(request, is_first_attempt=False)  # it may be stopped as it waits
            with self.running.track(request) as scope, suppress(TurnCancelled):
                if not (await self._turns.state(request)).ending:
                    self.events.emit(TurnWaiting(request))
                    await scope.run(self._slots.acquire(request.user))
                    has_slot = True
        try:
            yield request
        finally:
            if has_slot:
                self._slots.release(request.user)

    async def _load(self, turn: Turn, origin: Origin, asker: Person) -> TurnState:
        """Put a new question in the transcript, or replay what a restart interrupted."""
        request = turn.request
        state = NEW_TURN if request.is_first_attempt else await self._turns.state(request)
        if state.said and state.is_private:
            turn.allow_only(await turn.trusted_urls.read(self.db, request.place))
        for answer in state.said:
            turn.begin_round()
            turn.write(answer.text)
            turn.end_round()
        if isinstance(request, Question) and not state.has_question and not state.ending:
            items = await turn.scope.run(self._read(request, origin, asker))
            return await self._turns.record_question(request, items)
        return state

    async def _read(self, request: Question, origin: Origin, asker: Person) -> list[Item]:
        """The features' briefings, then what the origin reads, which ends with the question."""
        items = await origin.read(request, asker)
        briefed = [item for brief in self.briefings for item in await brief(request, asker)]
        return [*briefed, *items]

    async def _ending_for(self, error: Exception, request: Request, origin: Origin) -> Ending:
        """What the thread is told of an error. Raises Postponed if the origin can wait it out."""
        match error:
            case TurnCancelled():
                # Whoever cancels a turn records why. If nobody has, its thread is gone.
                return Ending(Notice("I could not reply in this thread."))
            case EndTurn():
                return error.ending
            case ModelBusy() if await Journal(self.db).age(request) < origin.max_delay_seconds:
                raise Postponed(str(error)) from error
            case ModelError():
                return Ending(Notice(str(error)), erase=isinstance(error, ModelRejected))
        log.error("turn failed", exc_info=error)
        return Ending(Notice(OUR_FAULT))

    async def _deliver(
        self, turn: Turn, reply: Reply, state: TurnState, pause: Pause | None
    ) -> TurnState:
        """Finish the reply with its receipt, or take it back if the question was withdrawn."""
        request = turn.request
        if ending := state.ending:
            await self.calls.close_open_calls(turn)
            state = await self._turns.state(request)
            if ending.erase:
                # The question may have been on its way in when it was first erased.
                await self._turns.end(request, ending)
            if ending.notice is None:
                await reply.discard()
                return state
            if state.has_question and not ending.erase:
                note = Item("note", ENDED_EARLY.format(ending.notice.text))
                await Transcript(self.db).add(request, "ending", [note])
        try:
            footer = await self._footer(turn, state, pause)
            if state.files:
                missing = await self.output_files.deliver(turn, state)
                footer = replace(footer, remarks=footer.remarks + missing)
            # Before a card, a message that has shown only steps would be left with nothing in it.
            is_empty = (state.is_waiting or pause) and not turn.has_text and footer == Footer()
            await (reply.discard() if is_empty else reply.finish(footer))
        except ChatRefused as refusal:
            link = self.chat.link(request.place)
            text = f"I could not post my answer in {link}. Slack refused: {refusal.reason}."
            await self.chat.notify(f"{request.key}:undelivered", request.user, Notice(text))
        return state

    async def _footer(self, turn: Turn, state: TurnState, pause: Pause | None) -> Footer:
        """Build the receipt from the records, so that the model cannot forge it."""
        calls = state.receipt(turn.request, has_text=turn.has_text)
        notice = state.ending.notice if state.ending else None
        calls = tuple(
            call
            for call in calls
            if not (call.outcome is Outcome.REFUSED and PUT_OFF in call.result)
        )
        if pause and not notice:
            notice = pause.notice
        elif not (notice or turn.has_text or calls or state.is_waiting or state.files):
            notice = Notice(NO_ANSWER)
        # Research done before a card is what the answer after it rests on, so it is listed there.
        research = state.answers if turn.has_text or not state.is_waiting else ()
        citing: list[Item | Call] = [*research, *calls]
        answer = "\n".join(each.text for each in state.said)
        citations = cited(state.calls, answer) if state.calls and answer.strip() else ()
        remarks = await self._not_yet_said(turn.request, state.remarks)
        remarks += (SUMMARISED,) if state.was_summarised else ()
        if state.is_private and await self._must_say_closed(turn):
            remarks += (OUTSIDE_CLOSED,)
        if calls and (await self.directory.person(turn.request.user)).is_guest:
            remarks += (NO_ACTIONS_FOR_GUESTS,)
        is_final = turn.has_text and not notice and state.said and not state.said[-1].calls
        return Footer(
            answers=turn.request.turn if is_final else "",
            notice=notice,
            tools_used=tuple(
                dict.fromkeys(tool for answer in research for tool in answer.tools_used)
            ),
            calls=calls,
            remarks=remarks,
            sources=tuple(dict.fromkeys(source for each in citing for source in each.sources)),
            citations=citations,
        )

    async def _not_yet_said(self, request: Request, remarks: tuple[str, ...]) -> tuple[str, ...]:
        """The remarks that are new to the thread. Those on a new upload always are."""
        if isinstance(request, Question) and request.files:
            return remarks
        new = []
        for remark in remarks:
            key = f"remark {digest(remark)} in {request.place}"
            if await Claims(self.db).take(key, request.key, NOTICE_SECONDS):
                new.append(remark)
        return tuple(new)

    async def _must_say_closed(self, turn: Turn) -> bool:
        """Whether to say that searches are closed. One request says so, even if it is rerun."""
        request = turn.request
        try:
            context = await self.access.context(request)
        except ChatRefused:  # a remark is not worth losing the answer for
            return False
        unmarked = replace(context, private=False, only_source="")
        if not (context.private and reaches_outside(self.manifest_file.current, unmarked)):
            return False
        key = f"outside closed in {request.place}"
        return await Claims(self.db).take(key, request.key, NOTICE_SECONDS)


def _ended(state: TurnState) -> TurnEnded:
    if state.ending is None:
        return TurnEnded("awaiting_approval" if state.is_waiting else "answered")
    if state.ending.notice is None:
        return TurnEnded("withdrawn")
    return TurnEnded("bug" if state.ending.notice.text == OUR_FAULT else "ended_early")
