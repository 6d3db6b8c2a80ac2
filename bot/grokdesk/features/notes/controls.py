"""Edit and Delete. Rights are looked up at the click, and again when a change is made."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from grokdesk.agent.forms import Form, FormError
from grokdesk.errors import ActionError, Refused
from grokdesk.features.notes.listing import Listing
from grokdesk.features.notes.rights import Rights
from grokdesk.features.notes.store import GONE, MAX_CHARACTERS, Note, Notes, note_id
from grokdesk.privacy.erasure import Eraser
from grokdesk.records import Click, Json, Notice, Request
from grokdesk.slack.channel_events import ChannelDeleted, ChannelEvent


@dataclass(frozen=True, kw_only=True)
class EditNote(Request, kind="edit_note"):
    """Replace a note's text with what was typed in its form."""

    is_awaited = True

    note: str
    text: str
    page: str  # of the list that the form was opened from

    def without_content(self) -> Self:
        return replace(self, text="")


@dataclass
class Controls:
    """Handles Edit, its form, and Delete. A button's value is a note's id and its page."""

    notes: Notes
    rights: Rights
    listing: Listing
    eraser: Eraser
    redact: Callable[[str], str]

    async def open(self, click: Click) -> Form | Notice:
        try:
            note = await self._changeable(click.value.partition(" ")[0], click.user)
        except Refused as refusal:
            return Notice(str(refusal))
        # A stored note can be a little longer, since masking a secret or a link adds to it.
        text = {"type": "string", "maxLength": max(MAX_CHARACTERS, len(note.text))}
        schema = {"type": "object", "properties": {"text": text}, "required": ["text"]}
        return Form("Edit the note", "Save", schema, {"text": note.text}, labels={"text": "Note"})

    async def submit(self, click: Click, values: Json) -> EditNote:
        if not (text := values.get("text", "").strip()):
            raise FormError({"text": "Write the note, or press Cancel and then Delete."})
        id, _, page = click.value.partition(" ")
        return EditNote(click.key, click.user, click.place, note=id, text=text, page=page)

    async def edit(self, edit: EditNote) -> None:
        warning, new_id, text = "", note_id(edit.key), self.redact(edit.text)
        try:
            if text and not await self.notes.get(new_id):  # as it is, after a crash
                old = await self._changeable(edit.note, edit.user)
                new = replace(old, id=new_id, text=text, edited_by=edit.user, edited_at=time.time())
                if new.text != old.text:
                    await self.notes.save(edit, new, replaces=old.id)
        except ActionError as error:
            warning = str(error)
        await self.eraser.sweep()
        await self.listing.show_again(edit, warning, edit.page)

    async def delete(self, click: Click) -> None:
        warning, (id, _, page) = "", click.value.partition(" ")
        try:
            await self.notes.delete(click, await self._changeable(id, click.user))
        except Refused as refusal:
            warning = str(refusal)
        await self.eraser.sweep()
        await self.listing.show_again(click, warning, page)

    async def on_channel_event(self, event: ChannelEvent) -> None:
        """Delete a deleted channel's notes, since nobody could reach them any more."""
        if isinstance(event, ChannelDeleted):
            await self.notes.delete_for_channel(event.channel)

    async def turn_page(self, click: Click) -> None:
        await self.listing.show_again(click, page=click.value)

    async def _changeable(self, id: str, user: str) -> Note:
        if (note := await self.notes.get(id)) is None:
            raise Refused(GONE)
        if refusal := await self.rights.refusal_to_change(note, user):
            raise Refused(refusal)
        return note
