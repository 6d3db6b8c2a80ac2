"""The action `create_trigger`, by which someone asks in words for a message or reaction trigger."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field, StringConstraints

from grokdesk.agent.store.calls import Calls
from grokdesk.declare import Context, Destination
from grokdesk.declare.actions import Prepared, PythonAction
from grokdesk.errors import ActionError, Refused
from grokdesk.features.triggers import create_form, wording
from grokdesk.features.triggers.records import Trigger, id_for_call
from grokdesk.features.triggers.rights import Rights
from grokdesk.features.triggers.settings import RUNS_PER_HOUR, USD_PER_DAY, Senders, emoji_name
from grokdesk.features.triggers.store import Triggers
from grokdesk.policy import PolicyContext, Run
from grokdesk.records import Call, Channel, Json
from grokdesk.slack.blocks import task_title
from grokdesk.slack.markup import linked_thread
from grokdesk.unattended.jobs import as_clause

MAX_EACH = 10

ONLY_CHANNELS = "A trigger watches a channel, not a thread or a direct message. Name a channel."
NOT_FOR_REACTIONS = (
    "A reaction sets it off whoever posted the message and whatever it says. "
    "Leave out the emoji, or else the senders and phrases."
)

# Five of these, escaped, fit in a pattern.
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=48)]
Emoji = Annotated[str, Field(pattern=r"^:?[\w+'-]+(::skin-tone-\d)?:?$", max_length=100)]


def pattern_for(phrases: Sequence[str]) -> str:
    """A pattern that finds any of the phrases, in any case."""
    return f"(?i){'|'.join(map(re.escape, phrases))}" if phrases else ""


async def _check_allowed(rights: Rights, trigger: Trigger) -> None:
    """Raise Refused, with the cause, if its owner may not have such a trigger."""
    access, directory = rights.access, rights.access.directory
    owner = await directory.person(trigger.owner)
    if (await directory.channel(trigger.channel)).is_dm:
        raise Refused(ONLY_CHANNELS)
    asked = PolicyContext(owner, Channel(""), private=trigger.private, unattended=True)
    channel = await access.destination(asked, f"<#{trigger.channel}>")
    if not channel.has_bot:
        raise Refused(f"I am not in {channel}. Invite me there first.")
    if not await directory.is_member(owner.id, channel.id):
        raise Refused(f"Only a member of {channel} can have a trigger there. Join it first.")
    there = await access.with_audience(replace(asked, channel=channel))
    there = replace(there, by_person=trigger.source == "reaction")
    for name in trigger.actions:
        if (action := await rights.actions.find(name, owner.id)) is None:
            raise Refused(f"There is no action called {name}. Leave it out of `actions`.")
        if refusal := access.decide(there, Run(action)).refusal:
            raise Refused(f"A trigger in {channel} cannot use {name}. {refusal}")
    if trigger.playbook:
        await rights.playbooks.open(trigger.playbook, there)


class CreateTrigger(PythonAction):
    always_asks = True
    attended_only = True

    def __init__(self, triggers: Triggers, rights: Rights) -> None:
        self._triggers, self._calls = triggers, Calls(triggers.db)
        self._rights = rights
        self._directory = rights.access.directory
        self._redact = rights.access.manifest_file.secrets.redact
        super().__init__(self.create_trigger, idempotent=True, erasable=True, check=self._check)
        self.takes_playbook = True
        self.titles = {**self.titles, "channel": "Channel"}

    def validate(self, arguments: str) -> Json:
        checked = super().validate(arguments)
        if linked_thread(checked["channel"] or ""):
            raise ActionError(ONLY_CHANNELS)
        if checked["emoji"] and (checked["containing"] or checked["senders"] != "anyone"):
            raise ActionError(NOT_FOR_REACTIONS)
        return checked

    def to_form(self, arguments: Json) -> tuple[Json, Json]:
        return create_form.to_form(self.function.parameters, arguments, self._offered())

    def from_form(self, values: Json, arguments: Json) -> Json:
        return create_form.from_form(values, arguments, self._offered())

    async def prepare(self, call: Call, arguments: Json) -> Prepared:
        await self._triggers.check_limit(call.user, MAX_EACH)
        trigger = self._trigger(call, arguments, arguments["channel"])
        channel = await self._directory.channel(trigger.channel)
        owner = await self._directory.person(call.user)
        when = wording.when(trigger, str(channel))
        lines = dict.fromkeys(("senders", "containing", "emoji", "runs_per_hour", "usd_per_day"))
        lines |= {
            "channel": str(channel),
            "actions": "\n".join(map(task_title, trigger.actions)) or "None",
            "playbook": trigger.playbook or None,
            "Whose rights it uses": wording.rights(trigger, owner.name),
            "Limits": wording.limits(trigger),
        }
        task = as_clause(trigger.task) or "do this task"
        how = f", following the playbook “{trigger.playbook}”," if trigger.playbook else ""
        return Prepared(lines, sentence=f"{when}, {task}{how} and answer in its thread?")

    async def create_trigger(
        self,
        ctx: Context,
        task: Annotated[str, Field(pattern=r"\S", max_length=2000, title="Task")],
        channel: Destination | None = None,
        senders: Annotated[Senders, Field(title="Whose messages")] = "anyone",
        containing: Annotated[
            tuple[Phrase, ...], Field(max_length=5, title="Only with one of these phrases")
        ] = (),
        emoji: Annotated[Emoji | None, Field(title="Reaction")] = None,
        actions: Annotated[
            tuple[str, ...], Field(max_length=20, title="Actions that it may use")
        ] = (),
        playbook: Annotated[str | None, Field(max_length=64, title="Playbook")] = None,
        runs_per_hour: Annotated[
            int, Field(ge=1, le=RUNS_PER_HOUR, title="Most runs in an hour")
        ] = RUNS_PER_HOUR,
        usd_per_day: Annotated[
            float, Field(ge=0.01, le=USD_PER_DAY, title="Most dollars in a day")
        ] = USD_PER_DAY,
    ) -> str:
        """Set a standing rule for new messages. Only for "whenever someone posts or reacts…".

        Each run answers in that message's thread.
        People manage triggers with /grok triggers.

        Args:
            task: What to do with one such message. A run sees nothing of this thread, so make it
                complete, and leave out when to run and where to answer.
            channel: The channel to watch. Leave it out for this one.
            senders: "anyone", unless the request is only about people, or about apps' alerts.
            containing: Only messages with one of these phrases, such as ["outage"]. Not patterns.
            emoji: Only if the request names a reaction to run on: that emoji's name.
            actions: Usually empty. Your other functions that the task needs: a run has no others.
            playbook: The name of a playbook for each run to follow, if one was asked for.
            runs_per_hour: Give it only if a lower limit was asked for.
            usd_per_day: Give it only if a lower limit was asked for.
        """
        call = await self._calls.require(ctx.idempotency_key)
        arguments = self.validate(call.arguments)  # the same values, as the card read them
        trigger = self._trigger(call, arguments, channel.id if channel else None)
        await self._triggers.add(replace(trigger, private=ctx.private), MAX_EACH)
        ctx.done.append("The trigger is on. See /grok triggers to pause or delete it")
        return "The trigger is on, for what happens from now."

    def _offered(self) -> list[str]:
        """The actions that the form can add: those open to every member, in a run unattended."""
        rule_for = self._rights.access.manifest_file.current.rule_for
        return sorted(
            each.name
            for each in self._rights.actions.values()
            if not (each.attended_only or each.origin_only or each.tool)
            and (rule := rule_for(each.name, each.server))
            and rule.enabled
            and rule.users is None
        )

    async def _check(self, ctx: Context, arguments: Json) -> None:
        if (to := arguments["channel"]) and to.is_person:
            raise Refused(ONLY_CHANNELS)
        call = await self._calls.require(ctx.idempotency_key)
        trigger = self._trigger(call, arguments, to and to.id)
        await _check_allowed(self._rights, replace(trigger, private=ctx.private))

    def _trigger(self, call: Call, arguments: Json, channel: str | None) -> Trigger:
        phrases = tuple(map(self._redact, arguments["containing"]))
        return Trigger(
            id=id_for_call(call.id),
            owner=call.user,
            task=self._redact(arguments["task"]),
            source="reaction" if arguments["emoji"] else "message",
            channel=channel or call.place.channel,
            senders=arguments["senders"],
            phrases=phrases,
            matches=pattern_for(phrases),
            emoji=emoji_name(arguments["emoji"] or ""),
            actions=tuple(dict.fromkeys(arguments["actions"])),
            playbook=arguments["playbook"] or "",
            runs_per_hour=arguments["runs_per_hour"],
            usd_per_day=arguments["usd_per_day"],
            made_in=call.place,
        )
