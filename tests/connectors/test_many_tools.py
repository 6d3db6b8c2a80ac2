import pytest

from bench.faults.manifest import match_root_manifest
from bench.speed.vendor import LABELS, serving_vendor
from grokdesk import action
from grokdesk.agent.finding import offers
from grokdesk.agent.store.loaded import MAX_LOADED


@pytest.fixture
async def vendor():
    async with serving_vendor() as vendor:
        yield vendor


@pytest.fixture
def connect(office, vendor):
    async def connect(*labels):
        office.configure(**(manifest := vendor.manifest(labels)))
        await office.bot.services.actions.wait_until_loaded(manifest["actions"])

    return connect


@pytest.fixture
def ask(model, dana):
    """Ask, have the model make one call if it is given one, and return the thread."""

    async def ask(name="", /, by=dana, to=None, **arguments):
        if name:
            model.will_call(name, **arguments)
        model.will_say("Right.")
        return await by.says("@Grok go on", to)

    return ask


def offered(model):
    return [name for name in model.requests[-1].functions if name.startswith(LABELS)]


@pytest.mark.slow
async def test_500_tools_add_little_to_a_plain_question_and_fit_in_slack(
    office, model, dana, admin, connect, ask, monkeypatch
):
    await office.stop()
    match_root_manifest(office)
    await office.start()
    await ask()
    with_none = model.requests[-1].proto.ByteSize()
    await connect(*LABELS)
    await ask()
    assert model.requests[-1].proto.ByteSize() <= 1.2 * with_none
    assert ", ".join(LABELS) in str(model.requests[-1].proto.tools)

    decided, decide = [], offers.decide
    monkeypatch.setattr(offers, "decide", lambda *a: decided.append(a[2].action) or decide(*a))
    await ask()
    assert sorted(each.server for each in decided if each.server) == list(LABELS)

    for person in dana, admin:
        for text in (await person.opens_home()).text, (await person.runs("/grok actions")).text:
            assert "tracker" in text.lower()
            assert "one invoice" not in text
        assert "/grok forget" in (await person.runs("/grok help")).text
    assert "`wiki_update_release`" in (await admin.runs("/grok actions wiki")).text
    refusal = (await admin.runs("/grok enable wiki_get_pgae")).text
    assert "wiki_get_page" in refusal
    assert len(refusal) < 300


async def test_a_found_tool_stays_through_a_card_and_a_restart_until_it_is_forgotten(
    office, model, dana, lee, vendor, connect, ask
):
    await ask()
    with_none = model.requests[-1].proto.ByteSize()
    await connect("tracker")
    thread = await ask("find_tools", query="file a new bug")
    before, after = model.requests[-2:]
    assert before.proto.ByteSize() - with_none < 400
    assert offered(model)[0] == "tracker_create_issue"
    assert after.proto.tools[: len(before.proto.tools)] == before.proto.tools[:]
    assert "web_search" in after.tools  # the thread is not marked
    loaded = offered(model)

    model.will_call("tracker_create_issue", id="7")
    await dana.says("@Grok do it", thread)
    assert vendor.calls == []
    await office.restart()
    model.will_say("Filed.")
    await dana.clicks("Approve", on=thread.cards[0])
    assert vendor.calls == ["create_issue"]
    assert offered(model) == loaded

    await ask(by=lee)
    assert offered(model) == []
    await dana.clicks("Erase", await dana.runs("/grok forget me"))
    await ask(by=lee, to=thread)
    assert offered(model) == []


async def test_only_what_the_asker_may_use_here_is_named_found_or_run(
    office, model, dana, lee, vendor, connect, ask
):
    await connect("tracker")
    only_dana, elsewhere = {"users": [dana.id]}, {"channels": ["#sales"]}
    office.configure(actions={"tracker_get_invoice": only_dana, "tracker_list_invoice": elsewhere})
    thread = await ask("find_tools", query="tracker_get_invoice, tracker_list_invoice")
    assert offered(model) == ["tracker_get_invoice"]

    await ask("find_tools", by=lee, to=thread, query="read an invoice")
    told = " ".join(each.text for each in model.requests[-1].history if each.role == "tool")
    assert "tracker_" in told
    for name in "tracker_get_invoice", "tracker_list_invoice":
        assert name not in told
        assert name not in offered(model)
    await ask("tracker_get_invoice", by=lee, id="7")
    assert "not open to this person" in model.requests[-1].results[0]
    assert (vendor.calls, offered(model)) == ([], [])

    await ask(by=office.user("gus", guest=True))
    assert model.requests[-1].functions == {}


