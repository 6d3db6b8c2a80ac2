"""The Share button, which posts an answer to `/grok` in the channel where it was asked."""

import re
import time
from dataclasses import dataclass, replace

from grokdesk.agent.access import Access
from grokdesk.agent.citations import cited
from grokdesk.agent.personal import holds_own_data
from grokdesk.agent.privacy import disarm_links
from grokdesk.agent.store.claims import Claims
from grokdesk.agent.store.threads import Provenance
from grokdesk.agent.store.transcript import Transcript
from grokdesk.agent.turn import Turns, TurnState
from grokdesk.db.database import Database, Repository, read_only, thread_transaction
from grokdesk.errors import ChatRefused, OutcomeUnknown, Refused
from grokdesk.policy import PostTo, Recall, Share
from grokdesk.records import Button, Channel, Click, Footer, Json, Notice, Request, ThreadRef
from grokdesk.slack import blocks
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.markdown import escape_pings, split
from grokdesk.slack.markup import escape, link
from grokdesk.slack.poster import Slot

SHARE = "share"
CLAIM_SECONDS = 365 * 86400
MAX_LABEL_CHARACTERS = 75

GONE = "I no longer have that answer, so I cannot share it. Ask me again."
ALREADY_SHARED = "You have already shared this answer."
HAS_PERSONAL = "This answer may draw on your personal notes. Share it with the whole channel?"
NOT_FOR_GUESTS = (
    "A guest or outsider can read {}, and this answer may draw on workspace notes or playbooks."
)
UNCONFIRMED = "Slack did not confirm the post. Look in the channel to see whether it arrived."

# In the table `copies`, a source in Slack is "channel:", "channel:ts" or "user/channel:thread".
_SOURCE_CHANNEL = re.compile(r"^(?:\w*/)?([A-Z0-9]+):")


class PrivateQuestions(Repository):
    """Where each `/grok` question was typed, which must outlast its request."""

    @thread_transaction
    def add(self, question: Request, asked_in: str) -> None:
        self.db.defer_insert(
            "private_questions",
            turn=question.turn,
            user_id=question.user,
            place=str(question.place),
            asked_in=asked_in,
            created_at=time.time(),
        )

    @read_only
    def get(self, turn: str, user: str) -> tuple[ThreadRef, str] | None:
        """The thread of a person's question, and the channel in which they typed it."""
        sql = "select place, asked_in from private_questions where turn = ? and user_id = ?"
        rows = self.db.rows(sql, turn, user)
        return (ThreadRef.parse(rows[0]["place"]), rows[0]["asked_in"]) if rows else None

    @read_only
    def channels_read(self, place: ThreadRef) -> set[str]:
        sources = self.db.column("select distinct source from copies where place = ?", str(place))
        return {match[1] for match in map(_SOURCE_CHANNEL.search, sources) if match}


@dataclass
class Sharing:
    db: Database
    chat: SlackChat
    access: Access

    async def button(self, request: Request) -> list[Json]:
        """The button for a request's reply, if that is the answer which ends its turn."""
        asked = await PrivateQuestions(self.db).get(request.turn, request.user)
        if not (asked and _answer(await Turns(self.db).state(request))):
            return []
        flags = await Transcript(self.db).flags(request.place)
        if holds_own_data(flags, request.user, request.place.channel):
            return []
        channel = await self.chat.directory.channel(asked[1])
        label = f"Share in {_name(channel)}"
        label = label if len(label) <= MAX_LABEL_CHARACTERS and channel.name else "Share"
        confirm = HAS_PERSONAL if flags.personal else ""
        value = f"{request.turn} {request.key}"
        return blocks.buttons([Button(label, SHARE, value, confirm=confirm)])

    async def click(self, click: Click) -> None:
        try:
            text = await self._share(click)
        except Refused as refusal:
            await self.chat.whisper(click, Notice(f"Nothing was shared. {refusal}"))
        except OutcomeUnknown:
            await self.chat.whisper(click, Notice(UNCONFIRMED))
        else:
            await self.chat.whisper_content(click, blocks.Content("Shared.", blocks.sections(text)))

    async def _share(self, click: Click) -> str:
        """Post the answer, and return what to tell the asker, in mrkdwn."""
        turn, _, key = click.value.partition(" ")
        if (asked := await PrivateQuestions(self.db).get(turn, click.user)) is None:
            raise Refused(GONE)
        request, owner = Request(key, click.user, asked[0], turn), f"share:{turn}"
        claims = Claims(self.db)
        if not await claims.take(owner, click.key, CLAIM_SECONDS):
            return ALREADY_SHARED
        try:
            channel = await self._check_audience(request, asked[1])
            ts = await self._post(owner, request, channel)
        except Refused:
            await claims.release(owner, click.key)
            raise
        url = self.chat.link(ThreadRef(channel.id, ts))
        return f"Shared in {escape(_name(channel))}, without your question. {link(url, 'See it')}"

    async def _check_audience(self, request: Request, channel_id: str) -> Channel:
        directory, transcript = self.chat.directory, Transcript(self.db)
        context = await self.access.context(request, fresh=True)
        channel = await directory.channel(channel_id, fresh=True)
        read = await PrivateQuestions(self.db).channels_read(request.place)
        flags = await transcript.flags(request.place)
        share = Share(
            PostTo(
                channel,
                is_member=await directory.is_member(request.user, channel.id),
                has_guests=context.private and await directory.has_guests(channel.id, fresh=True),
            ),
            read=tuple([await directory.channel(each, fresh=True) for each in sorted(read)]),
            results=tuple(Recall(each.source, each.audiences) for each in flags.fetches),
            has_gaps=bool(await transcript.erasures(request.place)),
        )
        if refusal := self.access.decide(context, share).refusal:
            raise Refused(refusal)
        if flags.members_only and (
            channel.is_shared or await directory.has_guests(channel.id, fresh=True)
        ):
            raise Refused(NOT_FOR_GUESTS.format(channel))
        return channel

    async def _post(self, owner: str, request: Request, channel: Channel) -> str:
        state = await Turns(self.db).state(request)
        if not (answer := _answer(state)):
            raise Refused(GONE)
        parts = split(escape_pings(await disarm_links(self.db, request.place, answer)))
        sources = [url for each in state.answers for url in each.sources]
        sources += [url for each in state.calls for url in each.sources]
        footer = Footer(sources=tuple(dict.fromkeys(sources)), citations=cited(state.calls, answer))
        listed = blocks.footer_blocks(footer)
        credit = blocks.small_print(f"Shared by <@{request.user}>")
        await Provenance(self.db).pass_on_mark(request.place, owner)
        slot, posted = Slot(owner, ThreadRef(channel.id)), []
        try:
            for number, part in enumerate(parts, start=1):
                after = [*credit, *listed] if number == len(parts) else credit
                posted.append(
                    await self.chat.poster.post_markdown(
                        replace(slot, part=str(number)), part, after
                    )
                )
        except ChatRefused as refusal:
            if posted:
                await self.chat.poster.retract(owner)
            raise Refused(f"Slack refused: {refusal.reason}.") from refusal
        return posted[0]


def _answer(state: TurnState) -> str:
    """The words of a request's reply, if they complete its turn."""
    if state.ending or state.is_waiting or not state.said or state.said[-1].calls:
        return ""
    return "\n\n".join(each.text for each in state.said if each.text).strip()


def _name(channel: Channel) -> str:
    return "the group message" if channel.name.startswith("mpdm-") else str(channel)
