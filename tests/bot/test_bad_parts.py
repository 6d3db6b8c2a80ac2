"""One part that the model cannot take, or did not finish, costs only that part."""

import base64

import pytest
from grpc import StatusCode

from grokdesk import action
from grokdesk.testing.xai import Call, Fail, Gate, Say, Search, Spend

GOOD, BAD, WORSE = (b"\x89PNG\r\n\x1a\n " + each for each in (b"good", b"bad", b"worse"))
TOO_LARGE = Fail(StatusCode.INVALID_ARGUMENT, "Response is too large to store")


def shows(request, image):
    return base64.b64encode(image) in request.proto.SerializeToString()


def told(model):
    return "\n".join(message.text for message in model.requests[-1].history)


@action(read_only=True)
async def fetch_page(number: int) -> str:
    """Fetch a page."""
    return f"Page {number}: " + ("word " * 19_990 if number else "short and whole")


@pytest.mark.every_way
@pytest.mark.parametrize(
    "refusal",
    [
        Fail(StatusCode.INVALID_ARGUMENT, "Invalid image: too small"),
        Fail(StatusCode.INVALID_ARGUMENT, "Bad request"),
        Fail(StatusCode.PERMISSION_DENIED, "Content violates usage guidelines"),
    ],
)
async def test_refused_images_in_a_threads_root_are_named_and_the_rest_seen(model, dana, refusal):
    model.responder = lambda seen: [refusal if shows(seen, BAD) or shows(seen, WORSE) else Say("A")]
    thread = await dana.says("look", files={"bad.png": BAD, "good.png": GOOD, "worse.png": WORSE})
    await dana.says("@Grok what is this?", to=thread)
    assert thread.answers == ["A"]
    named = [name in thread.last.text for name in ("bad.png", "good.png", "worse.png")]
    assert named == [True, False, True]
    assert shows(model.requests[-1], GOOD)
    assert "cannot see the file 'bad.png'" in told(model)

    before = len(model.requests)
    await dana.says("@Grok and now?", to=thread)
    assert (thread.answers, len(model.requests)) == (["A", "A"], before + 1)


async def test_an_image_is_not_blamed_for_a_refused_question(model, dana):
    refusal = Fail(StatusCode.PERMISSION_DENIED, "Content violates usage guidelines")
    model.responder = lambda seen: [refusal if "wicked" in seen.text else Say("Fine.")]
    thread = await dana.says("@Grok look", files={"good.png": GOOD})
    await dana.says("@Grok something wicked", to=thread)
    assert "safety checks refused" in thread.last.text
    model.expire_chains()
    await dana.says("@Grok sorry", to=thread)
    assert shows(model.requests[-1], GOOD)


@pytest.mark.every_way
@pytest.mark.parametrize("details", ["fetch_page: invalid schema", "Invalid arguments passed"])
async def test_an_action_that_xai_refuses_is_left_out_and_named(office, model, dana, details):
    office.install(fetch_page)
    refusal = Fail(StatusCode.INVALID_ARGUMENT, details)
    model.responder = lambda seen: [refusal if "fetch_page" in seen.functions else Say("Hi.")]
    thread = await dana.says("@Grok hello")
    assert thread.answers == ["Hi."]
    assert "could not use “fetch page”" in thread.last.text
    assert model.requests[-1].functions.keys() == model.requests[0].functions.keys() - {
        "fetch_page"
    }

    before = len(model.requests)
    await dana.says("@Grok again", to=thread)
    assert "fetch page" not in thread.last.text
    assert "fetch page" in (await dana.says("@Grok elsewhere")).last.text
    assert len(model.requests) == before + 2


@pytest.mark.needs("chains")
async def test_a_response_too_large_to_store_is_sent_again_unstored(model, dana):
    model.will_say("One.")
    thread = await dana.says("@Grok first")
    model.responder = lambda seen: [TOO_LARGE if seen.proto.store_messages else Say("Two.")]
    await dana.says("@Grok second", to=thread)
    await dana.says("@Grok third", to=thread)
    assert thread.answers == ["One.", "Two.", "Two."]
    assert [each.proto.store_messages for each in model.requests] == [True, True, False, False]
    assert all(word in told(model) for word in ("first", "second", "third"))


@pytest.mark.needs("chains")
async def test_words_that_came_before_the_failure_to_store_are_kept(model, dana):
    model.will(Say("Lens won."), TOO_LARGE)
    model.will_say("Yes.")
    thread = await dana.says("@Grok who won?")
    await dana.says("@Grok sure?", to=thread)
    assert thread.answers == ["Lens won.", "Yes."]
    assert "Lens won." in told(model)


@pytest.mark.every_way
@pytest.mark.parametrize("room", [None, 40_000])
async def test_results_that_do_not_fit_together_are_cut(office, model, dana, room):
    office.configure(model={"context_tokens": 200_000})
    office.install(fetch_page)
    full = Fail(StatusCode.INVALID_ARGUMENT, "exceed_context_size_error")
    model.will(*(Call("fetch_page", {"number": number}) for number in range(7)))
    model.responder = lambda seen: [full if room and len(seen.text) > room else Say("Read.")]
    thread = await dana.says("@Grok read it all")
    assert thread.answers == ["Read."]
    assert "only their first part" in thread.last.text
    short, *long = [each.text for each in model.requests[-1].history if each.role == "tool"]
    assert short == "Page 0: short and whole"
    assert [text.count("cut to fit") for text in long] == [1] * 6


