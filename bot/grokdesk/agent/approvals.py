"""Approval cards. Nothing waits in memory: each click, edit and expiry is a request."""

import asyncio
import json
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from grokdesk.agent.access import Access
from grokdesk.agent.personal import holds_own_data
from grokdesk.agent.plans import CheckFailed, Plan, Planner
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.cards import EXPIRED, Cards, Voter, is_denied
from grokdesk.agent.store.transcript import Transcript
from grokdesk.config import Manifest, ManifestFile
from grokdesk.db.database import Database
from grokdesk.declare import Catalog
from grokdesk.errors import ActionError, ChatRefused, Refused
from grokdesk.policy import Decide, Recall
from grokdesk.ports import Chat, Origin, Queue
from grokdesk.records import (
    AddReason,
    Call,
    CallState,
    Click,
    EditCard,
    ExpireCard,
    Json,
    Notice,
    Outcome,
    ReassignCard,
    RemindApprovers,
    Request,
)
from grokdesk.runtime.queue import TOLERANCE_SECONDS

REMIND_WITH_LEFT = 0.25  # of a card's time

CLOSED = "This request is no longer open."
OUTDATED = (
    "This request was edited just now, so your click decided nothing. Read it again, then choose."
)
EDIT_OUTDATED = "This request was edited meanwhile, so your edit was not saved. Press Edit again."
EDIT_REFUSED = "Your edit was not saved. {}"
CHECK_WITHHELD = "These values do not pass its check, and only the person who asked may see why."
ONLY_REQUESTER = "Only the person who asked can withdraw this."
ONLY_DENIER = "Only the person who denied this can add a reason."
HAS_REASON = "This already has a reason."


