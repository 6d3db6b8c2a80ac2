"""Who may do what, where. Every such question is answered by `decide`, which is pure."""

from dataclasses import dataclass
from typing import assert_never

from grokdesk.config import Manifest, Rule
from grokdesk.config.channels import SLACK_ID, names_channel
from grokdesk.config.rules import SearchRule, kind_of
from grokdesk.declare import Action, Audience
from grokdesk.records import Approval, Call, Channel, Person

# These send what the model writes to the outside, with no approval step.
OUTBOUND_TOOLS = frozenset({"web_search", "x_search", "mcp"})
PRIVATE_TOOLS = frozenset({"collections_search"})

NO_SUCH_CHANNEL = "There is no such channel, or it is private and not open to you and me."


@dataclass(frozen=True)
class Scene:
    person: Person
    channel: Channel
    private: bool = False  # the thread holds data that the bot fetched with its own access
    unsure: frozenset[str] = frozenset()  # actions whose outcome in this thread is unknown
    unattended: bool = False  # nobody has just asked, as in a scheduled run
    watch: bool = False  # such a run may end with nothing to say

    @property
    def has_outsiders(self) -> bool:
        return self.person.is_guest or self.channel.is_shared


@dataclass(frozen=True)
class Converse:
    """Be answered in this thread."""


@dataclass(frozen=True)
class Administer:
    """Change settings, and see or erase what is other people's."""


@dataclass(frozen=True)
class Manage:
    """Run, pause or delete what belongs to someone."""

    owner: str


@dataclass(frozen=True)
class Delegate:
    """Have work done in one's name while one is away."""

    action: str  # the one that set the work up


@dataclass(frozen=True)
class UseTool:
    name: str


@dataclass(frozen=True)
class Run:
    action: Action


@dataclass(frozen=True)
class Join:
    """Use a part of an action that has its own audience."""

    audience: Audience


@dataclass(frozen=True)
class PostTo:
    channel: Channel
    is_member: bool


@dataclass(frozen=True)
class Read:
    """Have a conversation read with the bot's access, for a reply in this thread."""

    channel: Channel
    is_member: bool
    guests_present: bool  # among those who will see the reply


@dataclass(frozen=True)
class Decide:
    call: Call


Want = Converse | Administer | Manage | Delegate | UseTool | Run | Join | PostTo | Read | Decide


@dataclass(frozen=True)
class Verdict:
    refusal: str = ""
    approval: Approval = "none"

    @property
    def allowed(self) -> bool:
        return not self.refusal


def decide(manifest: Manifest, scene: Scene, want: Want) -> Verdict:
    match want:
        case Converse():
            return Verdict(_refuse_conversation(scene))
        case Administer():
            return Verdict("" if _is_admin(manifest, scene) else "Only an admin can do that.")
        case Manage(owner):
            may = scene.person.id == owner or _is_admin(manifest, scene)
            return Verdict("" if may else "Only its owner or an admin can do that.")
        case Delegate(name):
            return Verdict(_refuse_delegation(manifest, scene, name))
        case UseTool(name):
            return Verdict(_refuse_tool(manifest, scene, name))
        case Run(action):
            refusal = _refuse_action(manifest, scene, action)
            return Verdict(refusal) if refusal else Verdict("", _approval(manifest, scene, action))
        case Join(audience):
            rule = Rule(enabled=True, channels=audience.channels, users=audience.users)
            return Verdict(_refuse_by_rule(rule, scene, "It"))
        case PostTo():
            return Verdict(_refuse_post(scene, want))
        case Read():
            return Verdict(_refuse_read(scene, want))
        case Decide(call):
            return Verdict(_refuse_decision(manifest, scene, call))
        case _:
            assert_never(want)


def approval_mode(manifest: Manifest, action: Action) -> Approval:
    """Whose approval an action needs in a thread with no special history."""
    rule = manifest.actions.get(action.name)
    mode = (rule and rule.approval) or ("none" if action.read_only else "requester")
    return "requester" if mode == "none" and action.always_asks else mode


def reaches_outside(manifest: Manifest, scene: Scene) -> bool:
    """Whether a request made here offers an outbound tool."""
    names = manifest.for_channel(scene.channel).tools.rules()
    outbound = (name for name in names if kind_of(name) in OUTBOUND_TOOLS)
    return any(not _refuse_tool(manifest, scene, name) for name in outbound)


def names_person(entry: str, person: Person) -> bool:
    # Another organisation chooses its people's names, so a guest matches only by id.
    if person.is_guest:
        return entry == person.id
    if SLACK_ID.fullmatch(entry):
        return entry == person.id or entry in person.groups
    return entry.removeprefix("@").casefold() in map(str.casefold, (person.handle, *person.groups))


def _is_admin(manifest: Manifest, scene: Scene) -> bool:
    person = scene.person
    listed = any(names_person(entry, person) for entry in manifest.admins)
    return person.is_active and not person.is_guest and (person.is_admin or listed)


