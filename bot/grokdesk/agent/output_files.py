"""Puts the files that the model's code made in the thread, each once."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass

from grokdesk.agent.access import Access
from grokdesk.agent.privacy import has_fetched_internal_data
from grokdesk.agent.store.threads import Provenance
from grokdesk.agent.turn import Turn, TurnState
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import (
    ActionError,
    ChatRefused,
    ChatUnavailable,
    FileUnreadable,
    OutcomeUnknown,
)
from grokdesk.ports import Chat, Model, Origin
from grokdesk.records import OutputFile, TurnRequest

MAX_FILES = 10
MAX_FILE_BYTES = 20_000_000
MAX_STEM_CHARACTERS = 80
# Any other kind, such as a web page or a script, might run when it is opened.
PASSIVE_KINDS = frozenset(
    {"csv", "docx", "gif", "jpeg", "jpg", "json", "md", "mp3", "mp4", "parquet", "pdf", "png"}
    | {"pptx", "tsv", "txt", "wav", "webp", "xlsx", "zip"}
)
TOO_MANY = f"Grok made {{}} files. I attach only the first {MAX_FILES} to an answer."
GUEST_PRESENT = "a guest can read this channel, and this thread holds internal data"


@dataclass
class OutputFiles:
    db: Database
    manifest_file: ManifestFile
    access: Access
    chat: Chat
    origins: Mapping[str, Origin]
    model: Model

    async def deliver(self, turn: Turn, state: TurnState) -> tuple[str, ...]:
        """Upload a reply's files, and return a remark on each one that is missing."""
        files = state.files
        remarks = [TOO_MANY.format(len(files))] if len(files) > MAX_FILES else []
        for number, file in enumerate(files[:MAX_FILES]):
            if turn.scope.is_set or (state.ending and state.ending.erase):
                break
            name = safe_filename(self.manifest_file.secrets.redact(file.name))
            if why := await self._attach(
                turn.request, f"{turn.request.key}:file:{number}", file, name
            ):
                remarks.append(f"I could not attach {name}: {why.rstrip('.')}.")
        # Forgetting could not reach a copy that stayed at xAI.
        await asyncio.gather(*(self.model.files.delete(file.id) for file in files))
        return tuple(remarks)

    async def _attach(self, request: TurnRequest, key: str, file: OutputFile, name: str) -> str:
        """Return why the file is not in the thread, if it is not."""
        if await self.chat.link_to(key):  # from before a restart
            return ""
        try:
            if not (content := await self.model.files.download(file.id, MAX_FILE_BYTES)):
                return "it is empty"
            content = await asyncio.to_thread(self.manifest_file.secrets.redact_file, content)
            if await has_fetched_internal_data(self.db, request.place):
                context = await self.access.context(request)
                if (await self.access.with_audience(context, fresh=True)).guests_present:
                    return GUEST_PRESENT
            await Provenance(self.db).pass_on_mark(request.place, key)
            await self.origins[request.origin].upload(key, request.place, name, content)
        except ChatRefused as refusal:
            return f"Slack refused: {refusal.reason}"
        except (ChatUnavailable, OutcomeUnknown):
            return "Slack did not confirm it"
        except (FileUnreadable, ActionError) as error:
            return str(error)
        return ""


def safe_filename(name: str) -> str:
    """A name with no folder, markup or hidden character, of a kind that does not run."""
    name = re.sub(r"[^\w.-]+", "-", re.split(r"[/\\]", name)[-1]).strip(".-")
    stem, _, kind = name.rpartition(".")
    if not stem or kind.lower() not in PASSIVE_KINDS:
        stem, kind = name, "txt"
    return f"{stem[:MAX_STEM_CHARACTERS] or 'file'}.{kind}"
