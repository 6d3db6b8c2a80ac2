"""Opens a form from a click, and journals its submission. Slack allows 3 seconds for each."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass

from grokdesk.agent.forms import Form, FormError, FormHandler
from grokdesk.config import ManifestFile
from grokdesk.errors import ChatRefused, ChatUnavailable, StoreUnavailable
from grokdesk.ports import Chat, Queue
from grokdesk.records import Click, Json, Notice, Request, ThreadRef
from grokdesk.slack import blocks
from grokdesk.slack.api import SlackApi
from grokdesk.slack.form_layout import FormLayout
from grokdesk.text import digest

FORM_CALLBACK = "form"
MAX_SECONDS = 2.5
NOT_OPENED = "The form did not open. Press the button again."
NOT_SAVED = "I could not save this just now. Try again."
NOTHING_TO_EDIT = "Nothing here can be changed in a form. Tell me in the thread what to change."
OUT_OF_DATE = "This form is out of date. Copy what you need, close it and open it again."


@dataclass(frozen=True, kw_only=True)
class NoForm(Request, kind="form_refused"):
    """Tell someone why their click opened no form."""

    text: str


@dataclass
class Forms:
    """Nothing is stored while a form is open: its view carries the click that opened it."""

    api: SlackApi
    queue: Queue
    manifest_file: ManifestFile
    handlers: Mapping[str, FormHandler]  # by Button.action

    async def open(self, click: Click, trigger_id: str) -> None:
        try:
            async with asyncio.timeout(MAX_SECONDS):
                refusal = await self._open(click, trigger_id)
        except (ChatRefused, ChatUnavailable, TimeoutError):
            refusal = NOT_OPENED
        if refusal:
            await self.queue.submit(
                NoForm(click.key, click.user, click.place, text=refusal, reply_url=click.reply_url)
            )

    async def submit(self, body: Json) -> Json | None:
        """Journal a submission, or return the ack that shows its errors in the open form."""
        view = body["view"]
        try:
            async with asyncio.timeout(MAX_SECONDS):
                errors = await self._submit(body["user"]["id"], view)
        except (ChatRefused, ChatUnavailable, StoreUnavailable, TimeoutError):
            errors = _by_first_input(view, NOT_SAVED)
        return {"response_action": "errors", "errors": errors} if errors else None

    async def _open(self, click: Click, trigger_id: str) -> str:
        form = await self.handlers[click.action].open(click)
        if isinstance(form, Notice):
            return form.text
        layout = self._layout(form)
        if not layout.has_inputs:
            return NOTHING_TO_EDIT
        opened_by = [click.action, click.value, str(click.place), _digest(layout)]
        view = {
            "type": "modal",
            "callback_id": FORM_CALLBACK,
            "title": blocks.plain(form.title),
            "submit": blocks.plain(form.submit),
            "close": blocks.plain("Cancel"),
            "private_metadata": json.dumps(opened_by),
            "blocks": layout.blocks,
        }
        await self.api.once("views.open", trigger_id=trigger_id, view=view)
        return ""

    async def _submit(self, user: str, view: Json) -> dict[str, str]:
        action, value, place, opened_as = json.loads(view["private_metadata"])
        key = f"form:{view['id']}"
        click = Click(key, user, ThreadRef.parse(place), action=action, value=value)
        handler = self.handlers.get(action)
        form = await handler.open(click) if handler else Notice(OUT_OF_DATE)
        if isinstance(form, Notice):
            return _by_first_input(view, form.text)
        layout, state = self._layout(form), view["state"]["values"]
        if opened_as != _digest(layout):
            return _by_first_input(view, OUT_OF_DATE)
        try:
            request = await self.handlers[action].submit(click, layout.read(state))
        except FormError as error:
            return layout.place_errors(error.errors, state)
        if request:
            await self.queue.submit(request)
        return {}

    def _layout(self, form: Form) -> FormLayout:
        return FormLayout(form, self.manifest_file.secrets.redact)


async def say_why_no_form(chat: Chat, refusal: NoForm) -> None:
    await chat.whisper(refusal, Notice(refusal.text))


def _digest(layout: FormLayout) -> str:
    """Identify a form's inputs and what they held, which is how a touched one is recognised."""
    inputs = [(b["block_id"], b["element"]) for b in layout.blocks if b["type"] == "input"]
    return digest(json.dumps(inputs))


def _by_first_input(view: Json, message: str) -> dict[str, str]:
    return {next(b["block_id"] for b in view["blocks"] if b["type"] == "input"): message}