def _refuse_conversation(scene: Scene) -> str:
    if scene.private and scene.has_outsiders:
        return (
            "This thread holds internal data, so I can't continue it for a guest or in a "
            "shared channel. Ask me in a new thread."
        )
    return ""


def _refuse_delegation(manifest: Manifest, scene: Scene, action: str) -> str:
    if not scene.person.is_active:
        return "Its owner's account is deactivated."
    if scene.person.is_guest:
        return "Its owner is not a full member of this workspace."
    # The rule's channels say where it may be asked for, which is past.
    rule = manifest.actions.get(action)
    return _refuse_by_rule(rule and rule.model_copy(update={"channels": None}), scene, action)


def _refuse_by_rule(rule: Rule | None, scene: Scene, name: str) -> str:
    if rule is None or not rule.enabled:
        return f"{name} is switched off."
    users, channels = rule.users, rule.channels
    if users is not None and not any(names_person(entry, scene.person) for entry in users):
        return f"{name} is not open to this person."
    if channels is not None and not any(names_channel(entry, scene.channel) for entry in channels):
        return f"{name} is not open in this channel."
    return ""


def _refuse_tool(manifest: Manifest, scene: Scene, name: str) -> str:
    rule, kind = _tool_rule(manifest, scene, name), kind_of(name)
    if refusal := _refuse_by_rule(rule, scene, name):
        return refusal
    # A remote server is called with the team's credentials, and nobody approves the call.
    if scene.has_outsiders and (kind == "mcp" or kind in PRIVATE_TOOLS):
        return f"{name} is not open to guests or in shared channels."
    if kind in OUTBOUND_TOOLS and scene.private:
        return f"{name} is closed, since this thread holds internal data."
    if kind in PRIVATE_TOOLS and reaches_outside(manifest, scene):
        return f"{name} cannot share a request with a tool that reaches outside."
    if isinstance(rule, SearchRule) and rule.approval != "none":
        return f"{name} needs approval for each query."
    return ""


def _tool_rule(manifest: Manifest, scene: Scene, name: str) -> Rule | None:
    if manifest.model.api == "chat_completions":  # it has no server tools
        return None
    return manifest.for_channel(scene.channel).tools.rules().get(name)


def _refuse_built_in(manifest: Manifest, scene: Scene, tool: str) -> str:
    if not _refuse_tool(manifest, scene, tool):
        return f"Use {tool} itself, which is open here."
    return _refuse_by_rule(_tool_rule(manifest, scene, tool), scene, tool)


def _refuse_action(manifest: Manifest, scene: Scene, action: Action) -> str:
    if scene.has_outsiders:
        return "Actions are not open to guests or in shared channels."
    if not scene.person.is_active:
        return "The requester's account is deactivated."
    if action.attended_only and scene.unattended:
        return f"{action.name} is not open in a run that nobody attends."
    if action.watch_only:
        return "" if scene.watch else f"{action.name} is only for a watch."
    if action.tool:
        return _refuse_built_in(manifest, scene, action.tool)
    return _refuse_by_rule(manifest.actions.get(action.name), scene, action.name)


def _approval(manifest: Manifest, scene: Scene, action: Action) -> Approval:
    if action.tool:
        if not isinstance(rule := _tool_rule(manifest, scene, action.tool), SearchRule):
            return "none"
        return "admin" if rule.approval == "admin" else "requester"
    mode = approval_mode(manifest, action)
    leaves_thread = action.outbound or bool(action.destinations)
    risky = (leaves_thread and scene.private) or action.name in scene.unsure
    return "requester" if mode == "none" and risky else mode


def _refuse_post(scene: Scene, want: PostTo) -> str:
    channel = want.channel
    # The same words as for a wrong name, so that nobody can probe for private channels.
    if channel.is_dm or (channel.is_private and not want.is_member):
        return NO_SUCH_CHANNEL
    if channel.is_shared:
        return f"{channel} is shared with another organisation, where I only reply."
    if channel.is_archived:
        return f"{channel} is archived."
    return "I don't post elsewhere for guests or shared channels." if scene.has_outsiders else ""


def _refuse_read(scene: Scene, want: Read) -> str:
    channel = want.channel
    if channel.id == scene.channel.id:
        return ""
    if scene.has_outsiders or want.guests_present:
        return "I don't read other conversations where guests or outsiders may be present."
    if channel.is_private and not (scene.channel.is_dm and want.is_member):
        return f"{NO_SUCH_CHANNEL} I read a private one only there, or in a member's DM."
    return "" if channel.has_bot else f"I am not in {channel}. Invite me there first."


def _refuse_decision(manifest: Manifest, scene: Scene, call: Call) -> str:
    if call.approval == "admin":
        return "" if _is_admin(manifest, scene) else "Only an admin can decide this."
    return "" if scene.person.id == call.user else "Only the person who asked can decide this."