async def test_a_tool_that_is_called_or_named_needs_no_finding(
    office, model, dana, vendor, connect, ask
):
    await connect("wiki")
    await ask("wiki_get_page", title="Travel")
    assert "Bad arguments" in model.requests[-1].results[0]
    assert offered(model) == ["wiki_get_page"]
    await ask("wiki_list_page", id="7")
    assert model.requests[-1].results == ["Ran list_page."]

    office.enable("create_schedule")
    task = {"task": "Run `wiki_get_board`.", "channel": "#general", "cron": "0 9 * * *"}
    model.will_call("create_schedule", **task)
    thread = await dana.says("@Grok schedule this")
    model.will_say("Scheduled.")
    await dana.clicks("Approve", on=thread.cards[0])
    model.will_say("The board is empty.")
    await office.travel_to(office.now() + 86400)
    assert offered(model) == ["wiki_get_board"]

    trigger = {"enabled": True, "owner": dana.id, "task": "Look.", "actions": ["wiki_get_file"]}
    office.configure(triggers={"look": trigger | {"on": {"reaction": {"emoji": ":eyes:"}}}})
    message = (await dana.says("The VPN drops")).messages[0]
    model.will_say("Looked.")
    await dana.reacts("eyes", message)
    assert offered(model) == ["wiki_get_file"]
    assert "find_tools" not in model.requests[-1].functions


async def test_a_thread_keeps_only_the_latest_tools_and_a_miss_says_what_to_try(
    office, model, vendor, connect, ask
):
    await connect("wiki")
    names = list(vendor.manifest(("wiki",))["actions"])
    thread = await ask("find_tools", query=" ".join(names[:MAX_LOADED]))
    await ask("find_tools", to=thread, query="wiki_update_page")
    assert offered(model) == [*names[: MAX_LOADED - 1], "wiki_update_page"]

    await ask("find_tools", query="zebra")
    assert "give only its name: wiki" in model.requests[-1].results[0]
    await ask("find_tools", query="wiki")
    assert all(name in model.requests[-1].results[0] for name in names)


async def test_a_few_tools_are_shown_unless_they_are_large(office, model, vendor, ask, monkeypatch):
    manifest = vendor.manifest(("wiki",))
    few = dict(list(manifest["actions"].items())[: offers.MAX_SHOWN])
    office.configure(**manifest | {"actions": few})
    await ask()
    assert offered(model) == list(few)
    assert "find_tools" not in model.requests[-1].functions

    monkeypatch.setattr(offers, "MAX_SHOWN_CHARACTERS", 5000)
    await ask()
    assert offered(model) == []
    assert "find_tools" in model.requests[-1].functions


async def test_a_teams_own_actions_that_do_not_fit_in_a_request_are_found(office, model, ask):
    def numbered(number):
        def count() -> int:
            """Count things."""
            return number

        count.__name__ = f"zone_{number:03}"
        return action(read_only=True)(count)

    actions = list(map(numbered, range(140)))
    office.bot.services.actions.supply("many", actions)
    office.configure(actions={each.name: {"enabled": True} for each in actions})
    await ask("find_tools", query=" ".join(each.name for each in actions[100:]))
    assert len(model.requests[-1].functions) == offers.MAX_FUNCTIONS
    assert "zone_100" not in model.requests[-2].functions
    assert "zone_100" in model.requests[-1].functions


async def test_the_first_question_waits_for_a_server_that_switches_on_all_its_tools(
    office, model, vendor, ask
):
    office.configure(mcp_servers={"wiki": {"url": vendor.url, "all_tools": True}})
    await ask()
    assert "find_tools" in model.requests[-1].functions
