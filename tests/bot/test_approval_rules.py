import asyncio
import json
from decimal import Decimal

import pytest

from grokdesk import ActionError, Context, Destination, action
from grokdesk.testing.xai import Say

FINANCE = {"by": ["@finance"]}
RULES = [
    {"when": {"cents": {"maximum": 5000}}, "approval": "none"},
    {"when": {"cents": {"minimum": 100000}}, "approval": FINANCE},
]


@pytest.fixture
def finance(office, dana, lee):
    return office.slack.add_group("finance", [dana.id, lee.id])


@pytest.fixture
def install(office, model, finance):
    """Installs `refund_order`, and returns the amounts that it refunds."""

    def install(rules=RULES, timeout_seconds=60, **hooks):
        refunds = []

        @action(**hooks)
        async def refund_order(cents: int | None = 10, lines: list[dict] | None = None) -> str:
            """Refund an order, and return the receipt. Use it with care.

            Args:
                cents: The amount in cents, such as 500.
            """
            refunds.append(cents)
            return "Refunded."

        office.install(refund_order, approval_rules=rules, timeout_seconds=timeout_seconds)
        return refunds

    model.responder = lambda _: [Say("Noted.")]
    return install


@pytest.fixture
def ask(model, dana):
    def ask(name="refund_order", **arguments):
        model.will_call(name, **arguments)
        return dana.says("@Grok do it")

    return ask


async def test_the_first_rule_that_matches_decides_and_null_matches_none(install, ask, dana):
    refunds = install([*RULES, {"when": {"cents": {"const": 10}}, "approval": "admin"}])
    assert (await ask()).cards == []
    for cents in 5001, None:
        (card,) = (await ask(cents=cents)).cards
        await dana.clicks("Approve", on=card)
    assert refunds == [10, 5001, None]


async def test_only_another_full_member_of_the_group_decides(
    office, install, ask, finance, dana, lee, admin
):
    refunds, guest = install(), office.user("gus", guest=True)
    finance.members.add(guest.id)
    (card,) = (await ask(cents=100000)).cards
    finance.members.remove(lee.id)
    for person in dana, admin, guest, lee:
        await person.clicks("Approve", on=card)
        assert "decide" in person.whispers[-1].text
    assert refunds == []

    finance.members.add(lee.id)
    await lee.clicks("Approve", on=card)
    assert refunds == [100000]


async def test_an_approval_does_not_satisfy_another_rule(office, install, ask, lee, admin):
    refunds = install()
    (card,) = (await ask(cents=100000)).cards
    office.slack.add_group("legal", [admin.id])
    office.enable("refund_order", approval_rules=[{"when": {}, "approval": {"by": ["@legal"]}}])
    await lee.clicks("Approve", on=card)
    assert refunds == []
    assert "Only @legal can decide" in lee.whispers[-1].text


async def test_the_asker_is_told_when_nobody_can_approve(install, ask, finance, lee, admin):
    finance.members.remove(lee.id)
    refunds = install()
    thread = await ask(cents=100000)
    assert (thread.cards, refunds) == ([], [])
    assert "Nobody can approve this" in thread.last.text


@pytest.mark.parametrize(
    ("when", "fault"),
    [
        ({"cent": {"maximum": 1}}, "when.cent: the action has no such argument"),
        ({"cents": {"pattern": "1"}}, "when.cents: the rule is for type string"),
        ({"cents": {"const": "1"}}, "when.cents: the rule is for type string"),
        ({"cents": {"maxmum": 1}}, "unknown keyword maxmum"),
        ({"cents": {"maximum": "1"}}, "not a JSON Schema"),
    ],
)
async def test_a_rule_that_does_not_fit_is_refused(office, install, when, fault):
    rules = [{"when": when, "approval": "none"}]
    parameters = {"type": "object", "properties": {"cents": {"type": "integer"}}}
    http = {"description": "Pay.", "url": "http://127.0.0.1/", "parameters": parameters}
    with pytest.raises(ValueError, match=fault):
        install(rules)
    office.enable("refund_order", approval_rules=[])
    with pytest.raises(ValueError, match=fault):
        office.configure(actions={"pay": {"enabled": True, "http": http, "approval_rules": rules}})


@pytest.mark.parametrize(
    ("approval", "fault"),
    [
        ({"by": []}, "approval.by"),
        ({"by": ["a"], "slef": True}, "did you mean self"),
        ("x", "'admin'"),
    ],
)
async def test_a_bad_approval_names_its_key(install, approval, fault):
    with pytest.raises(ValueError, match=fault):
        install([{"when": {}, "approval": approval}])


