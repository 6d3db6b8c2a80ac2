import json

import grpc
import pytest

from grokdesk.config import Manifest
from grokdesk.policy import PolicyContext, Run
from grokdesk.records import Channel, Person
from grokdesk.testing.xai import Call, Fail, Gate, Say, Search

DOCUMENTS = {"enabled": True, "collection_ids": ["handbook"]}
WIKI = {"enabled": True, "server_url": "http://127.0.0.1:9/mcp", "allowed_tools": ["edit"]}
SOURCE = "https://example.com/prices"


def offered(request, kind):
    return next(getattr(tool, kind) for tool in request.proto.tools if tool.HasField(kind))


async def private_thread(office, model, dana):
    office.configure(tools={"collections_search": DOCUMENTS})
    model.will(Call("open_documents"))
    model.will(Search("margin", tool="collections_search"), Say("Our margin is 42%."))
    return await dana.says("@Grok what is our margin?")


@pytest.mark.needs("server_tools")
async def test_a_channel_has_its_own_instructions_model_and_tools(office, model, slack, dana):
    legal = slack.add_channel("legal", members=[dana.user])
    tools = {"x_search": {"enabled": False}, "web_search": {"allowed_domains": ["law.example"]}}
    own = {"instructions": "Cite statutes.", "model": "grok-4.5", "tools": tools}
    office.configure(model={"instructions": "Be brief."}, channels={"#legal": own})
    for where in (None, legal):
        model.will(Say("Yes."))
        thread = await dana.says("@Grok may we?", to=where)
    shared, there = model.requests
    assert (shared.proto.model, shared.messages[0].text) == ("grok-4.3", "Be brief.")
    assert (there.proto.model, there.messages[0].text) == (
        "grok-4.5",
        "Be brief.\n\nCite statutes.",
    )
    assert set(shared.tools) - set(there.tools) == {"x_search"}
    assert offered(there, "web_search").allowed_domains == ["law.example"]

    office.configure(channels={legal.id: {"instructions": "Cite cases."}})
    model.will(Say("No."))
    await dana.says("@Grok sure?", to=thread)
    assert model.requests[-1].previous_response_id == ""
    assert model.requests[-1].messages[0].text == "Be brief.\n\nCite cases."


@pytest.mark.parametrize(
    ("changes", "sent"),
    [
        ({"server_url": "http://127.0.0.1:9/other"}, None),
        ({"server_url": "http://127.0.0.1:9/other", "authorization": "own"}, "own"),
        ({"server_url": WIKI["server_url"]}, "shared"),
        ({"allowed_tools": ["read"]}, "shared"),
    ],
)
def test_a_shared_mcp_credential_goes_only_to_the_shared_address(changes, sent):
    manifest = Manifest(
        tools={"mcp": {"wiki": WIKI | {"authorization": "shared"}}},
        channels={"C1": {"tools": {"mcp": {"wiki": changes}}}},
    )
    assert manifest.channels["C1"].effective_tools(manifest.tools).mcp["wiki"].authorization == sent


async def test_bad_tool_settings_are_refused_with_their_place(office):
    good = office.manifest_path.read_bytes()
    for change, fault in [
        ({"channels": {"a": {"tools": {"web": {}}}}}, "channels.a.tools.web"),
        ({"tools": {"mcp": {"w": WIKI | {"allowed_tools": []}}}}, "tools.mcp.w.allowed_tools"),
        ({"tools": {"mcp": {"w": WIKI | {"authorization": "abc"}}}}, "w.authorization: read"),
        ({"tools": {"mcp": {"w": WIKI | {"server_ur": ""}}}}, "did you mean server_url"),
        ({"tools": {"mcp": {"w": WIKI, "v": WIKI | {"server_label": "w"}}}}, "same server_label"),
    ]:
        with pytest.raises(ValueError, match=fault):
            office.configure(**change)
        office.manifest_path.write_bytes(good)


@pytest.mark.needs("server_tools")
async def test_options_reach_the_request_and_guests_get_no_remote_mcp(office, model, dana, admin):
    office.variables["WIKI"] = "wiki-secret"
    await office.restart()
    x = {"allowed_x_handles": ["nasa"], "from_date": "2026-01-01", "to_date": "2026-01-02"}
    wiki = WIKI | {"enabled": False, "authorization": "Bearer ${WIKI}", "private": False}
    web = {"excluded_domains": ["a.example"], "user_location_country": "FR"}
    office.configure(tools={"web_search": web, "x_search": x, "mcp": {"wiki": wiki}})
    assert "now on" in (await admin.runs("/grok enable mcp.wiki")).text
    assert "wiki-secret" not in office.manifest_path.read_text()
    for person in (dana, office.user("gus", guest=True)):
        model.will(Say("Hello."))
        await person.says("@Grok hello")
    member, guest = model.requests
    web, x, mcp = (offered(member, kind) for kind in ("web_search", "x_search", "mcp"))
    assert (web.excluded_domains, web.user_location.country) == (["a.example"], "FR")
    assert x.allowed_x_handles == ["nasa"]
    assert x.to_date.ToJsonString().startswith("2026-01-02T23:59:59")
    assert (mcp.server_label, mcp.server_url) == ("wiki", WIKI["server_url"])
    assert (mcp.allowed_tool_names, mcp.authorization) == (["edit"], "Bearer wiki-secret")
    assert "mcp" not in guest.tools