@pytest.mark.every_way
async def test_a_call_cut_off_by_the_length_limit_fails_once(office, model, dana):
    office.install(fetch_page)
    whole, broken = Call("fetch_page", {"number": 0}), Call("create_report", '{"title": "A lo')
    model.will(whole, broken, finish="REASON_MAX_LEN")
    model.responder = lambda _: [Say("Too long.")]
    thread = await dana.says("@Grok write it all")
    assert "length limit" in thread.last.text
    assert "length limit" in told(model)
    assert "short and whole" in told(model)
    model.expire_chains()
    await dana.says("@Grok never mind", to=thread)
    assert thread.answers == ["Too long.", "Too long."]


async def test_a_second_cut_off_call_ends_the_turn(model, dana):
    for _ in range(2):
        model.will(Call("create_report", '{"title": "A lo'), finish="REASON_MAX_LEN")
    thread = await dana.says("@Grok write it all")
    assert "length limit again" in thread.last.text


@pytest.mark.every_way
async def test_white_space_is_asked_for_again_and_then_the_asker_is_told(model, dana):
    model.will_say([" ", "\n\n"])
    model.will_say("Hello.")
    thread = await dana.says("@Grok hello")
    assert thread.answers == ["Hello."]

    model.responder = lambda _: [Say(["\n", "\u200b "])]
    await dana.says("@Grok and now?", to=thread)
    assert "without a written answer" in thread.last.text
    assert len(model.requests) == 4


@pytest.mark.needs("server_tools")
async def test_the_tokens_of_research_are_not_taken_for_the_threads_size(office, model, dana):
    office.configure(model={"context_tokens": 200_000})
    office.install(fetch_page)
    searches = [Search(f"query {number}", tokens=20_000) for number in range(5)]
    model.will(*searches, Call("fetch_page", {"number": 0}), finish=None)
    model.will_say("Found.")
    thread = await dana.says("@Grok research this")
    first, second = model.requests
    assert thread.answers == ["Found."]
    assert second.previous_response_id == (first.id if first.proto.store_messages else "")


@pytest.mark.needs("server_tools")
async def test_a_request_cancelled_for_its_cost_keeps_what_it_found(office, model, dana):
    office.configure(limits={"usd_per_turn": 1})
    model.will(Search("lens"), Say("Lens won."), Spend(1.01), Gate())
    model.will_say("Yes.")
    thread = await dana.says("@Grok who won?")
    assert thread.answers == ["Lens won."]
    assert "limit for one question" in thread.last.text
    await dana.says("@Grok sure?", to=thread)
    assert (model.requests[-1].previous_response_id, "Lens won." in told(model)) == ("", True)


@pytest.mark.needs("server_tools")
async def test_research_cancelled_before_any_text_keeps_its_searches_and_pages(office, model, dana):
    office.configure(limits={"usd_per_turn": 1})
    page = "https://example.com/results"
    gone = Search("", url="https://example.com/gone", failed=True)
    model.will(Search("lens score"), Search("", url=page), gone, Spend(1.01), Gate())
    model.will_say("Yes.")
    thread = await dana.says("@Grok who won?")
    assert "before Grok had written up" in thread.last.text
    assert (page in thread.last.text, gone.url in thread.last.text) == (True, False)
    await dana.says("@Grok go on", to=thread)
    assert all(words in told(model) for words in ("stopped for its cost", "lens score", page))


@pytest.mark.needs("server_tools")
@pytest.mark.parametrize(
    ("name", "code", "details"),
    [
        ("collections_search", StatusCode.NOT_FOUND, "Collection c1 does not exist"),
        ("wiki", StatusCode.INVALID_ARGUMENT, "Failed to connect to MCP server 'wiki'"),
        ("wiki", StatusCode.INTERNAL, "Error listing tools from MCP server 'wiki'"),
        ("x_search", StatusCode.INVALID_ARGUMENT, "Too many allowed_x_handles"),
    ],
)
async def test_a_server_tool_that_xai_refuses_is_left_out_and_named(
    office, model, dana, name, code, details
):
    server = {"enabled": True, "allowed_tools": ["search"], "private": False}
    servers = {each: server | {"server_url": f"https://{each}.example"} for each in ("wiki", "faq")}
    tools = {"mcp": servers}
    if name == "collections_search":
        tools = {name: {"enabled": True, "collection_ids": ["c1"]}}
        model.will(Call("open_documents"))
    office.configure(tools=tools)

    def offered(seen):
        tools = (tool for tool in seen.proto.tools if not tool.HasField("function"))
        return {tool.mcp.server_label or tool.WhichOneof("tool") for tool in tools}

    model.responder = lambda seen: [Fail(code, details) if name in offered(seen) else Say("Hi.")]
    thread = await dana.says("@Grok hello")
    assert thread.answers == ["Hi."]
    assert f"could not use “{name.replace('_', ' ')}”" in thread.last.text
    assert f"The tool {name} is unavailable" in told(model)
    assert offered(model.requests[-1]) == offered(model.requests[-2]) - {name}

    model.responder = lambda _: [Say("It is back.")]
    await dana.says("@Grok again", to=thread)
    assert name in offered(model.requests[-1])
