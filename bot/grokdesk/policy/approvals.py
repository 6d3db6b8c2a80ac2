"""Reads, compares and describes the approval that a call needs."""

from dataclasses import replace

from grokdesk.config import Manifest
from grokdesk.config.conditions import matches
from grokdesk.config.manifest import (
    SLACK_ID,
    USER_ID,
    NamedApprovers,
)
from grokdesk.declare import Action
from grokdesk.records import (
    Approval,
    ApprovalMode,
    Approvers,
    Json,
)


def approval_mode(manifest: Manifest, action: Action, arguments: Json | None = None) -> Approval:
    """Whose approval a call needs in a thread with no special history. Raises Undecidable."""
    rule = manifest.rule_for(action.name, action.server)
    setting = rule.approval if rule else None
    if rule and arguments is not None:
        parameters = action.function.parameters
        matching = (r for r in rule.approval_rules if matches(r.when, arguments, parameters))
        setting = next((each.approval for each in matching), setting)
    return approval_from(setting, action)


def approval_from(setting: NamedApprovers | ApprovalMode | None, action: Action) -> Approval:
    """What a setting in the manifest means for an action."""
    if isinstance(setting, NamedApprovers):
        return Approvers(tuple(setting.by), setting.self)
    mode = setting or ("none" if action.read_only else "requester")
    return "requester" if mode == "none" and action.always_asks else mode


def with_admin(approval: Approval) -> Approval:
    """Add the need for an admin. Named approvers are narrowed to their admins, never replaced."""
    return replace(approval, admin=True) if isinstance(approval, Approvers) else "admin"


def satisfies(given: Approval, needed: Approval) -> bool:
    """Whether a card that was approved as `given` is enough for `needed`."""
    if isinstance(given, Approvers) and isinstance(needed, Approvers):
        no_wider = given.self <= needed.self and given.admin >= needed.admin
        return no_wider and set(given.by) == set(needed.by)
    return needed in ("none", given) or (given, needed) == ("admin", "requester")


def approvers_in_words(approval: Approval) -> str:
    """Who decides, as plain text with no ids."""
    if not isinstance(approval, Approvers):
        return {"none": "nobody", "requester": "the requester", "admin": "an admin"}[approval]

    def in_words(entry: str) -> str:
        if SLACK_ID.fullmatch(entry):
            return "a named person" if USER_ID.fullmatch(entry) else "a named group"
        return f"@{entry.removeprefix('@')}"

    names = " or ".join(dict.fromkeys(map(in_words, approval.by)))
    return f"{names} (an admin)" if approval.admin else names