@dataclass
class Approvals:
    db: Database
    manifest_file: ManifestFile
    actions: Catalog
    access: Access
    planner: Planner
    chat: Chat
    queue: Queue
    origins: Mapping[str, Origin]

    def __post_init__(self) -> None:
        self._calls, self._cards = Calls(self.db), Cards(self.db)
        self._reviewed: Manifest | None = None  # the last that the open cards were compared with
        self._outdated: set[str] = set()  # the calls that did not follow it

    async def propose(self, call: Call, plan: Plan) -> Json:
        """The fields of a call's card. Whatever the rules say, a card takes somebody's click."""
        return vars(await self.planner.propose(call, plan))

    async def ask(self, call: Call, plan: Plan, card: Json) -> None:
        """Freeze the call's arguments, void the cards that it replaces, and post its own."""
        if awaiting := await self._cards.advance(
            call,
            CallState.AWAITING,
            plan.action.target,
            arguments=json.dumps(plan.arguments),
            expires_at=self.queue.now() + self._lifetime(),
            is_unasked=plan.context.is_unasked,
            is_held=await self._holds_own_data(call, plan),
            **card,
        ):
            await self.show(awaiting)

    async def show(self, call: Call) -> None:
        """Queue the card's timers and post it. Repeating this is harmless."""
        who, end = (call.user, call.place), call.expires_at
        await self.queue.submit(ExpireCard(f"expire:{call.id}", *who, call=call.id, due_at=end))
        if call.approval != "requester" or call.needs_requester or call.is_unasked:
            due = end - self._lifetime() * REMIND_WITH_LEFT
            await self.queue.submit(
                RemindApprovers(f"remind:{call.id}", *who, call=call.id, due_at=due)
            )
        await self.close_replaced(call)
        try:
            await self.origins[call.origin].post_card(call)
        except ChatRefused as refusal:
            text = f"Slack refused the approval card ({refusal.code}), so this did not run."
            if not call.revision:  # an edited card is already there
                await self._calls.finish(call, Outcome.FAILED, text)
        await self.redraw(call.id, drawn=None if call.revision else call)

    async def redraw(self, call_id: str, drawn: Call | None = None) -> None:
        """Bring every copy of a card up to date.

        It looks again after drawing, since a slow redraw may have overwritten a newer one.
        """
        while (call := await self._calls.get(call_id)) and call != drawn:
            await self.chat.update_card(drawn := call)

    async def close_replaced(self, call: Call) -> None:
        for call_id in call.replaces:
            if old := await self._calls.get(call_id):
                await self._discard(old)
                await self.redraw(call_id)

    async def click(self, click: Click) -> None:
        """Approve, Deny or Withdraw."""
        call = await self._find(click.value)
        if call and click.action != "withdraw" and self._may_be_outdated(call):
            await self._reassign(call)
            call = await self._calls.get(call.id)
        if call is None:
            return await self.chat.whisper(click, Notice(CLOSED))
        counts = call.state is CallState.AWAITING and call.card == click.value
        if counts and (refusal := await self._vote(call, click)):
            return await self.chat.whisper(click, Notice(refusal))
        if now := await self._follow_up(call.id):
            is_open = now.state is CallState.AWAITING
            if is_open and now.card != click.value:
                await self.chat.whisper(click, Notice(OUTDATED))
            elif is_open and click.user == now.user:
                await self.show(now)  # if it was held, its approvers get it now
            elif not is_open and click.user not in (now.decided_by, now.approved and now.user):
                await self.chat.whisper(click, Notice(CLOSED))
        return None

    async def editable(self, click: Click) -> Call | Notice:
        """The call whose Edit was pressed, or why this person cannot edit it."""
        return await self._editable(click, click.value)

    async def vet(self, call: Call, arguments: Json, editor: Request) -> Plan:
        """Check edited arguments, with the requester's rights. Raises ActionError."""
        request = call.turn_request
        await self.actions.wait_until_loaded([call.name])
        edited = replace(call, arguments=json.dumps(arguments))
        if editor.user == call.user:
            return await self.planner.plan(request, edited)
        # Another editor may not use those rights to learn what is closed to them.
        context = await self.access.context(editor)
        for reference in self.new_destinations(call, arguments).values():
            await self.access.destination(context, reference)
        try:
            return await self.planner.plan(request, edited)
        except CheckFailed as error:
            recall = Recall(error.fetch.source, error.fetch.audiences)
            if error.private or not self.access.decide(context, recall).allowed:
                raise Refused(CHECK_WITHHELD) from None
            raise

    def new_destinations(self, call: Call, arguments: Json) -> dict[str, str]:
        """The destinations that an edit changes, by argument."""
        action, before = self.actions.get(call.name), json.loads(call.arguments)
        return {
            name: arguments[name]
            for name in (action.destinations if action else ())
            if arguments.get(name) not in (None, before.get(name))
        }

    async def edit(self, edit: EditCard) -> None:
        problem, call = "", await self._find(edit.card)
        is_saved = call and call.edit_request == edit.key  # before a crash
        if edit.arguments and not is_saved:
            problem = await self._revise(edit)
        if call and (now := await self._follow_up(call.id)) and now.edit_request == edit.key:
            if now.state is CallState.AWAITING:
                await self.show(now)  # it may have new approvers
        elif problem:
            await self.chat.whisper(edit, Notice(problem))

    async def explainable(self, click: Click) -> Call | Notice:
        """The denied call to which this person may add a reason, or why they may not."""
        call = await self._find(click.value)
        if call is None or not is_denied(call):
            return Notice(CLOSED)
        if call.decided_by != click.user:
            return Notice(ONLY_DENIER)
        return Notice(HAS_REASON) if call.reason else call

    async def add_reason(self, request: AddReason) -> None:
        reason = self.manifest_file.secrets.redact(request.reason).strip()
        if reason and (call := await self._find(request.card)):
            await self._cards.add_reason(call, request.user, reason)
            await self.redraw(call.id)

    async def remind(self, reminder: RemindApprovers) -> None:
        call = await self._calls.get(reminder.call)
        if call and call.state is CallState.AWAITING and self.queue.now() < call.expires_at:
            await self.chat.remind(call)

    async def expire(self, expiry: ExpireCard) -> None:
        call = await self._calls.get(expiry.call)
        if call and call.state is CallState.AWAITING:
            await self._calls.expire(call, EXPIRED)
        if call and not call.decided_by:
            await self._follow_up(call.id)
            await self.origins[call.origin].card_expired(call.id)

    async def shorten_cards(self) -> None:
        """After the clock is set back, bring each card's expiry within the usual time."""
        latest = self.queue.now() + self._lifetime()
        for call in await self._calls.awaiting():
            if call.expires_at > latest + TOLERANCE_SECONDS:
                key = f"expire:{call.id}:{latest}"
                await self.queue.submit(
                    ExpireCard(key, call.user, call.place, call=call.id, due_at=latest)
                )
                await self._calls.move(call, CallState.AWAITING, expires_at=latest)

    async def follow_manifest(self) -> None:
        """At the start and after each edit, queue the open cards whose approvers have changed."""
        edited = asyncio.Event()
        self.manifest_file.on_change.append(lambda *_: edited.set())
        while True:
            edited.clear()
            manifest, outdated = self.manifest_file.current, set()
            for call in await self._calls.awaiting():
                with suppress(ActionError):
                    if not await self.planner.reassignment(call):
                        continue
                outdated.add(call.id)
                key = f"reassign:{uuid.uuid4()}"
                await self.queue.submit(ReassignCard(key, call.user, call.place, call=call.id))
            self._reviewed, self._outdated = manifest, outdated
            await edited.wait()

    async def reassign(self, request: ReassignCard) -> None:
        if call := await self._calls.get(request.call):
            await self._reassign(call)
            now = await self._follow_up(call.id)
            if now and now.state is CallState.AWAITING and not request.is_first_attempt:
                await self.show(now)  # an earlier attempt may have ended before it posted

    def _may_be_outdated(self, call: Call) -> bool:
        return self._reviewed is not self.manifest_file.current or call.id in self._outdated

    async def _reassign(self, call: Call) -> None:
        if call.state is not CallState.AWAITING:
            return
        try:
            change = await self.planner.reassignment(call)
        except ActionError as error:
            why = self.manifest_file.secrets.redact(str(error))
            await self._cards.refuse(call, why, self.queue.now())
        else:
            if change and (moved := await self._cards.reassign(call, *change, self.queue.now())):
                await self.show(moved)
                await self.redraw(call.id)

    async def _holds_own_data(self, call: Call, plan: Plan) -> bool:
        if not (plan.context.private and plan.context.channel.is_dm):
            return False
        flags = await Transcript(self.db).flags(call.place)
        return holds_own_data(flags, call.user, call.place.channel)

    def _lifetime(self) -> float:
        return self.manifest_file.current.limits.approval_hours * 3600

    async def _find(self, card: str) -> Call | None:
        return await self._calls.get(card.partition(":")[0])

    async def _refusal(self, request: Request, call: Call, *, fresh: bool = True) -> str:
        """Why this person is not one of the call's approvers, as of now."""
        context = await self.access.context(request, fresh=fresh)
        return self.access.decide(context, Decide(call)).refusal

    async def _vote(self, call: Call, click: Click) -> str:
        """Record a click, or return why it does not count."""
        is_requester = click.user == call.user
        if click.action == "withdraw":
            if not is_requester:
                return ONLY_REQUESTER
            # A run that nobody watches must end by its origin's own path.
            resume = self.origins[call.origin].is_unattended
            await self._cards.withdraw(call, self.queue.now(), resume=resume)
            return ""
        refusal = await self._refusal(click, call)
        if refusal and not (is_requester and (call.needs_requester or call.is_held)):
            return refusal
        if click.action == "approve":
            await self._cards.approve(call, Voter(click.user, not refusal), self.queue.now())
        else:
            await self._cards.deny(call, click.user, self.queue.now())
        return ""

    async def _editable(self, request: Request, card: str, *, fresh: bool = False) -> Call | Notice:
        call = await self._find(card)
        if call is None or call.state is not CallState.AWAITING:
            return Notice(CLOSED)
        if request.user != call.user and (why := await self._refusal(request, call, fresh=fresh)):
            return Notice(why)
        return call if call.card == card else Notice(EDIT_OUTDATED)

    async def _revise(self, edit: EditCard) -> str:
        """Make the card's next revision. Returns what to say if it turns out not to be saved."""
        call = await self._editable(edit, edit.card, fresh=True)
        if isinstance(call, Notice):
            return call.text
        try:
            plan = await self.vet(call, json.loads(edit.arguments), edit)
            if plan.arguments == json.loads(call.arguments):
                return ""
            arguments = json.dumps(plan.arguments)
            draft = replace(
                call, arguments=arguments, revision=call.revision + 1, edited_by=edit.user
            )
            card = await self.propose(draft, plan)
        except ActionError as error:
            return EDIT_REFUSED.format(self.manifest_file.secrets.redact(str(error)))
        await self._cards.edit(
            call, edit.user, self.queue.now(), arguments=arguments, edit_request=edit.key, **card
        )
        now = await self._calls.get(call.id)
        if now and (now.revision, now.arguments) == (draft.revision, arguments):
            await self._discard(call)
            return ""
        await self._discard(draft)
        return EDIT_OUTDATED if now and now.state is CallState.AWAITING else CLOSED

    async def _discard(self, call: Call) -> None:
        if action := self.actions.get(call.name):
            await action.discard(call)

    async def _follow_up(self, call_id: str) -> Call | None:
        """Act on the call as it now stands, whichever request won the race, and return it."""
        call = await self._calls.get(call_id)
        if call and call.state is CallState.DECIDED:
            await self.queue.submit(call.turn_request)
        await self.redraw(call_id)
        return call