async def test_a_decimal_is_a_number_and_a_channel_matches_by_name(office, install, ask):
    @action
    async def pay(amount: Decimal, channel: Destination) -> str:
        """Pay."""
        return "Paid."

    when = {"amount": {"maximum": 50}, "channel": {"const": "#general"}}
    office.install(pay, approval_rules=[{"when": when, "approval": "none"}])
    assert (await ask("pay", amount="49.99", channel=office.general.id)).cards == []
    assert len((await ask("pay", amount="50.01", channel=office.general.id)).cards) == 1


async def test_check_runs_before_the_card_and_again_before_the_call(install, ask, model, dana):
    limit = [6000]

    def check(ctx: Context, call):
        if call["cents"] > limit[0]:
            raise ActionError("Over the limit.")

    refunds = install(check=check)
    assert (await ask(cents=7000)).cards == []
    (card,) = (await ask(cents=6000)).cards
    limit[0] = 0
    await dana.clicks("Approve", on=card)
    assert "Over the limit" in model.requests[-1].results[0]
    await ask(cents=1)
    assert refunds == []


async def posts(ctx, call):
    await ctx.workspace.post("#general", "Too early")


async def hangs(ctx, call):
    await asyncio.Event().wait()


@pytest.mark.parametrize("hook", [posts, hangs, lambda ctx, call: 1 / 0, lambda ctx, call: False])
async def test_a_broken_check_refuses_and_a_broken_card_falls_back(office, install, ask, hook):
    refunds = install(check=hook, timeout_seconds=0.2)
    await ask(cents=1)
    assert refunds == []

    install(card=hook, timeout_seconds=0.2)
    (card,) = (await ask(cents=6000)).cards
    assert card.text.startswith("Refund an order?")
    assert "Too early" not in office.transcript()


async def test_a_card_is_in_words(install, ask):
    install(card=lambda ctx, call: f"Refund {call['cents']} cents?")
    (card,) = (await ask(cents=6000, lines=[{"item": "pen", "gift": True, "note": None}])).cards
    for words in "Refund 6000 cents?", "Amount in cents", "item: pen", "gift: Yes", "Not set":
        assert words in card.text
    assert not any(code in card.text for code in ("refund_order", "null", "true", '"'))


async def test_admins_see_the_approvers_and_no_menu_replaces_them(office, install, admin):
    install([])
    await office.slack.open_home(admin.user)
    await office.settled()
    blocks = office.slack.homes[admin.id].blocks
    (menu,) = [
        each
        for block in blocks
        for each in block.get("elements", ())
        if "none refund_order" in json.dumps(each)
    ]
    office.enable("refund_order", approval=FINANCE)
    await office.slack.use_home(admin.user, menu, "none refund_order")
    await office.settled()

    assert office.manifest_file.current.actions["refund_order"].approval.by == ["@finance"]
    assert "none refund_order" not in json.dumps(office.slack.homes[admin.id].blocks)
    assert "asks @finance" in (await admin.runs("/grok actions")).text


async def test_a_members_list_is_worded_alike_and_names_the_approvers_of_rules(
    office, install, dana
):
    install()
    url = "https://127.0.0.1/mcp"
    office.configure(
        tools={"mcp": {"wiki": {"enabled": True, "server_url": url, "allowed_tools": ["read"]}}},
        channels={"#general": {"tools": {"web_search": {"enabled": False}}}},
    )
    lines = (await dana.runs("/grok actions")).text.splitlines()
    assert {"• Search the web", "• Search X", "• Use Wiki"} <= set(lines)
    assert not [line for line in lines[1:] if line.split()[1].endswith("ing")]
    (refund,) = [line for line in lines if "Refund an order" in line]
    assert refund.endswith(
        "(asks you first; depending on the details, it runs without asking, or asks @finance)"
    )


async def test_an_approval_does_not_outlast_an_edit_made_just_after_it(
    office, install, ask, model, lee
):
    async def edit_meanwhile(ctx, call):
        if ctx.approved:
            office.enable("refund_order", approval="admin", approval_rules=[])

    refunds = install(check=edit_meanwhile)
    (card,) = (await ask(cents=100000)).cards
    await lee.clicks("Approve", on=card)
    assert refunds == []
    assert "needs an approval that it does not have" in model.requests[-1].results[0]
