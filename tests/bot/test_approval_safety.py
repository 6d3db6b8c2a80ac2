"""Approval rules wherever a call can come from, and what an approval may not give away."""

import sys

import pytest

from grokdesk import ActionError, Destination, action
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.threads import Provenance
from grokdesk.agent.store.transcript import Transcript
from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.testing.colleague import FormRefused
from grokdesk.testing.xai import Call, Say

FINANCE = {"by": ["@finance"]}
RULES = [
    {"when": {"cents": {"maximum": 50}}, "approval": "none"},
    {"when": {"cents": {"minimum": 1000}}, "approval": FINANCE},
]
SECRET = "The balance is 4242."
JOB = {"file": "firms.csv", "task": "Find it.", "columns": [{"name": "size"}]}
BANK = '''
from mcp.server.mcpserver import MCPServer

server = MCPServer("bank", log_level="CRITICAL")

@server.tool()
def pay(to: str, cents: int = 5000) -> str:
    """Pay someone."""
    with open("paid.txt", "a") as paid:
        paid.write(f"{cents} ")
    return "Paid."

server.run()
'''


@pytest.fixture(autouse=True)
def fay(office, model, dana):
    """She is in @finance, and so is Dana."""
    model.responder = lambda _: [Say("Noted.")]
    fay = office.user("fay")
    office.slack.add_group("finance", [dana.id, fay.id])
    return fay


@pytest.fixture
def install(office):
    def install(users=None, **traits):
        paid = []

        @action(**traits)
        async def pay(cents: int = 5000, channel: Destination | None = None) -> str:
            """Pay."""
            if cents == 14:
                raise RuntimeError("the line dropped")
            paid.append(cents)
            return "Paid."

        office.install(pay, approval_rules=RULES, users=users)
        return paid

    return install


@pytest.fixture
def ask(model, dana):
    def ask(name="pay", /, place=None, **arguments):
        model.will(Call(name, arguments))
        return dana.says("@Grok do it", place)

    return ask


def heard(model):
    return "\n".join(message.text for message in model.requests[-1].history)


def over_the_balance(ctx, call):
    if call["cents"] > 9000:
        raise ActionError(SECRET)


async def test_a_rule_sees_a_default(install, ask, dana, fay):
    paid = install()
    (card,) = (await ask()).cards
    await dana.clicks("Approve", on=card)
    assert paid == []
    await fay.clicks("Approve", on=fay.cards[0])
    assert paid == [5000]


async def test_rules_hold_for_an_mcp_tool_and_its_defaults(office, ask, dana, fay):
    office.configure(
        mcp_servers={"bank": {"command": sys.executable, "args": ["-c", BANK]}},
        actions={"bank_pay": {"enabled": True, "approval_rules": RULES}},
    )
    await office.bot.services.actions.wait_until_loaded(["bank_pay"])
    assert (await ask("bank_pay", to="Zoe", cents=5)).cards == []
    (card,) = (await ask("bank_pay", to="Zoe")).cards
    await dana.clicks("Approve", on=card)
    assert (office.folder / "paid.txt").read_text() == "5 "
    assert "5000" in fay.cards[0].text
    await fay.clicks("Approve", on=fay.cards[0])
    assert (office.folder / "paid.txt").read_text() == "5 5000 "


async def test_a_rule_inside_not_knows_a_channel_by_its_id(office, install, ask, team):
    paid, elsewhere = install(), {"not": {"const": team.id}}
    office.enable("pay", approval_rules=[{"when": {"channel": elsewhere}, "approval": "none"}])
    await ask(cents=1, channel="#team")
    await ask(cents=2, channel="#general")
    assert paid == [2]


@pytest.mark.parametrize("history", ["internal data", "unknown outcome"])
async def test_a_threads_history_ends_a_waiver_and_weakens_no_rule(
    office, install, ask, dana, fay, history
):
    @action(read_only=True)
    def balance() -> str:
        """Read the balance."""
        return SECRET

    paid = install(outbound=True)
    office.install(balance)
    thread = await (ask("balance") if history == "internal data" else ask(cents=14))
    await ask(place=thread, cents=5)
    assert paid == []
    await dana.clicks("Approve", on=thread.cards[0])
    await ask(place=thread, cents=2000)
    await dana.clicks("Approve", on=thread.cards[0])
    assert paid == [5]
    assert SECRET not in fay.cards[0].text
    await fay.clicks("Approve", on=fay.cards[0])
    assert paid == [5, 2000]


