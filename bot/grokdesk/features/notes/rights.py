"""Who may see, change and save which notes."""

from dataclasses import dataclass

from grokdesk.agent.access import Access
from grokdesk.agent.store.transcript import Transcript
from grokdesk.db.database import Database
from grokdesk.features.notes.store import GONE, Note, Scope
from grokdesk.policy import PolicyContext, PostTo, Recall, Share
from grokdesk.records import Channel, Person, ThreadRef
from grokdesk.slack.sharing import PrivateQuestions

ACTION = "remember"

ONLY_ADMINS = "Only an admin can save or change a note for the whole workspace."
ONLY_AUTHOR = "Only the person who saved this note, or an admin, can change it."
NO_CHANNEL = "A note for a channel is saved in that channel. Here, I can save one just for you."
TOO_WIDE = (
    "This thread draws on a private conversation, or on data that is not open to everyone who "
    "would get this note. I can save it just for you."
)


def refusal_to_change(note: Note, user: str, *, is_admin: bool) -> str:
    """Why someone who can see a note may not edit or delete it, or "" if they may."""
    if note.scope == "workspace":
        return "" if is_admin else ONLY_ADMINS
    return "" if note.author == user or is_admin else ONLY_AUTHOR


@dataclass
class Rights:
    db: Database
    access: Access

    async def can_see(self, person: Person, scope: Scope, target: str) -> bool:
        """Whether a person may be shown these notes where nobody else is looking."""
        if person.is_guest or not person.is_active:
            return False
        if scope != "channel":
            return scope == "workspace" or target == person.id
        directory = self.access.directory
        is_public = not (await directory.channel(target)).is_private
        return is_public or await directory.is_member(person.id, target)

    async def refusal_to_change(self, note: Note, user: str) -> str:
        is_admin = await self.access.is_admin(user)  # which looks them up afresh
        if not await self.can_see(
            await self.access.directory.person(user), note.scope, note.target
        ):
            return GONE
        return refusal_to_change(note, user, is_admin=is_admin)

    async def refusal_to_save(self, context: PolicyContext, place: ThreadRef, scope: Scope) -> str:
        """Why a note may not be saved, or "". Others read it, so the rules of Share apply."""
        here, transcript = context.channel, Transcript(self.db)
        if scope == "me":
            return ""
        if scope == "channel" and here.is_dm:
            return NO_CHANNEL
        if scope == "workspace" and not await self.access.is_admin(context.person.id):
            return ONLY_ADMINS
        read = await PrivateQuestions(self.db).channels_read(place)
        read |= set() if here.is_dm else {here.id}
        fetches = (await transcript.flags(place)).fetches
        share = Share(
            PostTo(here if scope == "channel" else Channel(""), is_member=True),
            read=tuple([await self.access.directory.channel(each, fresh=True) for each in read]),
            results=tuple(Recall(f.source, f.audiences) for f in fetches if f.source != ACTION),
            # Only a direct message can have read a private conversation other than itself.
            has_gaps=here.is_dm and bool(await transcript.erasures(place)),
        )
        return "" if self.access.decide(context, share).allowed else TOO_WIDE
