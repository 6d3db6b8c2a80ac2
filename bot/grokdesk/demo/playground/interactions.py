"""What a person can do on the page. An interaction may return where to navigate next."""

import json
import re
from typing import Annotated, Literal
from xml.sax.saxutils import escape

from pydantic import Base64Bytes, BaseModel, Field, TypeAdapter

from grokdesk.agent.store.calls import Calls
from grokdesk.demo.company import ALERTS, fire_alert
from grokdesk.demo.playground.model import CALL_PREFIX
from grokdesk.demo.playground.studio import Studio
from grokdesk.demo.playground.view import ASKS, holds_table
from grokdesk.demo.stories import ALL_STORIES, voice
from grokdesk.demo.story import Alert, Spoken
from grokdesk.errors import NO_ACTIONS_FOR_GUESTS
from grokdesk.features.schedules.store import Schedules
from grokdesk.records import Json
from grokdesk.slack import ask_modal
from grokdesk.testing import Colleague, Thread
from grokdesk.testing.slack import Conversation, Message, Surface
from grokdesk.text import counted

MAX_CHARACTERS = 40_000  # Slack's limit on a message


class InConversation(BaseModel):
    conversation: str
    ts: str | None = None  # of the thread or the message

    def place(self, me: Colleague) -> Conversation:
        conversation = me.slack.conversations.get(self.conversation)
        if conversation is None or me.id not in conversation.members:
            raise ValueError("You are not in that conversation.")
        return conversation

    def message(self, me: Colleague) -> Message:
        for message in (*self.place(me).messages, *me.whispers):
            if message.ts == self.ts:
                return message
        raise ValueError("That message is gone.")

    async def send(
        self, me: Colleague, text: str, files: dict[str, bytes], *, mention: bool = True
    ) -> Json:
        """Post a message, or run it if it is a `/grok` command."""
        place = self.place(me)
        if text.split()[:1] == ["/grok"]:
            if files:
                raise ValueError("A slash command takes no files.")
            command = escape(text.strip().removeprefix("/grok").strip())
            await me.slack.command(me.user, place, command)
            return {"conversation": self.conversation}
        if mention and not place.partner and "@grok" not in text.casefold():
            text = f"@Grok {text}"
        to = Thread(place, self.message(me).ts) if self.ts else place
        thread = await me.says(_with_mentions(me, escape(text)), to, files=files, wait=False)
        return {"conversation": self.conversation, "thread": thread.ts}


class Say(InConversation):
    interaction: Literal["say"]
    text: str = Field(max_length=MAX_CHARACTERS)
    mention: bool = True
    files: dict[str, Base64Bytes] = Field(default_factory=dict)

    async def do(self, studio: Studio, me: Colleague) -> Json:
        return await self.send(me, self.text, self.files, mention=self.mention)


class Suggest(InConversation):
    interaction: Literal["suggest"]
    id: int = Field(ge=0, lt=len(ASKS))
    files: dict[str, Base64Bytes] = Field(default_factory=dict)

    async def do(self, studio: Studio, me: Colleague) -> Json:
        ask = ASKS[self.id]
        if lacks := next(story.lacks for story in ALL_STORIES if ask in story.asks):
            raise ValueError(lacks)
        if isinstance(ask, Alert):
            InConversation(conversation=ALERTS).place(me)
            thread = await fire_alert(me.slack, ask.text)
            return {"conversation": ALERTS, "thread": thread.ts}
        if isinstance(ask, Spoken):
            return await self._speak(me, ask.text)
        has_table = self.ts and holds_table(self.place(me).thread(self.ts))
        files = self.files or ({} if has_table else ask.files)
        return await self.send(me, ask.text, files)

    async def _speak(self, me: Colleague, words: str) -> Json:
        place = self.place(me)
        clip = me.slack.add_clip(voice.silence(), voice.SECONDS, words)
        text = "" if place.partner else f"<@{me.slack.bot.id}>"
        said = await me.slack.say(me.user, place, text, thread=self.ts, files=[clip.to_json()])
        return {"conversation": self.conversation, "thread": self.ts or said.ts}


