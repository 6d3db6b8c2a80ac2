"""Takes an approved run from wherever it stands to its delivery, and shows its progress."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog

from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.threads import Fetch, Provenance
from grokdesk.agent.workspace import ReportHook
from grokdesk.db.database import Database
from grokdesk.errors import OUR_FAULT, ChatRefused, ChatUnavailable, Refused, StoreUnavailable
from grokdesk.features.research.records import (
    Knowledge,
    ResearchEnded,
    Run,
    RunResearch,
    WriteUp,
    run_key,
)
from grokdesk.features.research.report import Result, result_of
from grokdesk.features.research.rights import SEARCH_KNOWLEDGE, Rights
from grokdesk.features.research.steps import Steps, digests
from grokdesk.features.research.store import RunStore
from grokdesk.policy import GUEST_HAS_JOINED
from grokdesk.ports import Chat, Queue
from grokdesk.records import Button, Call, Notice, Report, usd
from grokdesk.runtime.queue import OUTAGES

STOP_BUTTON = "stop_research"
WATCH_SECONDS = 0.25  # how soon a stop or an erasure is noticed, on any replica
MAX_WRITE_UPS = 2
STOPPED = "The research was stopped."
NOT_SEARCHED = "Company knowledge was not used."
CHANGED = "What it drew on in company knowledge changed, or is no longer open here."
ERASED = Notice("This research was erased.")

log = structlog.get_logger()


@dataclass(frozen=True)
class Runner:
    db: Database
    rights: Rights
    steps: Steps
    chat: Chat
    queue: Queue
    report_hooks: Sequence[ReportHook]

    async def run(self, request: RunResearch) -> None:
        runs = RunStore(self.db)
        call, run = await Calls(self.db).get(request.call), await runs.get(request.call)
        if call and run:
            # It is approved, so it runs even if Slack refuses its progress message.
            with suppress(ChatRefused):
                await self.chat.announce(request.key, call.place, _progress(call, "Researching…"))
            ending = await self._work_and_deliver(call)
            spent = f"It cost {usd(await self.steps.spent(call, run))}."
            await self.chat.revise(request.key, Notice(f"{ending} {spent}"))
            await runs.save(call, None)
        if not await runs.exists(request.call):
            await self.chat.revise(request.key, ERASED)

    async def _work_and_deliver(self, call: Call) -> str:
        """Do the work and deliver it. Returns the last words of the progress message."""
        try:
            return await self._deliver(call, await self._until_stopped(call))
        except Refused as refusal:
            return f"Research ended, and I did not post its report. {refusal}"
        except ChatRefused as refusal:
            text = f"Research ended, but Slack refused its report: {refusal.reason}."
            with suppress(ChatRefused):  # its thread may be closed to the progress message too
                await self.chat.notify(f"{run_key(call.id)}:refused", call.user, Notice(text))
            return text
        except OUTAGES:
            raise
        except Exception:
            log.exception("research failed")
            return f"Research failed. {OUR_FAULT}"

    async def _until_stopped(self, call: Call) -> Knowledge | None:
        """`_work`, or None if a stop or an erasure cancels it."""
        runs = RunStore(self.db)
        if not await runs.is_running(call.id):
            return None
        work = asyncio.create_task(self._work(call))
        try:
            while not (await asyncio.wait([work], timeout=WATCH_SECONDS))[0]:
                with suppress(StoreUnavailable):  # not worth losing a paid step for
                    if not await runs.is_running(call.id):
                        return None
            return work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    async def _work(self, call: Call) -> Knowledge | None:
        """Take the steps that are left, saving each. Returns company knowledge as it is now."""
        runs = RunStore(self.db)
        if (run := await runs.get(call.id)) is None:
            return None
        total = len(run.web_questions)
        for number in range(len(run.steps), total):
            question = run.web_questions[number]
            doing = f"Researching on the web ({number + 1} of {total}): {question}"
            if not await self._show_step(call, run, doing):
                return None
            step = await self.steps.ask_the_web(call, run, question)
            await runs.save(call, run := replace(run, steps=(*run.steps, step)))
        doing = "Researching what the team knows."
        if run.knowledge_questions and not await self._show_step(call, run, doing):
            return None
        knowledge = await self.steps.search_knowledge(call, run)
        for _ in range(MAX_WRITE_UPS):
            if _is_usable(run.write_up, knowledge):
                break
            if not await self._show_step(call, run, "Research gathered. Writing the report."):
                return None
            write_up = await self.steps.write_up(call, run, knowledge)
            await runs.save(call, run := replace(run, write_up=write_up))
            # Searching is free, so rights and audience are rechecked by searching again.
            knowledge = await self.steps.search_knowledge(call, run)
        return knowledge

    async def _show_step(self, call: Call, run: Run, doing: str) -> bool:
        """Show the next step, and say whether it is still wanted."""
        spent = f"{usd(await self.steps.spent(call, run))} of at most {usd(run.max_ticks)}"
        with suppress(ChatUnavailable):
            await self.chat.revise(
                run_key(call.id), _progress(call, f"{doing}\nSpent so far: {spent}.")
            )
        return await RunStore(self.db).is_running(call.id)

    async def _deliver(self, call: Call, knowledge: Knowledge | None) -> str:
        if (run := await RunStore(self.db).get(call.id)) is None:
            return ERASED.text
        is_stopped = knowledge is None
        if knowledge is None and run.write_up:
            knowledge = await self.steps.search_knowledge(call, run)
        if knowledge is None:
            knowledge = Knowledge(problems=(NOT_SEARCHED,) * bool(run.knowledge_questions))
        if run.write_up and not _is_usable(run.write_up, knowledge):
            run = replace(run, write_up=WriteUp(problem=CHANGED))
        result = await asyncio.to_thread(result_of, run, knowledge, STOPPED)
        context = await self.rights.context(call)
        if knowledge.is_internal:
            context = await self.rights.access.with_audience(context, fresh=True)
            if context.guests_present:
                raise Refused(GUEST_HAS_JOINED)
        if await RunStore(self.db).exists(call.id):
            await self._post(call, result, knowledge)
        if result.is_whole:
            return "Research finished."
        return "Research stopped." if is_stopped else "Research finished in part."

    async def _post(self, call: Call, result: Result, knowledge: Knowledge) -> None:
        """Post the answer and its report. Each effect has a key, so this is safe to repeat."""
        key, place, provenance = run_key(call.id), call.place, Provenance(self.db)
        redact = self.rights.manifest_file.secrets.redact
        title, answer, report = map(redact, (result.title, result.answer, result.report))
        if knowledge.sources:
            await provenance.add_fetch(place, Fetch(key, SEARCH_KNOWLEDGE, knowledge.audiences))
        told = ResearchEnded(
            f"{key}:note",
            call.user,
            place,
            call.turn,
            call=call.id,
            text=report or answer,
            is_internal=knowledge.is_internal,
        )
        await self.queue.submit(told)
        if report:
            saved = Report(key, place, call.turn, call.user, title, report, (), time.time())
            for save in self.report_hooks:
                await save(saved)
            await provenance.pass_on_mark(place, f"{key}:file")
            name, content = replace(result, title=title).filename, f"# {title}\n\n{report}\n"
            try:
                await self.chat.upload(f"{key}:file", place, name, content.encode())
            except ChatRefused as refusal:
                answer += f"\n\nSlack refused the report's file: {refusal.reason}."
        await provenance.pass_on_mark(place, f"{key}:answer")
        await self.chat.post(f"{key}:answer", place, answer)


def _is_usable(write_up: WriteUp | None, knowledge: Knowledge) -> bool:
    """Whether there is a write-up, and all that its writer read may still be shown."""
    return write_up is not None and set(write_up.read) <= set(digests(knowledge))


def _progress(call: Call, doing: str) -> Notice:
    return Notice(doing, (Button("Stop", STOP_BUTTON, call.id),))
