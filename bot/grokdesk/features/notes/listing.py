"""The list of notes with its buttons, for `/grok notes` and App Home."""

from dataclasses import dataclass

from grokdesk.agent.access import Access
from grokdesk.features.notes.briefing import given_unasked
from grokdesk.features.notes.rights import ACTION, Rights, refusal_to_change
from grokdesk.features.notes.store import MAX_CHARACTERS, MAX_NOTES, WORKSPACE, Note, Notes
from grokdesk.records import Button, Json, Request
from grokdesk.slack import blocks
from grokdesk.slack.blocks import Content
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.home import Home, Viewer, header
from grokdesk.slack.markup import escape, visible
from grokdesk.slack.origins import is_dm

EDIT, DELETE, TURN_PAGE = "note_edit", "note_delete", "note_page"
PAGE = 5  # three blocks each, on a tab that all panels share
CHANNELS_COUNTED = 3  # of more, only those are looked up that the page needs

NONE = "No notes. Tell me one: “remember that our fiscal year starts in February”."
OFF = "No notes. An admin has not switched them on."
NOT_FOR_GUESTS = "Notes are not open to guests."
LIMITS = (
    f"A note holds up to {MAX_CHARACTERS} characters. Each person, each channel and the workspace "
    f"can have {MAX_NOTES}."
)
MARKED = "Made from internal data, so used only when I search"
NO_ROOM = "Newer notes take its room, so used only when I search"


@dataclass
class Listing:
    notes: Notes
    access: Access
    rights: Rights
    chat: SlackChat
    home: Home

    @property
    def subcommand(self) -> Subcommand:
        return Subcommand(
            "notes [page]",
            "See, edit or delete what I remember",
            r"notes(?:\s+([1-9][0-9]{0,3}))?",
            self._command,
        )

    async def panel(self, viewer: Viewer) -> list[Json]:
        notes, is_all = await self._visible(viewer, "", 1)
        if not (notes or self._is_on):
            return []
        return [header("Notes"), *self._page(viewer, notes, 1, is_all=is_all, has_buttons=False)]

    async def show_again(self, request: Request, warning: str = "", page: str = "1") -> None:
        """After a click or a form, draw the list where it was."""
        if not request.place.channel:
            return await self.home.show(request, warning)
        listed = (await self._command(request, page)).blocks
        said = blocks.sections(f":warning: {escape(warning)}") if warning else []
        return await self.chat.whisper_content(request, Content("Notes", [*said, *listed]))

    @property
    def _is_on(self) -> bool:
        rule = self.access.manifest_file.current.actions.get(ACTION)
        return bool(rule and rule.enabled)

    async def _command(self, request: Request, number: str | None) -> Content:
        is_admin = await self.access.is_admin(request.user)
        viewer = Viewer(await self.access.directory.person(request.user), is_admin)
        if viewer.person.is_guest:
            return Content("Notes", blocks.sections(NOT_FOR_GUESTS))
        page = int(number or 1)
        notes, is_all = await self._visible(viewer, request.place.channel, page)
        return Content("Notes", self._page(viewer, notes, page, is_all=is_all, has_buttons=True))

    async def _visible(self, viewer: Viewer, channel: str, page: int) -> tuple[list[Note], bool]:
        """Their own, this channel's (outside one, every channel's), then the workspace's.

        Each channel can cost a call to Slack, so it may stop past the page. True if it did not.
        """
        person, is_in_channel = viewer.person, channel and not is_dm(channel)
        notes = await self.notes.of(person.id)
        channels = {channel: True} if is_in_channel else await self.notes.channels(person.id)
        for looked_up, (target, is_theirs) in enumerate(channels.items()):
            if looked_up >= CHANNELS_COUNTED and len(notes) > page * PAGE:
                return notes, False
            # Membership costs another call, so not every private channel is asked about.
            if (
                await self.rights.can_see(person, "channel", target)
                if is_theirs
                else not (await self.access.directory.channel(target)).is_private
            ):
                notes += await self.notes.of(target)
        return [*notes, *await self.notes.of(WORKSPACE)], True

    def _page(
        self, viewer: Viewer, notes: list[Note], number: int, *, is_all: bool, has_buttons: bool
    ) -> list[Json]:
        if not notes:
            return blocks.sections(NONE if self._is_on else OFF)
        last = (len(notes) - 1) // PAGE + 1
        number, given = min(number, last), set(given_unasked(notes))
        page = [
            block
            for note in notes[(number - 1) * PAGE : number * PAGE]
            for block in _entry(note, viewer, number, is_given=note in given)
        ]
        where = f"Page {number} of {last if is_all else 'many'}. " if last > 1 else ""
        if number < last and has_buttons:
            page += blocks.buttons([Button("Next page", TURN_PAGE, str(number + 1))])
        elif number < last:
            where += "For the next, type `/grok notes 2` in our direct messages. "
        return [*page, *blocks.small_print(where + LIMITS)]


def _entry(note: Note, viewer: Viewer, page: int, *, is_given: bool) -> list[Json]:
    whom = {"me": "you", "channel": f"<#{note.target}>", "workspace": "the workspace"}[note.scope]
    facts = [f"For {whom}", f"Saved by <@{note.author}>, {blocks.when(note.saved_at)}"]
    if note.edited_by:
        facts.append(f"Edited by <@{note.edited_by}>, {blocks.when(note.edited_at)}")
    if not is_given:
        facts.append(MARKED if note.private else NO_ROOM)
    entry = [*blocks.literal(visible(note.text), "quote"), *blocks.small_print(" · ".join(facts))]
    if refusal_to_change(note, viewer.person.id, is_admin=viewer.is_admin):
        return entry
    value, question = f"{note.id} {page}", "Delete this note? This cannot be undone."
    delete = Button("Delete", DELETE, value, "danger", confirm=question)
    return [*entry, *blocks.buttons([Button("Edit", EDIT, value), delete])]