class CallAction(InConversation):
    interaction: Literal["call"]
    name: str
    arguments: str = Field(max_length=MAX_CHARACTERS)
    switch_on: bool = False
    files: dict[str, Base64Bytes] = Field(default_factory=dict)

    async def do(self, studio: Studio, me: Colleague) -> Json:
        if me.user.guest:
            raise ValueError(NO_ACTIONS_FOR_GUESTS)
        if not studio.scripted:
            raise ValueError("The model is not scripted, so ask it in words.")
        if self.name not in studio.office.bot.services.actions:
            raise ValueError(f"No action called {self.name} is loaded.")
        try:
            arguments = json.dumps(json.loads(self.arguments), ensure_ascii=False)
        except json.JSONDecodeError as error:
            raise ValueError(f"The arguments are not JSON. {error}") from None
        if self.switch_on:
            if not await studio.office.bot.services.access.is_admin(me.id):
                raise ValueError("Only an admin can switch an action on. Act as Dana to do it.")
            studio.manifest.set(("actions", self.name, "enabled"), True, by=me.id)
        # As an escape, "@name" in an argument is not turned into a mention.
        arguments = arguments.replace("@", r"\u0040")
        return await self.send(me, f"{CALL_PREFIX} {self.name} {arguments}", self.files)


class Click(InConversation):
    interaction: Literal["click"]
    action_id: str
    value: str

    async def do(self, studio: Studio, me: Colleague) -> None:
        message = self.message(me)
        await me.slack.click(me.user, _control(message, self.action_id, self.value), on=message)


class Shortcut(InConversation):
    interaction: Literal["shortcut"]

    async def do(self, studio: Studio, me: Colleague) -> None:
        await me.slack.shortcut(me.user, ask_modal.CALLBACK, on=self.message(me))


class Stop(InConversation):
    interaction: Literal["stop"]

    async def do(self, studio: Studio, me: Colleague) -> None:
        await me.slack.press_stop(me.user, self.place(me), self.message(me).ts)


class CloseModal(BaseModel):
    interaction: Literal["close_modal"]
    typed: dict[str, str | int | list[str] | None] | None = None  # None cancels it

    async def do(self, studio: Studio, me: Colleague) -> None:
        if self.typed is not None and me.id in me.slack.modals:
            await me.slack.submit(me.user, **self.typed)
        else:
            me.slack.modals.pop(me.id, None)


class OpenHome(BaseModel):
    interaction: Literal["open_home"]

    async def do(self, studio: Studio, me: Colleague) -> None:
        await me.slack.open_home(me.user)


class UseHome(BaseModel):
    interaction: Literal["use_home"]
    action_id: str
    value: str

    async def do(self, studio: Studio, me: Colleague) -> None:
        control = _control(me.slack.homes.get(me.id, Surface()), self.action_id, self.value)
        await me.slack.use_home(me.user, control, self.value if "options" in control else None)


class SkipAhead(BaseModel):
    """Move the clock to the person's next run. Cards that would expire need a second click."""

    interaction: Literal["skip_ahead"]
    confirmed: bool = False

    async def do(self, studio: Studio, me: Colleague) -> Json:
        db = studio.office.bot.services.db
        schedules = await Schedules(db).listed(me.id)
        due = [(each.next_at, each.channel, each.task) for each in schedules if each.next_at]
        if not due:
            raise ValueError("You have no schedule yet. Approve its card first.")
        moment, channel, task = min(due)
        expiring = sum(call.expires_at <= moment for call in await Calls(db).awaiting())
        cards = counted(expiring, "waiting card")
        if expiring and not self.confirmed:
            return {"confirm": f"{cards} will expire before that run. Skip the clock anyway?"}
        await studio.skip_to(moment)
        expired = f" {cards} expired on the way." if expiring else ""
        notice = f"The clock has moved on to the run of “{task}”.{expired}"
        return {"conversation": channel or me.dm.id, "notice": notice}


def _with_mentions(me: Colleague, text: str) -> str:
    """Turn "@name" into a mention, as Slack's message box does."""
    ids = {user.name: user.id for user in me.slack.users.values()}
    return re.sub(
        r"(?<!\w)@(\w+)",
        lambda name: f"<@{user}>" if (user := ids.get(name[1].casefold())) else name[0],
        text,
    )


def _control(surface: Surface, action_id: str, value: str) -> Json:
    for control in (*surface.controls, *surface.thumbs.values()):
        values = [each.get("value") for each in (control, *control.get("options", ()))]
        if control["action_id"] == action_id and value in values:
            return control
    raise ValueError("That control is gone.")


Interaction = Say | Suggest | CallAction | Click | Shortcut | Stop | CloseModal | OpenHome | UseHome
INTERACTIONS: TypeAdapter[Interaction | SkipAhead] = TypeAdapter(
    Annotated[Interaction | SkipAhead, Field(discriminator="interaction")]
)
