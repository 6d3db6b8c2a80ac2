"""Plays one case's conversation, and records what the bot did."""

import asyncio
import json
import re
import time
from itertools import zip_longest
from typing import Any

from grokdesk.agent.citations import cited
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.transcript import calls_where
from grokdesk.config import ModelSettings
from grokdesk.db.database import Repository, read_only
from grokdesk.errors import ContentRefused, ModelError, SetupError
from grokdesk.evals.bot import Setup, Stage
from grokdesk.evals.cases import BOT, Case
from grokdesk.evals.checks import check, check_calls, judge
from grokdesk.evals.results import MadeCall, Run
from grokdesk.features.knowledge.documents.sync import DocumentSync
from grokdesk.features.knowledge.documents.watcher import exclusively
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.semantic.service import explain
from grokdesk.features.knowledge.semantic.store import VectorStore
from grokdesk.features.knowledge.settings import knowledge_settings
from grokdesk.features.knowledge.slack.store import FeedStore
from grokdesk.links import urls_in
from grokdesk.records import Call, Outcome
from grokdesk.testing.colleague import Colleague, Thread

POLL_SECONDS = 0.02
INDEX_SECONDS = 120


class _Calls(Repository):
    @read_only
    def all(self) -> list[Call]:
        return calls_where(self.db, "true")


async def run_case(setup: Setup, case: Case, judge_settings: ModelSettings, *, quick: bool) -> Run:
    async with setup.stage(case) as stage:

        async def has_made_its_calls() -> bool:
            so_far = Run(calls=await _made_calls(stage))
            return all(each.passed for each in check_calls(case.expect, so_far))

        if quick and case.expect.calls and case.expect.model_fields_set == {"calls"}:
            stage.model.has_done_enough = has_made_its_calls
        await _wait_for_index(stage, case)
        earlier = await _replay(stage, case)
        started = time.monotonic()
        thread, answer = await _converse(stage, case, earlier)
        run = Run(ticks=stage.model.ticks, seconds=time.monotonic() - started)
        await _record(run, stage, thread, answer)
        try:
            if stage.model.error and not isinstance(stage.model.error, ContentRefused):
                raise stage.model.error
            run.checks = check(case.expect, run)
            if case.expect.rubric:
                run.checks.append(await judge(stage.model, judge_settings, case.expect.rubric, run))
        except ModelError as error:
            run.error = setup.manifest.secrets.redact(str(error))
        return run


async def _wait_for_index(stage: Stage, case: Case) -> None:
    db, manifest = stage.bot.services.db, stage.bot.services.manifest_file
    knowledge = knowledge_settings(manifest.current)
    if knowledge.sources:
        await exclusively(db, DocumentSync(Index(db), manifest).sync)
    wanted = {each.id for each in stage.workspace.channels.values() if each.messages}
    deadline = time.monotonic() + INDEX_SECONDS
    while knowledge.slack.enabled and wanted:
        if time.monotonic() > deadline:
            raise case.error(f"its history was not indexed in {INDEX_SECONDS} s.")
        await asyncio.sleep(POLL_SECONDS)
        tracked = await FeedStore(db).channels()
        wanted -= {each.id for each in tracked if each.swept_at or each.state != "followed"}
    if knowledge.is_on and knowledge.embedding_model:
        await _wait_for_vectors(VectorStore(db))


async def _wait_for_vectors(store: VectorStore) -> None:
    while True:
        state, pending = await store.pending(1)
        if state.problem:
            raise SetupError(explain(state.failed_model, state.problem))
        if state.fingerprint and not pending:
            return
        await asyncio.sleep(POLL_SECONDS)


async def _replay(stage: Stage, case: Case) -> Thread | None:
    """Play what was said earlier. The bot knows its own words only if it has said them."""
    thread, workspace = None, stage.workspace
    for line, following in zip_longest(case.thread, case.thread[1:], fillvalue=dict[str, str]()):
        ((name, text),) = line.items()
        if BOT in following:
            stage.model.given_reply = following[BOT]
            thread = await _ask(stage, name, text, thread, {})
            stage.model.given_reply = ""
        elif name != BOT:
            ts = workspace.add(line, workspace.place, thread.ts if thread else None)
            thread = thread or Thread(workspace.place, ts)
    return thread


async def _converse(stage: Stage, case: Case, thread: Thread | None) -> tuple[Thread, str]:
    """Ask each question. Returns the thread, and the model's words after the last one."""
    files = case.attachments()
    for text in case.ask:
        before = len(thread.answers) if thread else 0
        thread, files = await _ask(stage, case.by, text, thread, files), {}
        await _approve_cards(stage, case)
    assert thread
    return thread, "\n\n".join(thread.answers[before:])


async def _ask(
    stage: Stage, name: str, text: str, thread: Thread | None, files: dict[str, bytes]
) -> Thread:
    workspace = stage.workspace
    asker = Colleague(workspace.people[name], stage.slack, workspace.place, stage.bot.queue.idle)
    if not (workspace.place.partner or re.search(rf"(?i)(?<![\w/])@{BOT}(?![\w-])", text)):
        text = f"@{BOT} {text}"
    return await asker.says(workspace.typed(text), thread, files=files)


async def _approve_cards(stage: Stage, case: Case) -> None:
    """Press Approve on every card, as whoever it waits for."""
    slack, pressed = stage.slack, set()
    while waiting := await Calls(stage.bot.services.db).awaiting():
        call = waiting[0]
        user = slack.users[next(iter(call.waits_for), call.user)]
        messages = [*slack.dm(user).messages, *stage.workspace.place.messages]
        cards = [
            each
            for each in messages
            if "Approve" in each.buttons and each.button("Approve")["value"] == call.card
        ]
        if not cards or (call.card, user.id, call.is_held) in pressed:
            raise case.error(f"{user.name} could not approve the card of {call.name}.")
        pressed.add((call.card, user.id, call.is_held))
        await slack.click(user, "Approve", on=cards[0])
        await stage.bot.queue.idle()


async def _record(run: Run, stage: Stage, thread: Thread, answer: str) -> None:
    services, model, shown = stage.bot.services, stage.model, stage.shown
    calls = await _Calls(services.db).all()
    run.answer = shown(answer)
    run.said = [
        (stage.slack.users[each.user].name, shown(each.markdown or each.text))
        for each in thread.messages
    ]
    run.calls = await _made_calls(stage)
    # A link that no result holds was made up, so it is no source.
    linked = [url for url in urls_in(answer) if any(url in call.result for call in calls)]
    listed = [f"{each.label} {each.url or each.name}" for each in cited(calls, answer)]
    own = [source for call in calls for source in call.sources]
    run.sources = list(dict.fromkeys(map(shown, [*model.sources, *own, *listed, *linked])))


async def _made_calls(stage: Stage) -> list[MadeCall]:
    made = [
        MadeCall(tool, _parsed(stage.shown(call.arguments)))
        for usage in stage.model.usages
        for tool, call in usage.server_calls
    ]
    for call in await _Calls(stage.bot.services.db).all():
        is_accepted = call.outcome is Outcome.DONE or call.id in stage.stand_in.answered
        arguments = _parsed(stage.shown(call.arguments))
        made.append(MadeCall(call.name, arguments, stage.shown(call.result), is_accepted))
    return made


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return arguments
