"""A card's two forms: one edits its call, and one says why it was denied."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import dataclass

from grokdesk.agent.access import Access
from grokdesk.agent.approvals import Approvals
from grokdesk.agent.forms import Form, FormError
from grokdesk.declare import Catalog
from grokdesk.declare.arguments import BadArguments
from grokdesk.declare.wording import labels_of
from grokdesk.errors import ActionError
from grokdesk.records import AddReason, Call, Click, EditCard, Json, Notice

# A slower check is not waited for here. It runs again when the edit is applied.
MAX_CHECK_SECONDS = 1.5
MAX_REASON_CHARACTERS = 1000
UNAVAILABLE = "This can no longer be edited. Deny it, and ask me again."


@dataclass
class EditForm:
    approvals: Approvals
    actions: Catalog
    access: Access

    async def open(self, click: Click) -> Form | Notice:
        call = await self.approvals.editable(click)
        if isinstance(call, Notice):
            return call
        if (action := await self.actions.find(call.name, call.user)) is None:
            return Notice(UNAVAILABLE)
        editor = await self.access.directory.person(click.user)
        schema, values = action.to_form(json.loads(call.arguments))
        return Form(
            title="Edit the request",
            submit="Save",
            schema=schema,
            values=values,
            intro="Saving updates the card, which then needs to be approved.",
            labels=labels_of(action),
            destinations=action.destinations,
            time_zone=editor.time_zone,
        )

    async def submit(self, click: Click, values: Json) -> EditCard | None:
        call = await self.approvals.editable(click)
        if isinstance(call, Notice):
            raise FormError({"": call.text})
        if (action := await self.actions.find(call.name, call.user)) is None:
            raise FormError({"": UNAVAILABLE})
        before = json.loads(call.arguments)
        if (values := action.from_form(values, before)) == before:
            return None
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(MAX_CHECK_SECONDS):
                    await self._check(call, values, click)
        except BadArguments as error:
            raise FormError({path: _plainly(why) for path, why in error.faults.items()}) from None
        except ActionError as error:
            raise FormError({"": str(error)}) from None
        arguments = json.dumps(values)
        return EditCard(click.key, click.user, click.place, card=click.value, arguments=arguments)

    async def _check(self, call: Call, values: Json, click: Click) -> None:
        """Try the edit, so that a refusal shows while the form is open."""
        request = call.turn_request
        people = (request,) if click.user == call.user else (click, request)
        for name, reference in self.approvals.new_destinations(call, values).items():
            try:
                for person in people:
                    await self.access.destination(await self.access.context(person), reference)
            except ActionError as error:
                raise FormError({name: str(error)}) from None
        await self.approvals.vet(call, values, click)


@dataclass
class ReasonForm:
    approvals: Approvals

    async def open(self, click: Click) -> Form | Notice:
        if isinstance(refusal := await self.approvals.explainable(click), Notice):
            return refusal
        reason = {
            "type": "string",
            "maxLength": MAX_REASON_CHARACTERS,
            "description": "Everyone who can see the card will see this, and so will I.",
        }
        schema = {"type": "object", "properties": {"reason": reason}, "required": ["reason"]}
        return Form("Add a reason", "Add", schema, {}, labels={"reason": "Why did you deny it?"})

    async def submit(self, click: Click, values: Json) -> AddReason:
        if not (reason := values.get("reason")):
            raise FormError({"reason": "Write a reason, or press Cancel."})
        return AddReason(click.key, click.user, click.place, card=click.value, reason=reason)


def _plainly(fault: str) -> str:
    if re.search(r"should match pattern|does not match", fault):
        return "This is not written in the way that is expected."
    if fault == "Field required":
        return "Fill this in."
    fault = re.sub(r"^(Value error|Assertion failed), ", "", fault)
    fault = re.sub(r"^(Input|String|List|Decimal input) should", "This should", fault)
    return f"{fault[:1].upper()}{fault[1:].rstrip('.')}."
