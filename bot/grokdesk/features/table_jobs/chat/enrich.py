"""The action by which Grok proposes a job. The job has the id of the call."""

import asyncio
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import BaseModel, Field

from grokdesk.declare import Action, Context
from grokdesk.declare.actions import Prepared
from grokdesk.declare.arguments import as_json, parse
from grokdesk.declare.schema import schema_of
from grokdesk.errors import ActionError, FileUnreadable, ModelError, Refused, TableError
from grokdesk.features.table_jobs.chat import wording
from grokdesk.features.table_jobs.chat.access import fetches_internal_data, refusal_to_show
from grokdesk.features.table_jobs.chat.delivery import job_request
from grokdesk.features.table_jobs.formats.source import MAX_BYTES, Area
from grokdesk.features.table_jobs.jobs import Jobs
from grokdesk.features.table_jobs.plan import plan_of
from grokdesk.features.table_jobs.spec import Column, ColumnType, JobError, Owner, Spec
from grokdesk.policy import Delegate
from grokdesk.records import Call, Channel, Function, Json, Outcome, Request
from grokdesk.services import Services

NAME = "enrich_table"
DESCRIPTION = """Add columns to a table that was shared in this thread, working on each row alone.

The person sees sample rows and the cost on a card. Once they approve, the job runs in the \
background and its file is posted here. To revise a card that is still open, call this again with \
the whole job as it should now be, which withdraws the old card. The sheet, header and last row \
are found for you: give them only if the person named them, or to settle a doubt."""
STARTED = "The job has begun and is not finished. Its progress and file are posted for you."
REPLACED = "A revised card replaced this one, so it did not run."


class NewColumn(BaseModel):
    name: Annotated[str, Field(max_length=100)]
    type: ColumnType = "text"
    description: Annotated[str, Field(max_length=500)] = ""


class Arguments(BaseModel):
    file: str = Field(alias="file", description="The name of a CSV, TSV, xlsx or JSON Lines file.")
    task: str = Field(
        alias="task", max_length=4000, description="What to do for one row. It sees nothing else."
    )
    columns: list[NewColumn] = Field(
        alias="columns", description="The new values. Source and error columns are added for you."
    )
    tools: list[str] = Field(
        [], alias="tools", description="Only what a row needs: web_search, x_search and the like."
    )
    actions: list[str] = Field([], alias="actions", description="Read-only actions for each row.")
    sheet: str | None = Field(
        None, alias="sheet", description="A sheet's name, if not the largest."
    )
    header_row: int | None = Field(
        None, alias="header_row", ge=1, description="The row, from 1, where the header starts."
    )
    header_rows: int | None = Field(
        None, alias="header_rows", ge=1, description="How many rows the header has, if several."
    )
    last_row: int | None = Field(
        None, alias="last_row", ge=1, description="The number of the last row that is data."
    )
    encoding: str | None = Field(
        None, alias="encoding", description="Of a text file that is not UTF-8, such as cp1252."
    )


class EnrichTable(Action):
    function = Function(NAME, DESCRIPTION, schema_of(Arguments))
    always_asks = True
    attended_only = True
    idempotent = True
    erasable = True

    def __init__(self, services: Services, jobs: Jobs) -> None:
        self._services = services
        self._jobs = jobs

    def check(self, arguments: str) -> Json:
        given = as_json(parse(Arguments, arguments))
        return {name: value for name, value in given.items() if value is not None}

    async def prepare(self, call: Call, arguments: Json) -> Prepared:
        services, name = self._services, arguments["file"]
        with _as_action_errors(name):
            spec = _spec(arguments)
            if (job := await services.store.jobs.get(call.id)) is None or job.state == "loading":
                await self._draft(call, arguments, spec)
            preview = await self._jobs.sample(call.id)
            owner = plan_of(preview.job).owner
            if fetches_internal_data(services, owner, spec):
                await services.store.transcript.mark_private(call.place)
                if refusal := await refusal_to_show(services, owner, spec):
                    await self._jobs.cancel(call.id)
                    raise Refused(refusal)
        await self._withdraw_earlier(call, name)
        lines = wording.card(preview, services.manifest.limits.usd_per_job)
        return Prepared(
            {label: services.redact(text) for label, text in lines.items()}, preview.needs_admin
        )

    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        services = self._services
        if (call := await services.store.calls.get(ctx.idempotency_key)) is None:
            raise ActionError("This job is no longer on record.")
        with _as_action_errors(arguments["file"]):
            await self._jobs.start(call.id, await services.directory.person(call.decided_by))
        await services.queue.submit(job_request(call))
        return STARTED

    async def _draft(self, call: Call, arguments: Json, spec: Spec) -> None:
        services, name, encoding = (
            self._services,
            arguments["file"],
            arguments.get("encoding") or None,
        )
        named = ("sheet", "header_row", "header_rows", "last_row")
        area = Area(**{key: arguments[key] for key in named if arguments.get(key)})
        context = await services.context(Request(call.request, call.user, call.place))
        owner = Owner(context.person, context.channel, call.place.thread, context.private)
        if fetches_internal_data(services, owner, spec):
            context = await services.with_audience(context, fresh=True)
            owner = replace(owner, guests_present=context.guests_present)
        content = await services.chat.download(call.place, name, MAX_BYTES)
        with TemporaryDirectory() as folder:
            file = Path(folder, "table")
            await asyncio.to_thread(file.write_bytes, content)
            await self._jobs.draft(
                call.id, owner, file, spec, name=name, encoding=encoding, area=area
            )

    async def _withdraw_earlier(self, call: Call, name: str) -> None:
        store = self._services.store
        for old in await store.calls.awaiting():
            is_theirs = (old.name, old.place, old.user) == (NAME, call.place, call.user)
            # Two cards from one question are two jobs, not a revision.
            if is_theirs and old.turn != call.turn and json.loads(old.arguments)["file"] == name:
                await store.calls.finish(old, Outcome.WITHDRAWN, REPLACED)
                # A click may have come first, and then its job goes ahead.
                if (now := await store.calls.get(old.id)) and now.outcome is Outcome.WITHDRAWN:
                    await self._jobs.cancel(old.id)
                    await self._services.chat.update_card(now)


async def current_owner(services: Services, owner: Owner) -> Owner:
    """The owner and the channel as they are now. Raises JobError if the job may not go on."""
    context = await services.context(Request("", owner.person.id, owner.place), fresh=True)
    context = await services.with_audience(context)
    if refusal := services.decide(context, Delegate(NAME)).refusal:
        raise JobError(refusal)
    return replace(
        owner, person=context.person, channel=context.channel, guests_present=context.guests_present
    )


def _spec(arguments: Json) -> Spec:
    columns = tuple(Column(**column) for column in arguments["columns"])
    tools, actions = (tuple(dict.fromkeys(arguments[key])) for key in ("tools", "actions"))
    return Spec(arguments["task"], columns, tools, actions)


@contextmanager
def _as_action_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileUnreadable as reason:
        raise ActionError(f"I could not read {name}: {reason}.") from reason
    except (JobError, TableError, ModelError) as error:
        raise ActionError(str(error)) from error
