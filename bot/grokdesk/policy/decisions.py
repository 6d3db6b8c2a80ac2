"""`decide`, the facts that it takes, and its rule for each permission."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import assert_never

from grokdesk.config import Manifest, Rule
from grokdesk.config.conditions import Undecidable
from grokdesk.config.manifest import (
    SLACK_ID,
    SearchRule,
    ToolRule,
    kind_of,
    matches_channel,
)
from grokdesk.declare import Action
from grokdesk.policy.approvals import (
    approval_mode,
    approvers_in_words,
)
from grokdesk.policy.permissions import (
    Administer,
    Converse,
    Decide,
    Delegate,
    FetchInternal,
    Join,
    Manage,
    Permission,
    PostTo,
    Read,
    Recall,
    Run,
    SendTo,
    Share,
    ShowOwnData,
    UseTool,
)
from grokdesk.records import (
    PLAYBOOK,
    Approval,
    Approvers,
    Call,
    Channel,
    Mandate,
    Person,
)

# These send what the model writes to the outside, with no approval step.
OUTBOUND_TOOLS = frozenset({"web_search", "x_search", "mcp"})
PRIVATE_TOOLS = frozenset({"collections_search"})

NO_SUCH_CHANNEL = "There is no such channel, or it is private and not open to you and me."
GUEST_HAS_JOINED = (
    "A guest can read this channel, and this thread holds internal data, so I put no file here. "
    "Ask me in a direct message."
)
UNLISTED = "{} is not among the actions that this run may use."
ASK_PRIVATELY = (
    "A guest can read this channel, so I do not fetch internal data here. "
    "Ask me in a direct message."
)
NOBODY_ASKED = "A person's own account is used only when that person asks."
ONLY_DIRECT = "What a person's own account holds is shown only in their direct messages with me."


@dataclass(frozen=True)
class PolicyContext:
    """The facts that a decision rests on: who asks, where, and what the thread holds."""

    person: Person
    channel: Channel
    private: bool = False  # the thread holds data that the bot fetched with its own access
    unsure: frozenset[str] = frozenset()  # actions whose outcome in this thread is unknown
    unattended: bool = False  # no person has just asked for this turn
    extra_actions: frozenset[str] = frozenset()  # those that the turn's origin adds
    guests_present: bool = False  # a guest may see the reply. Looked up only where it matters.
    only_source: str = ""  # the server tool that all of the thread's internal data came from
    by_person: bool = False  # `person` set this turn off, and no clock, app or webhook did
    mandate: Mandate | None = None

    def is_unlisted(self, name: str) -> bool:
        return self.mandate is not None and name not in self.mandate.actions

    @property
    def is_unasked(self) -> bool:
        """Whether an app or a webhook set this turn off."""
        return self.mandate is not None and not self.by_person

    @property
    def has_outsiders(self) -> bool:
        return self.person.is_guest or self.channel.is_shared


@dataclass(frozen=True)
class Verdict:
    """A refusal, in words for people, or else the approval that is still needed."""

    refusal: str = ""
    approval: Approval = "none"

    @property
    def allowed(self) -> bool:
        return not self.refusal


def decide(manifest: Manifest, context: PolicyContext, permission: Permission) -> Verdict:
    match permission:
        case Converse():
            return Verdict(_refuse_conversation(context))
        case Administer():
            return Verdict("" if _is_admin(manifest, context) else "Only an admin can do that.")
        case Manage(owner):
            may = context.person.id == owner or _is_admin(manifest, context)
            return Verdict("" if may else "Only its owner or an admin can do that.")
        case Delegate(name):
            return Verdict(_refuse_delegation(manifest, context, name))
        case UseTool(name):
            return Verdict(_refuse_tool(manifest, context, name))
        case Run():
            return _decide_run(manifest, context, permission)
        case Join(audience):
            rule = Rule(enabled=True, channels=audience.channels, users=audience.users)
            return Verdict(_refuse_by_rule(rule, context, "It"))
        case Recall():
            return Verdict(_refuse_recall(manifest, context, permission))
        case PostTo():
            return Verdict(_refuse_post(context, permission))
        case SendTo(person):
            return Verdict(_refuse_message(context, person))
        case Share():
            return Verdict(_refuse_share(manifest, context, permission))
        case Read():
            return Verdict(_refuse_read(context, permission))
        case FetchInternal():
            return Verdict(ASK_PRIVATELY if context.has_outsiders or context.guests_present else "")
        case ShowOwnData():
            return Verdict("" if context.channel.is_dm else ONLY_DIRECT)
        case Decide(call):
            return Verdict(_refuse_decision(manifest, context, call))
        case _:
            assert_never(permission)


def reaches_outside(manifest: Manifest, context: PolicyContext) -> bool:
    """Whether a request made here offers an outbound tool."""
    names = manifest.for_channel(context.channel).tools.rules()
    outbound = (name for name in names if kind_of(name) in OUTBOUND_TOOLS)
    return any(not _refuse_tool(manifest, context, name) for name in outbound)


def private_tools(manifest: Manifest, context: PolicyContext) -> set[str]:
    """The tools that are switched on here, and return internal data."""
    rules = manifest.for_channel(context.channel).tools.rules()
    return {name for name, rule in rules.items() if rule.enabled and rule.is_private}


def openable_tools(manifest: Manifest, context: PolicyContext) -> list[str]:
    """The private tools that are closed now, and would open if the thread were marked for them."""

    def marked_for(name: str) -> PolicyContext:
        is_only = not context.private or context.only_source == name
        return replace(context, private=True, only_source=name if is_only else "")

    return [
        name
        for name in sorted(private_tools(manifest, context))
        if _refuse_tool(manifest, context, name)
        and not _refuse_tool(manifest, marked_for(name), name)
    ]


def names_person(entry: str, person: Person) -> bool:
    # Another organisation chooses its people's names, so a guest matches only by id.
    if person.is_guest:
        return entry == person.id
    if SLACK_ID.fullmatch(entry):
        return entry == person.id or entry in person.groups
    return entry.removeprefix("@").casefold() in map(str.casefold, (person.handle, *person.groups))


def _is_admin(manifest: Manifest, context: PolicyContext) -> bool:
    person = context.person
    listed = any(names_person(entry, person) for entry in manifest.admins)
    return person.is_active and not person.is_guest and (person.is_admin or listed)


def _refuse_conversation(context: PolicyContext) -> str:
    if context.private and context.has_outsiders:
        return (
            "This thread holds internal data, so I can't continue it for a guest or in a "
            "shared channel. Ask me in a new thread."
        )
    return ""


def _refuse_delegation(manifest: Manifest, context: PolicyContext, action: str) -> str:
    if not context.person.is_active:
        return "Its owner's account is deactivated."
    if context.person.is_guest:
        return "Its owner is not a full member of this workspace."
    # The rule's channels limit only where the work may be set up, which has already happened.
    rule = manifest.actions.get(action)
    return _refuse_by_rule(
        rule and rule.model_copy(update={"channels": None}), context, "This kind of work"
    )


def _refuse_by_rule(rule: Rule | None, context: PolicyContext, name: str) -> str:
    if rule is None or not rule.enabled:
        return f"{name} is switched off."
    users, channels = rule.users, rule.channels
    if users is not None and not any(names_person(entry, context.person) for entry in users):
        return f"{name} is not open to this person."
    author = context.mandate and context.mandate.author
    if author and users is not None and not any(names_person(entry, author) for entry in users):
        return f"{name} is not open to the person who set this work up."
    if channels is not None and not any(
        matches_channel(entry, context.channel) for entry in channels
    ):
        return f"{name} is not open in this channel."
    return ""


def _refuse_tool(manifest: Manifest, context: PolicyContext, name: str) -> str:
    rule, kind = _tool_rule(manifest, context, name), kind_of(name)
    if refusal := _refuse_by_rule(rule, context, name):
        return refusal
    if (kind == "mcp" or kind in PRIVATE_TOOLS) and context.is_unlisted(name):
        return UNLISTED.format(name)
    # A remote server is called with the team's credentials, and nobody approves the call.
    if kind == "mcp" and context.mandate and context.mandate.effects_ask:
        return f"{name} is closed, since every effect of this run needs approval."
    if context.has_outsiders and (kind == "mcp" or kind in PRIVATE_TOOLS):
        return f"{name} is not open to guests or in shared channels."
    is_private = rule is not None and rule.is_private
    if is_private and context.guests_present:
        return ASK_PRIVATELY
    # A private server may be sent its own data again, but no other internal data.
    if (
        kind in OUTBOUND_TOOLS
        and context.private
        and not (is_private and context.only_source == name)
    ):
        return f"{name} is closed, since this thread holds internal data."
    if is_private and _has_another_way_out(manifest, context, name):
        return f"{name} cannot share a request with a tool that reaches outside."
    if isinstance(rule, SearchRule) and rule.approval != "none":
        return f"{name} needs approval for each query."
    return ""


def _has_another_way_out(manifest: Manifest, context: PolicyContext, name: str) -> bool:
    for other, rule in manifest.for_channel(context.channel).tools.rules().items():
        if other == name or kind_of(other) not in OUTBOUND_TOOLS:
            continue
        if rule.is_private:  # two private servers would each wait for the other's answer
            is_open = context.only_source == other or not context.private
            if is_open and not _refuse_by_rule(rule, context, other):
                return True
        elif not _refuse_tool(manifest, context, other):
            return True
    return False


def _tool_rule(manifest: Manifest, context: PolicyContext, name: str) -> ToolRule | None:
    if manifest.model.api == "chat_completions":  # it has no server tools
        return None
    return manifest.for_channel(context.channel).tools.rules().get(name)


def _refuse_built_in(manifest: Manifest, context: PolicyContext, tool: str) -> str:
    if tool in PRIVATE_TOOLS:  # its built-in opens the private servers too
        if openable_tools(manifest, replace(context, guests_present=False)):
            return ASK_PRIVATELY if context.guests_present else ""
        return "There is nothing to open here."
    if not _refuse_tool(manifest, context, tool):
        return f"Use {tool} itself, which is open here."
    return _refuse_by_rule(_tool_rule(manifest, context, tool), context, tool)


def _refuse_action(manifest: Manifest, context: PolicyContext, action: Action) -> str:
    # An origin's own action only lets a run stay silent, which a guest's message needs too.
    if context.has_outsiders and not action.origin_only:
        return "Actions are not open to guests or in shared channels."
    if not context.person.is_active:
        return "The requester's account is deactivated."
    if action.attended_only and context.unattended:
        return f"{action.name} is not open in a run that nobody attends."
    if action.origin_only:
        return "" if action.name in context.extra_actions else f"{action.name} is not open here."
    if action.personal and not context.by_person:
        return NOBODY_ASKED
    if action.personal and action.needs_no_rule:
        return _refuse_connecting(manifest, context, action)
    # The built-in for private tools opens only those that are listed themselves.
    if action.tool not in PRIVATE_TOOLS and context.is_unlisted(action.tool or action.name):
        return UNLISTED.format(action.name)
    if action.needs_no_rule:
        return ""
    if action.tool:
        return _refuse_built_in(manifest, context, action.tool)
    rule = manifest.rule_for(action.name, action.server)
    if refusal := _refuse_by_rule(rule, context, action.name):
        return refusal
    return ASK_PRIVATELY if action.private and context.guests_present else ""


def _refuse_connecting(manifest: Manifest, context: PolicyContext, action: Action) -> str:
    """A person may connect a server wherever they could then use one of its tools."""
    # No action is called "", so that name finds the server's own rule.
    listed = context.mandate.actions if context.mandate else chain([""], manifest.actions)
    tools = (name for name in listed if not name or name.startswith(f"{action.server}_"))
    rules = (manifest.rule_for(name, action.server) for name in tools)
    is_open = any(not _refuse_by_rule(rule, context, "") for rule in rules)
    return "" if is_open else f"{action.server} is not open to this person here."


def _refuse_recall(manifest: Manifest, context: PolicyContext, permission: Recall) -> str:
    """Check only the lists of users: switching an action off hides none of its past results."""
    if permission.source.startswith(PLAYBOOK) and (context.has_outsiders or context.guests_present):
        return ASK_PRIVATELY
    rule = manifest.rule_of(permission.source) or _tool_rule(manifest, context, permission.source)
    lists = [{"users": rule.users}] if rule else []
    for each in [*lists, *permission.audiences]:
        if refusal := _refuse_by_rule(
            Rule(enabled=True, users=each["users"]), context, permission.source
        ):
            return refusal
    return ""


def _decide_run(manifest: Manifest, context: PolicyContext, run: Run) -> Verdict:
    action = run.action
    if refusal := _refuse_action(manifest, context, action):
        return Verdict(refusal)
    # An MCP server's tools arrive, and change, after the manifest has been accepted.
    rule = manifest.actions.get(action.name)
    if rule and rule.approval_rules and any(rule.misfits(action.function.parameters)):
        return Verdict(f"The approval rules of {action.name} do not fit it. Tell an admin.")
    try:
        approval = _approval(manifest, context, run)
    except Undecidable as error:
        return Verdict(str(error))
    if action.personal and context.mandate and not action.needs_no_rule:
        # Setting a trigger off is no consent to what its task does with one's account.
        if approval not in ("none", "requester") and context.mandate.author:
            return Verdict(NOBODY_ASKED)
        return Verdict("", "requester" if approval == "none" else approval)
    if approval == "requester" and context.mandate and context.mandate.deputies:
        approval = Approvers((context.person.id, *context.mandate.deputies), self=True)
    return Verdict("", approval)


def _approval(manifest: Manifest, context: PolicyContext, run: Run) -> Approval:
    action = run.action
    if action.tool:
        if not isinstance(rule := _tool_rule(manifest, context, action.tool), SearchRule):
            return "none"
        return "admin" if rule.approval == "admin" else "requester"
    mode = approval_mode(manifest, action, run.arguments)
    leaves_thread = action.outbound or bool(action.destinations)
    risky = (leaves_thread and context.private) or action.name in context.unsure
    risky |= bool(context.mandate and context.mandate.effects_ask and not action.read_only)
    return "requester" if mode == "none" and risky else mode


def _refuse_post(context: PolicyContext, permission: PostTo) -> str:
    channel = permission.channel
    # The same words as for a wrong name, so that nobody can probe for private channels.
    if channel.is_dm or (channel.is_private and not permission.is_member):
        return NO_SUCH_CHANNEL
    if channel.is_shared:
        return f"{channel} is shared with another organisation, where I only reply."
    if channel.is_archived:
        return f"{channel} is archived."
    if context.private and permission.has_guests:
        return f"A guest can read {channel}, and this thread holds internal data."
    return "I don't post elsewhere for guests or shared channels." if context.has_outsiders else ""


def _refuse_message(context: PolicyContext, person: Person) -> str:
    if context.has_outsiders:
        return "I don't send messages for guests or shared channels."
    if person.is_bot:
        return f"{person.name} is an app, not a person."
    if person.is_outsider:
        return "That person is in another organisation, where I only reply."
    if not person.is_active:
        return f"{person.name}'s account is deactivated."
    if person.is_guest and context.private:
        return f"{person.name} is a guest, and this thread holds internal data."
    return ""


def _refuse_share(manifest: Manifest, context: PolicyContext, share: Share) -> str:
    channel = share.to.channel
    if not share.to.is_member or not context.person.is_active:
        return "One of us is not in that channel. Join it, or invite me, and try again."
    if channel.is_archived:
        return f"{channel} is archived."
    if channel.is_shared and (context.private or share.results):
        return f"Another organisation can read {channel}, and this thread holds internal data."
    if context.private and share.to.has_guests:
        return f"A guest can read {channel}, and this thread holds internal data."
    if any(each.is_private and each.id != channel.id for each in share.read):
        return f"This thread draws on a private conversation that is not open to all of {channel}."
    if context.private and share.has_gaps:
        return "Something that this thread drew on has been changed or erased. Ask me again."
    there = replace(context, channel=channel)
    for result in share.results:
        name = result.source
        tools = (_tool_rule(manifest, each, name) for each in (context, there))
        rules: list[Rule] = [rule for rule in (manifest.rule_of(name), *tools) if rule]
        rules += [Rule(enabled=True, **audience) for audience in result.audiences]
        if any(r.users is not None or _refuse_by_rule(r, there, name) for r in rules):
            return f"This thread holds data that is not open to everyone in {channel}."
    return ""


def _refuse_read(context: PolicyContext, permission: Read) -> str:
    channel = permission.channel
    if channel.id == context.channel.id:
        return ""
    if context.has_outsiders or context.guests_present:
        advice = "" if context.person.is_guest else " Ask me in a direct message."
        return f"I don't read other conversations where guests or outsiders may be present.{advice}"
    if channel.is_private and not (context.channel.is_dm and permission.is_member):
        return f"{NO_SUCH_CHANNEL} I read a private one only there, or in a member's DM."
    return "" if channel.has_bot else f"I am not in {channel}. Invite me there first."


def _refuse_decision(manifest: Manifest, context: PolicyContext, call: Call) -> str:
    if call.approval == "admin":
        return "" if _is_admin(manifest, context) else "Only an admin can decide this."
    person, approval = context.person, call.approval
    if not isinstance(approval, Approvers):
        if person.id != call.user:
            who = "the trigger's owner" if call.is_unasked else "the person who asked"
            return f"Only {who} can decide this."
    elif person.id == call.user and not approval.self:
        # An owner writes the task, so a trigger must be no way around a second pair of eyes.
        why = "This comes of your trigger" if call.is_unasked else "You asked for this"
        return f"{why}, so someone else must decide it."
    elif not any(names_person(entry, person) for entry in approval.by):
        return f"Only {approvers_in_words(approval)} can decide this."
    elif approval.admin and not _is_admin(manifest, context):
        return "This costs so much that its approver must also be an admin."
    is_member = person.is_active and not person.is_guest
    return "" if is_member else "Only a full member of this workspace can decide this."