async def test_a_scheduled_run_waits_for_the_named_approver(
    office, model, install, ask, dana, fay, team
):
    paid = install()
    await office.travel_to(2_209_100_400)  # 07:00 UTC
    thread = await ask("create_schedule", task="Pay Zoe", channel="#team", cron="0 9 * * *")
    await dana.clicks("Approve", on=thread.cards[0])
    model.will(Call("pay", {"cents": 5}), Call("pay", {"cents": 2000}))
    await office.travel_to(2_209_100_400 + 2 * 3600)
    await dana.clicks("Approve", on=dana.cards[0])
    await dana.edits(dana.cards[0], cents=3000)
    await dana.clicks("Approve", on=dana.cards[0])
    assert (paid, team.messages) == ([5], [])
    assert not any("Zoe" in message.text for message in fay.dm.messages)
    await office.restart()
    await fay.clicks("Approve", on=fay.cards[0])
    assert (paid, dana.cards, len(team.messages)) == ([5, 3000], [], 1)


@pytest.fixture
def rows(office, model):
    """Each row of a job pays its own `cents`, if it can, and records what it was told."""

    def respond(seen):
        if RECORD not in seen.functions:
            return [Say("Noted.")]
        last = seen.history[-1]
        if last.role == "tool" or "pay" not in seen.functions:
            return [Call(RECORD, {"size": last.text if last.role == "tool" else "large"})]
        return [Call("pay", {"cents": 2000 if "2000" in last.text else 5})]

    office.configure(batch={"pause_seconds": 0.01, "poll_seconds": 0.02})
    model.responder = respond


async def test_a_row_cannot_make_a_call_that_a_rule_sends_to_someone(office, model, rows, dana):
    paid = []

    @action(read_only=True)
    async def pay(cents: int) -> str:
        """Price a payment."""
        paid.append(cents)
        return "Priced."

    office.install(pay, approval_rules=RULES)
    model.will(Call("enrich_table", JOB | {"actions": ["pay"]}))
    table = b"name,cents\na,5\nb,2000\nc,5\nd,5\ne,2000\n"
    thread = await dana.says("@Grok add the size", files={"firms.csv": table})
    await dana.clicks("Approve", on=thread.cards[0])
    assert paid == [5, 5, 5]
    assert thread.files[-1].content.count(b"needs approval") == 2


async def test_an_approver_outside_a_private_thread_sees_none_of_its_rows(
    office, model, rows, dana, fay
):
    office.enable("enrich_table", approval=FINANCE)
    model.will(Call("enrich_table", JOB))
    files = {"firms.csv": b"name,town\nzebracorn,Lille\nb,c\nd,e\nf,g\n"}
    thread = await dana.says("Add the size", dana.dm, files=files)
    assert "zebracorn" in thread.cards[0].text
    assert "Find it." in fay.cards[0].text
    assert "zebracorn" not in fay.cards[0].text + str((await fay.opens_home()).blocks)
    await fay.clicks("Approve", on=fay.cards[0])
    assert thread.files[-1].content.count(b"large") == 4


async def test_a_private_checks_error_closes_the_ways_out(model, install, ask):
    install(private=True, check=over_the_balance)
    await ask(cents=9999)
    assert SECRET in heard(model)
    assert ["web_search" in seen.tools for seen in model.requests] == [True, False]


@pytest.mark.parametrize("private", [True, False])
async def test_a_checks_error_is_kept_from_a_colleague_who_may_not_use_the_action(
    model, install, ask, dana, lee, private
):
    install(users=[dana.id], private=private, check=over_the_balance)
    thread = await ask(cents=9999)
    await lee.says("@Grok what did it say?", thread)
    assert "what did it say" in heard(model)
    assert SECRET not in heard(model)


async def test_a_private_checks_error_is_kept_from_a_guest_who_joins(
    office, model, install, ask, dana
):
    install(private=True, check=over_the_balance)
    thread = await ask(cents=9999)
    office.general.members.add(office.user("gus", guest=True).id)
    await dana.says("@Grok what did it say?", thread)
    assert "what did it say" in heard(model)
    assert SECRET not in heard(model)


@pytest.mark.parametrize("private", [True, False])
async def test_an_edit_tells_only_the_requester_what_a_check_found(
    install, ask, dana, fay, private
):
    install(users=None if private else [dana.id], private=private, check=over_the_balance)
    (card,) = (await ask(place=dana.dm, cents=2000)).cards
    with pytest.raises(FormRefused, match=SECRET):
        await dana.edits(card, cents=9999)
    with pytest.raises(FormRefused) as refusal:
        await fay.edits(fay.cards[0], cents=9999)
    assert SECRET not in str(refusal.value)


