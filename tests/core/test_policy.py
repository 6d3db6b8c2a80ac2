"""What holds for every manifest, person, channel and thread."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from grokdesk import action
from grokdesk.config import Manifest
from grokdesk.policy import (
    OUTBOUND_TOOLS,
    PRIVATE_TOOLS,
    Administer,
    Converse,
    Decide,
    PolicyContext,
    PostTo,
    Run,
    UseTool,
    decide,
)
from grokdesk.records import Call, Channel, Person, ThreadRef


def act() -> str:
    """Do something."""
    return "Done."


def some(*entries):
    return st.lists(st.sampled_from(entries), max_size=2)


def rules(**more):
    lists = {"users": some("U1", "dana", "@ops", "U2"), "channels": some("C1", "#general", "C2")}
    always = {"enabled": st.sampled_from([True, True, False]), **more}
    return st.fixed_dictionaries(always, optional=lists)


flag, rarely = st.booleans(), st.sampled_from([False, False, False, True])
approvals = st.sampled_from([None, "none", "requester", "admin"])
tools = {"web_search": rules(), "collections_search": rules(collection_ids=st.just(["c"]))}
manifests = st.builds(
    Manifest,
    tools=st.fixed_dictionaries(tools),
    actions=st.fixed_dictionaries({"act": rules(approval=approvals)}),
    admins=some("U1", "dana", "ops"),
)
dana = Person("U1", "Dana", "dana", groups=frozenset({"ops"}))
people = st.builds(replace, st.just(dana), is_admin=flag, is_guest=rarely, is_active=flag)
channels = st.builds(Channel, st.just("C1"), st.just("general"), is_private=flag, is_shared=rarely)
contexts = st.builds(PolicyContext, people, channels, flag, st.frozensets(st.just("act")))
actions = st.sampled_from(
    [action(read_only=r, outbound=o)(act) for r in (False, True) for o in (False, True)]
)
seeded = settings(derandomize=True, deadline=None, max_examples=150)


@seeded
@given(manifests, contexts, channels, flag)
def test_no_manifest_opens_a_boundary(manifest, context, target, is_member):
    def may(want):
        return decide(manifest, context, want).allowed

    outbound = any(may(UseTool(name)) for name in OUTBOUND_TOOLS)
    private = any(may(UseTool(name)) for name in PRIVATE_TOOLS)
    assert not (outbound and (private or context.private))
    if context.person.is_guest or context.channel.is_shared:
        assert not (private or may(PostTo(target, is_member)))
        assert may(Converse()) != context.private
    if target.is_shared or (target.is_private and not is_member):
        assert not may(PostTo(target, is_member))
    if context.person.is_guest or not context.person.is_active:
        assert not may(Administer())
    call = Call("id", ThreadRef("C1"), "", "", "U2", "act", "{}", "", approval="requester")
    assert not may(Decide(call))
    assert may(Decide(replace(call, approval="admin"))) == may(Administer())


@seeded
@given(manifests, contexts, actions)
def test_a_threads_past_only_ever_tightens_an_actions_rule(manifest, context, declared):
    rule, verdict = manifest.actions["act"], decide(manifest, context, Run(declared))
    listed = all(
        names is None or set(names) - {"U2", "C2"} for names in (rule.users, rule.channels)
    )
    inside = context.person.is_active and not (context.person.is_guest or context.channel.is_shared)
    assert verdict.allowed == (rule.enabled and listed and inside)
    if verdict.allowed:
        waived = rule.approval == "none" or (rule.approval is None and declared.read_only)
        risky = context.unsure or (context.private and declared.outbound)
        assert (verdict.approval == "none") == (waived and not risky)
        assert (verdict.approval == "admin") == (rule.approval == "admin")
