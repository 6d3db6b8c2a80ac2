"""The action by which Grok proposes a job. The job has the id of the call."""

import asyncio
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import BaseModel, Field

from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.transcript import Transcript
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.declare import Action, Context
from grokdesk.declare.actions import Prepared
from grokdesk.declare.arguments import as_json, parse
from grokdesk.declare.schema import schema_of
from grokdesk.errors import ActionError, FileUnreadable, ModelError, Refused, TableError
from grokdesk.features.table_jobs.chat import wording
from grokdesk.features.table_jobs.chat.access import JobAccess
from grokdesk.features.table_jobs.chat.delivery import job_request
from grokdesk.features.table_jobs.formats.source import MAX_BYTES, Area
from grokdesk.features.table_jobs.jobs import Jobs
from grokdesk.features.table_jobs.plan import plan_of
from grokdesk.features.table_jobs.settings import ACTION, usd_per_job
from grokdesk.features.table_jobs.spec import Column, ColumnType, JobError, Spec
from grokdesk.features.table_jobs.store import JobStore
from grokdesk.ports import Chat, Directory, Queue
from grokdesk.records import Approvers, Call, Channel, Function, Json, Outcome

DESCRIPTION = """Add columns to a table that was shared in this thread, working on each row alone.

The person sees sample rows and the cost on a card. Once they approve, the job runs in the \
background and its file is posted here. To revise a card that is still open, call this again with \
the whole job as it should now be, which withdraws the old card. The sheet, header and last row \
are found for you: give them only if the person named them, or to settle a doubt."""
STARTED = (
    "The job has begun and is not finished. Its progress and file are posted for you, so say "
    "only that the file will follow."
)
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
    function = Function(ACTION, DESCRIPTION, schema_of(Arguments))
    always_asks = True
    attended_only = True
    idempotent = True
    erasable = True

    def __init__(
        self,
        jobs: Jobs,
        access: JobAccess,
        db: Database,
        chat: Chat,
        directory: Directory,
        queue: Queue,
        manifest_file: ManifestFile,
    ) -> None:
        self._jobs = jobs
        self._access = access
        self._job_store, self._calls, self._transcript = JobStore(db), Calls(db), Transcript(db)
        self._chat = chat
        self._directory = directory
        self._queue = queue
        self._manifest_file = manifest_file

    def validate(self, arguments: str) -> Json:
        given = as_json(parse(Arguments, arguments))
        return {name: value for name, value in given.items() if value is not None}

    async def prepare(self, call: Call, arguments: Json) -> Prepared:
        name = arguments["file"]
        with _as_action_errors(name):
            spec = _spec(arguments)
            if (job := await self._job_store.get(call.id)) is None or job.state == "loading":
                await self._draft(call, arguments, spec)
            preview = await self._jobs.sample(call.id)
            owner = plan_of(preview.job).owner
            if self._access.fetches_internal_data(owner, spec):
                await self._transcript.mark_private(call.place)
                if refusal := await self._access.refusal_to_show(owner, spec):
                    await self._jobs.cancel(call.id)
                    raise Refused(refusal)
        await self._withdraw_earlier(call, name)
        lines = wording.card(preview, usd_per_job(self._manifest_file.current))
        redact = self._manifest_file.secrets.redact
        return Prepared({label: redact(text) for label, text in lines.items()}, preview.needs_admin)

    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        if (call := await self._calls.get(ctx.idempotency_key)) is None:
            raise ActionError("This job is no longer on record.")
        with _as_action_errors(arguments["file"]):
            # A named approver is neither the job's owner nor an admin, and acts for the owner.
            is_named = isinstance(call.approval, Approvers) and not call.approval.admin
            approver = await self._directory.person(call.user if is_named else call.decided_by)
            await self._jobs.start(call.id, approver)
        await self._queue.submit(job_request(call))
        return STARTED

    async def _draft(self, call: Call, arguments: Json, spec: Spec) -> None:
        name, encoding = arguments["file"], arguments.get("encoding") or None
        named = ("sheet", "header_row", "header_rows", "last_row")
        area = Area(**{key: arguments[key] for key in named if arguments.get(key)})
        owner = await self._access.owner_of(call, spec)
        content = await self._chat.download(call.place, name, MAX_BYTES)
        with TemporaryDirectory() as folder:
            file = Path(folder, "table")
            await asyncio.to_thread(file.write_bytes, content)
            await self._jobs.draft(
                call.id, owner, file, spec, name=name, encoding=encoding, area=area
            )

    async def _withdraw_earlier(self, call: Call, name: str) -> None:
        for old in await self._calls.awaiting():
            is_theirs = (old.name, old.place, old.user) == (ACTION, call.place, call.user)
            # Two cards from one question are two jobs, not a revision.
            if is_theirs and old.turn != call.turn and json.loads(old.arguments)["file"] == name:
                await self._calls.finish(old, Outcome.WITHDRAWN, REPLACED)
                # A click may have come first, and then its job goes ahead.
                if (now := await self._calls.get(old.id)) and now.outcome is Outcome.WITHDRAWN:
                    await self._jobs.cancel(old.id)
                    await self._chat.update_card(now)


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