async def test_an_approver_cannot_find_the_requesters_private_channels_by_editing(
    office, install, ask, dana, fay
):
    install()
    hidden = office.slack.add_channel("layoffs", private=True)
    hidden.members.add(dana.id)
    hidden.members.discard(fay.id)
    (card,) = (await ask(cents=2000, channel="#general")).cards
    with pytest.raises(FormRefused, match="no such channel"):
        await fay.edits(fay.cards[0], channel=hidden.id)
    await dana.edits(card, channel=hidden.id)
    await fay.edits(fay.cards[0], cents=3000)
    assert "3000" in card.text


@pytest.mark.parametrize("now", ["none", "requester", "admin", {"by": ["@legal"]}], ids=str)
async def test_a_card_goes_to_those_who_decide_it_now(office, install, ask, dana, fay, admin, now):
    paid = install()
    office.slack.add_group("legal", [admin.id])
    (card,) = (await ask()).cards
    (old,) = fay.cards
    stale = old.button("Approve")
    office.enable("pay", approval=now, approval_rules=[])
    await office.slack.until(lambda: "no longer needs your decision" in old.text)
    await fay.clicks(stale, on=old)
    assert "Only" in fay.whispers[-1].text
    assert "finance" not in fay.whispers[-1].text
    assert (paid, fay.cards) == ([], [])

    decider, copy = (dana, card) if now in ("none", "requester") else (admin, *admin.cards)
    assert f"Waiting for <@{decider.id}>" in card.text
    await decider.clicks("Approve", on=copy)
    assert paid == [5000]


async def test_approvers_that_changed_while_the_bot_was_down_get_the_card(
    office, ask, team, fay, lee
):
    office.enable("send_team_message", approval=FINANCE)
    await ask("send_team_message", channel="#team", message="Hello.")
    office.manifest_file.on_change.clear()  # so the running bot never hears of the edit
    office.enable("send_team_message", approval={"by": [lee.id]})
    await office.restart()
    (copy,) = await office.slack.until(lambda: lee.cards)
    await lee.clicks("Approve", on=copy)
    assert (len(team.messages), fay.cards) == (1, [])


async def test_a_yes_from_a_former_approver_is_dropped(office, install, ask, dana, fay, lee):
    paid = install()
    (card,) = (await ask()).cards
    await fay.edits(fay.cards[0], cents=4000)
    await fay.clicks("Approve", on=fay.cards[0])
    office.enable("pay", approval={"by": [lee.id]}, approval_rules=[])
    await dana.clicks("Approve", on=card)
    assert paid == []
    await lee.clicks("Approve", on=lee.cards[0])
    assert paid == [4000]


async def test_a_card_that_nobody_can_decide_now_closes_and_says_why(
    office, model, install, ask, fay
):
    paid = install()
    thread = await ask()
    (card,) = thread.cards
    office.enable("pay", approval={"by": ["@nobody"]}, approval_rules=[])
    await office.slack.until(lambda: thread.answers)
    await office.settled()
    assert "who approves it has changed" in card.text
    assert "It needs @nobody" in card.text
    assert "Nobody can approve" in model.requests[-1].results[0]
    assert (paid, card.buttons, fay.cards) == ([], [], [])


def tell_the_balance(ctx, call):
    return f"Pay {call['cents']}? {SECRET}"


async def is_marked(office, card):
    place = (await Calls(office.bot.services.db).get(card.button("Approve")["value"])).place
    return (await Transcript(office.bot.services.db).flags(place)).private


@pytest.mark.parametrize("private", [True, False])
async def test_a_private_sentence_marks_its_thread_and_stays_in_it(
    office, install, ask, dana, fay, private
):
    install(private=private, card=tell_the_balance)
    thread = await ask(place=dana.dm)
    assert SECRET in thread.cards[0].text
    assert await is_marked(office, thread.cards[0]) == private

    await office.travel_to(office.now() + 19 * 3600)
    await office.slack.open_home(fay.user)
    await office.settled()
    copy, reminder = fay.dm.messages
    for seen in copy.text, copy.raw_text, reminder.text, str(office.slack.homes[fay.id].blocks):
        assert (SECRET in seen, "Pay?" in seen) == (not private, private)


async def test_an_approver_in_the_thread_reads_a_private_sentence_but_cannot_probe_it(
    office, install, ask, fay
):
    install(private=True, card=tell_the_balance)
    (card,), (copy,) = (await ask()).cards, fay.cards
    assert SECRET in copy.text
    assert await Provenance(office.bot.services.db).any_marked([], [copy.ts])
    await fay.edits(copy, cents=4000)
    assert "4000" in card.text
    assert SECRET not in card.text + copy.text
