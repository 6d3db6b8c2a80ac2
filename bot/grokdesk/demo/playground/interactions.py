"""What a person can do on the page. An interaction may return where to navigate next."""

import json
from typing import Annotated, Literal
from xml.sax.saxutils import escape

from pydantic import Base64Bytes, BaseModel, Field, TypeAdapter

from grokdesk.demo.playground.model import CALL_PREFIX
from grokdesk.demo.playground.studio import Studio
from grokdesk.demo.playground.view import ASKS
from grokdesk.features.schedules.store import Schedules
from grokdesk.records import Json
from grokdesk.slack import ask_modal
from grokdesk.testing import Colleague, Thread
from grokdesk.testing.slack import Conversation, Message, Surface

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

    async def say(self, me: Colleague, text: str, files: dict[str, bytes] | None = None) -> Json:
        to = Thread(self.place(me), self.message(me).ts) if self.ts else self.place(me)
        thread = await me.says(escape(text), to, files=files, wait=False)
        return {"conversation": self.conversation, "thread": thread.ts}

    async def ask(self, me: Colleague, text: str, files: dict[str, bytes] | None = None) -> Json:
        addressed = self.place(me).partner or "@grok" in text.casefold()
        return await self.say(me, text if addressed else f"@Grok {text}", files)


class Say(InConversation):
    interaction: Literal["say"]
    text: str = Field(max_length=MAX_CHARACTERS)
    mention: bool = True
    files: dict[str, Base64Bytes] = Field(default_factory=dict)

    async def do(self, studio: Studio, me: Colleague) -> Json:
        if self.text.split()[:1] == ["/grok"]:
            if self.files:
                raise ValueError("A slash command takes no files.")
            command = escape(self.text.strip().removeprefix("/grok").strip())
            await me.slack.command(me.user, self.place(me), command)
            return {"conversation": self.conversation}
        return await (self.ask if self.mention else self.say)(me, self.text, self.files)


class Suggest(InConversation):
    interaction: Literal["suggest"]
    id: int = Field(ge=0, lt=len(ASKS))

    async def do(self, studio: Studio, me: Colleague) -> Json:
        return await self.ask(me, ASKS[self.id].text, ASKS[self.id].files)


class CallAction(InConversation):
    interaction: Literal["call"]
    name: str
    arguments: str = Field(max_length=MAX_CHARACTERS)
    switch_on: bool = False

    async def do(self, studio: Studio, me: Colleague) -> Json:
        if not studio.scripted:
            raise ValueError("The model is not scripted, so ask it in words.")
        if self.name not in studio.office.bot.services.actions:
            raise ValueError(f"No action called {self.name} is loaded.")
        try:
            arguments = json.dumps(json.loads(self.arguments), ensure_ascii=False)
        except json.JSONDecodeError as error:
            raise ValueError(f"The arguments are not JSON. {error}") from None
        if self.switch_on:
            studio.manifest.set(("actions", self.name, "enabled"), True, by=me.id)
        # As an escape, "@grok" in an argument is not turned into a mention.
        arguments = arguments.replace("@g", r"\u0040g").replace("@G", r"\u0040G")
        return await self.ask(me, f"{CALL_PREFIX} {self.name} {arguments}")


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
    typed: dict[str, str] | None = None  # None cancels it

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
    interaction: Literal["skip_ahead"]

    async def do(self, studio: Studio, me: Colleague) -> Json:
        schedules = await Schedules(studio.office.bot.services.db).listed(me.id)
        if not (due := [(each.next_at, each.channel) for each in schedules if each.next_at]):
            raise ValueError("You have no schedule yet. Approve its card first.")
        moment, channel = min(due)
        await studio.office.travel_to(moment)
        return {"conversation": channel or me.dm.id}


def _control(surface: Surface, action_id: str, value: str) -> Json:
    for control in surface.controls:
        values = [each.get("value") for each in (control, *control.get("options", ()))]
        if control["action_id"] == action_id and value in values:
            return control
    raise ValueError("That control is gone.")


Interaction = Say | Suggest | CallAction | Click | Shortcut | Stop | CloseModal | OpenHome | UseHome
INTERACTIONS: TypeAdapter[Interaction | SkipAhead] = TypeAdapter(
    Annotated[Interaction | SkipAhead, Field(discriminator="interaction")]
)
