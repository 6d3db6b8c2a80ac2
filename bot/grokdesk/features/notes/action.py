"""The `remember` action."""

import json
import time
from typing import Annotated

from pydantic import Field

from grokdesk.agent.access import Access
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.threads import ON_CARD, Provenance
from grokdesk.agent.store.transcript import Transcript
from grokdesk.db.database import Database
from grokdesk.declare import Context
from grokdesk.declare.actions import Prepared, PythonAction
from grokdesk.errors import ActionError, Refused
from grokdesk.features.notes.briefing import applicable
from grokdesk.features.notes.rights import Rights
from grokdesk.features.notes.store import (
    FULL,
    MAX_CHARACTERS,
    MAX_NOTES,
    WORKSPACE,
    Note,
    Notes,
    Scope,
    note_id,
)
from grokdesk.privacy.erasure import Eraser
from grokdesk.records import Call, Json, Request
from grokdesk.slack.markup import safe_name

OLD_TEXT = "In place of"
NO_SUCH_NOTE = "No note with that id applies here. It may have been changed or deleted."
MARKED = "This thread holds internal data, so I will use this note only when I search for it."
SCOPES: dict[Scope, str] = {"me": "Just me", "channel": "This channel", "workspace": "Everyone"}


def _target(call: Call, scope: Scope) -> str:
    return {"me": call.user, "channel": call.place.channel, "workspace": WORKSPACE}[scope]


def _request(call: Call) -> Request:
    return Request(call.id, call.user, call.place)


class Remember(PythonAction):
    always_asks = True
    attended_only = True

    def __init__(self, db: Database, access: Access, rights: Rights) -> None:
        self._db = db
        self._notes = Notes(db)
        self._access = access
        self._rights = rights
        super().__init__(
            self.remember,
            read_only=False,
            private=False,
            outbound=False,
            idempotent=True,
            erasable=True,
            options=None,
            describe=None,
            check=self._check,
        )

    def validate(self, arguments: str) -> Json:
        checked = super().validate(arguments)
        if not (text := checked["text"].strip()):
            raise ActionError("The note is empty. Write what to remember.")
        return checked | {"text": text, "replaces": checked["replaces"] or None}

    def to_form(self, arguments: Json) -> tuple[Json, Json]:
        properties = {
            "text": {"type": "string", "maxLength": MAX_CHARACTERS},
            "scope": {"type": "string", "enum": list(SCOPES.values())},
        }
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        return schema, {"text": arguments["text"], "scope": SCOPES[arguments["scope"]]}

    def from_form(self, values: Json, arguments: Json) -> Json:
        scopes = {words: scope for scope, words in SCOPES.items()}
        return arguments | values | {"scope": scopes.get(values.get("scope", ""))}

    async def prepare(self, call: Call, arguments: Json) -> Prepared:
        channel = await self._access.directory.channel(call.place.channel)
        name = (await self._access.directory.person(call.user)).name
        whom = {
            "me": f"{name} alone, in direct messages with me",
            "channel": "everyone in this channel" if channel.name.startswith("mpdm-") else channel,
            "workspace": "everyone in this workspace, except guests",
        }[arguments["scope"]]
        lines: Json = {"scope": None, "replaces": None}
        if old := await self._replaced(call, arguments["replaces"]):
            await Provenance(self._db).add_copies(call.id + ON_CARD, call.place, [old.source])
            lines[OLD_TEXT] = old.text
            if old.scope != arguments["scope"]:
                lines["The old note was for"] = SCOPES[old.scope]
        if await self._is_marked(call):
            lines["When it is used"] = MARKED
        verb = "Replace a note with this one" if old else "Remember this"
        return Prepared(lines, sentence=f"{verb} for {whom}?", thread_only=(OLD_TEXT,))

    async def remember(
        self,
        ctx: Context,
        text: Annotated[str, Field(min_length=1, max_length=MAX_CHARACTERS, title="Note")],
        scope: Annotated[Scope, Field(title="Who it is for")],
        replaces: Annotated[str | None, Field(pattern="^[0-9a-f]*$", max_length=12)] = None,
    ) -> str:
        """Save a note for later threads. Only if told "remember that…", or to correct a note.

        People see, edit and delete notes with /grok notes.

        Args:
            text: The asker's fact or preference, worded to make sense without this thread.
            scope: "me" for a fact about the requester ("I…", "my…"), used in their direct messages;
                "channel" for this channel; "workspace" for everyone, which only admins may choose.
            replaces: Only if you were shown a note that this one corrects: that note's id.
        """
        call = await Calls(self._db).require(ctx.idempotency_key)
        note = Note(
            id=note_id(call.id),
            scope=scope,
            target=_target(call, scope),
            # Once it is found again, a link in it counts as coming from a source.
            text=await ctx.workspace.disarm_links(ctx.workspace.redact(text)),
            author=call.user,
            author_name=safe_name(ctx.requester.name),
            place=call.place,
            turn=call.turn,
            call=call.id,
            saved_at=time.time(),
            private=await self._is_marked(call),
        )
        await self._notes.save(_request(call), note, replaces or "", call.id)
        if replaces:
            await Eraser(self._db).sweep()
        ctx.done.append("Replaced the note" if replaces else "Saved the note")
        return json.dumps({"saved": note.id} | ({"use": MARKED} if note.private else {}))

    async def _check(self, ctx: Context, arguments: Json) -> None:
        call, scope = await Calls(self._db).require(ctx.idempotency_key), arguments["scope"]
        if await self._notes.get(note_id(call.id)):  # it ran just before a crash
            return
        context = await self._access.context(_request(call))
        if refusal := await self._rights.refusal_to_save(context, call.place, scope):
            raise Refused(refusal)
        old = await self._replaced(call, arguments["replaces"])
        others = [note for note in await self._notes.of(_target(call, scope)) if note != old]
        if len(others) >= MAX_NOTES:
            raise Refused(FULL)

    async def _replaced(self, call: Call, id: str | None) -> Note | None:
        """The note to replace. The card shows its text, so it must be one that applies here."""
        if not id:
            return None
        context, old = await self._access.context(_request(call)), await self._notes.get(id)
        if not (old and await applicable(self._access, context, [old])):
            raise Refused(NO_SUCH_NOTE)
        if old.private and not await self._is_marked(call):
            raise Refused(NO_SUCH_NOTE)
        if refusal := await self._rights.refusal_to_change(old, call.user):
            raise Refused(refusal)
        return old

    async def _is_marked(self, call: Call) -> bool:
        """Whether the thread holds internal data, or any from a source with its own audience."""
        flags = await Transcript(self._db).flags(call.place)
        audiences = (each for fetch in flags.fetches for each in fetch.audiences)
        return flags.private or any(any(each.values()) for each in audiences)
