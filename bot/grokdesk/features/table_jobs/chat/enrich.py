"""The action by which Grok proposes a job."""

import asyncio
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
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
from grokdesk.features.table_jobs.chat.delivery import job_id, job_request
from grokdesk.features.table_jobs.formats.source import MAX_BYTES, Area
from grokdesk.features.table_jobs.jobs import Jobs
from grokdesk.features.table_jobs.plan import plan_of
from grokdesk.features.table_jobs.settings import ACTION, usd_per_job
from grokdesk.features.table_jobs.spec import Column, ColumnType, JobError, Spec
from grokdesk.features.table_jobs.store import JobStore
from grokdesk.ports import Chat, Directory, Queue
from grokdesk.records import Approvers, Call, Channel, Function, Json

DESCRIPTION = """Go through each row of an attached CSV or spreadsheet, and add columns to it.

Use it to label, score, translate or look up every row, each alone. \
The person sees sample rows and the cost on a card. Once they approve, the job runs in the \
background and its file is posted here. To revise a card that is still open, call this again with \
the whole job as it should now be, which withdraws the old card. The sheet, header and last row \
are found for you: give them only if the person named them, or to settle a doubt."""
STARTED = (
    "The job has begun and is not finished. Its progress and file are posted for you, so say "
    "only that the file will follow."
)
ONLY_WORDING = "Only the person who asked can change more than this job's task and columns."
ONLY_REQUESTER = "This job looks things up for the person who asked, so only they can edit it."
TITLES = {
    "file": "File",
    "task": "Task for each row",
    "columns": "New columns",
    "tools": "Research for each row",
    "actions": "Look-ups for each row",
    "sheet": "Sheet",
    "header_row": "First row of the header",
    "header_rows": "Rows in the header",
    "last_row": "Last row",
    "encoding": "Character set",
}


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
        [],
        alias="tools",
        description="Omit it, unless each row needs web_search, x_search or the like.",
    )
    actions: list[str] = Field(
        [],
        alias="actions",
        description="Omit it, unless each row needs one of your read-only functions.",
    )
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
    titles = TITLES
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

    def target(self, arguments: Json) -> object:
        return arguments["file"]

    async def discard(self, call: Call) -> None:
        with suppress(JobError):  # it was erased
            await self._jobs.cancel(job_id(call))

    async def prepare(self, call: Call, arguments: Json) -> Prepared:
        name, id = arguments["file"], job_id(call)
        with _as_action_errors(name):
            spec = _spec(arguments)
            await self._check_edit(call, arguments, spec)
            if (job := await self._job_store.get(id)) is None or job.state == "loading":
                await self._draft(call, arguments, spec)
            preview = await self._jobs.sample(id)
            owner = plan_of(preview.job).owner
            if self._access.fetches_internal_data(owner, spec):
                await self._transcript.mark_private(call.place)
                if refusal := await self._access.refusal_to_show(owner, spec):
                    await self._jobs.cancel(id)
                    raise Refused(refusal)
        lines = wording.card(preview, usd_per_job(self._manifest_file.current))
        redact = self._manifest_file.secrets.redact
        shown = {label: text and redact(text) for label, text in lines.items()}
        samples = tuple(label for label in shown if label.startswith(wording.SAMPLE))
        return Prepared(shown, preview.needs_admin, redact(wording.sentence(preview)), samples)

    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        call = await self._calls.require(ctx.idempotency_key)
        # A job knows only its owner and admins. A named approver's yes lets the owner start it.
        is_named = isinstance(call.approval, Approvers) and not call.approval.admin
        starter = call.user if is_named else call.decided_by
        with _as_action_errors(arguments["file"]):
            await self._jobs.start(job_id(call), await self._directory.person(starter))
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
                job_id(call), owner, file, spec, name=name, encoding=encoding, area=area
            )

    async def _check_edit(self, call: Call, arguments: Json, spec: Spec) -> None:
        """Sample rows run with the requester's rights, which another editor may not borrow."""
        if call.edited_by in ("", call.user) or not (old := await self._calls.get(call.id)):
            return
        reworded = {name: arguments[name] for name in ("task", "columns")}
        if json.loads(old.arguments) | reworded != arguments:
            raise Refused(ONLY_WORDING)
        owner = await self._access.owner_of(call, spec)
        if spec.actions or self._access.fetches_internal_data(owner, spec):
            raise Refused(ONLY_REQUESTER)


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