@pytest.mark.needs("server_tools")
async def test_remote_mcp_is_resent_only_after_a_sure_refusal(office, model, dana):
    office.configure(tools={"mcp": {"wiki": WIKI}})
    model.will(Fail(grpc.StatusCode.RESOURCE_EXHAUSTED))
    model.will(Say("Edited."))
    thread = await dana.says("@Grok edit it")
    model.will(Fail(grpc.StatusCode.NOT_FOUND, "Response with id=1 not found"))
    model.will(Say("Again."))
    await dana.says("@Grok again", to=thread)
    assert thread.answers == ["Edited.", "Again."]

    edit = Search("page", tool="mcp", function="wiki.edit")
    for parts in ([], [edit]):
        before = len(model.requests)
        model.will(*parts, Fail(grpc.StatusCode.UNAVAILABLE))
        thread = await dana.says("@Grok edit it")
        assert len(model.requests) == before + 1
        assert "outcome is unknown" in thread.last.text


@pytest.mark.needs("server_tools")
async def test_remote_mcp_is_named_at_work_and_not_resent_after_a_crash(office, model, slack, dana):
    office.configure(tools={"mcp": {"wiki": WIKI}})
    gate = Gate()
    model.will(Search("page", tool="mcp", function="wiki.edit", during=gate))
    thread = await dana.says("@Grok edit it", wait=False)
    await gate.reached()
    tasks = await slack.until(lambda: thread.last.tasks)
    assert [task.title for task in tasks.values()] == ["Using edit on wiki"]
    await office.restart()
    await office.settled()
    assert len(model.requests) == 1
    assert "outcome is unknown" in thread.last.text


@pytest.mark.needs("server_tools")
async def test_documents_open_beside_the_web_but_never_share_a_request(office, model, dana, admin):
    office.configure(tools={"mcp": {"wiki": WIKI}})
    thread = await private_thread(office, model, dana)
    before, after = model.requests
    assert set(before.tools) == {"web_search", "x_search", "code_execution", "mcp"}
    assert set(after.tools) == {"code_execution", "collections_search"}
    assert offered(after, "collections_search").collection_ids == ["handbook"]
    assert set(before.functions) - set(after.functions) == {"open_documents"}
    assert set(after.functions) - set(before.functions) == {
        "propose_web_search",
        "propose_x_search",
    }
    assert thread.answers == ["Our margin is 42%."]
    assert "propose_" not in (await admin.runs("/grok actions")).text


@pytest.mark.needs("chains")
async def test_a_proposed_search_needs_a_card_and_holds_only_its_query(office, model, dana):
    office.configure(actions={"propose_web_search": {"enabled": True, "approval": "none"}})
    thread = await private_thread(office, model, dana)
    model.will(Call("propose_web_search", {"query": "usual margins"}))
    await dana.says("@Grok is that usual?", to=thread)
    assert len(model.requests) == 3
    assert "usual margins" in repr(thread.cards[0].blocks)

    model.will(Search("margins", [SOURCE]), Say("About 30%."), usd=0.02)
    model.will(Say("Ours is higher."))
    await dana.clicks("Approve", thread.cards[0])
    search, resumed = model.requests[3:]
    assert [(each.role, each.text) for each in search.history] == [("user", "usual margins")]
    assert (search.tools, search.functions) == (["web_search"], {})
    assert json.loads(resumed.results[0])["answer"] == "About 30%."
    assert "web_search" not in resumed.tools
    assert SOURCE in repr(thread.last.blocks)
    assert "$0.024" in repr((await dana.runs("/grok usage")).blocks)

    assert search.id in model.stored
    await dana.clicks("Erase", await dana.runs("/grok forget me"))
    assert search.id not in model.stored


async def test_no_search_is_proposed_on_an_api_without_server_tools(office, dana):
    office.configure(model={"api": "chat_completions"}, tools={"x_search": {"approval": "admin"}})
    context = PolicyContext(Person(dana.id, "Dana"), Channel(office.general.id), private=True)
    services = office.bot.services
    assert not services.access.decide(context, Run(services.actions["propose_x_search"])).allowed


@pytest.mark.needs("server_tools")
async def test_a_search_can_need_an_admin_and_be_stopped(office, model, dana, admin):
    office.configure(tools={"x_search": {"approval": "admin"}})
    assert "`x_search` (on, asks an admin)" in (await admin.runs("/grok actions")).text
    model.will(Call("propose_x_search", {"query": "launch"}))
    thread = await dana.says("@Grok any news?")
    assert "x_search" not in model.requests[0].tools
    await dana.clicks("Approve", thread.cards[0])
    assert len(model.requests) == 1

    gate = Gate()
    model.will(Search("launch", tool="x_search", during=gate))
    await admin.clicks("Approve", thread.cards[0], wait=False)
    await gate.reached()
    await dana.says("@Grok stop", to=thread)
    await gate.cancelled()
    assert len(model.requests) == 2
