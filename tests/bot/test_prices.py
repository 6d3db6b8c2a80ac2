"""Prices and sizes come from xAI, and estimates follow its price list."""

import pytest
from grpc import StatusCode

from grokdesk.budget.estimates import Estimator, Prices
from grokdesk.config import Manifest
from grokdesk.records import Prompt, ServerTool, ToolCall, Usage, to_ticks
from grokdesk.testing.xai import Say
from tests.stored import query


def estimator():
    return Estimator(Prices(), Manifest().model, "grok-4.3")


def charges(office):
    return query(office.database, "select ticks from spend")


async def test_a_new_models_alias_is_priced_and_sized_by_xai(office, model, dana):
    model.account.aliases_by_model["grok-9"] = ["grok-next"]
    model.account.figures_by_model["grok-9"] = (1, 1, to_ticks(0.0001), 64_000)
    office.configure(model={"name": "grok-next"})
    await office.restart()
    model.will(Say("Done."), usd=None, reasoning_tokens=999)
    await dana.says("@Grok hello")
    assert charges(office) == [pytest.approx(to_ticks(0.1), rel=1e-4)]
    services = office.bot.services
    assert (
        services.budget.prices.context_tokens(services.manifest_file.current, "grok-next") == 64_000
    )


async def test_without_the_models_api_the_bot_starts_and_estimates_high(office, model, dana):
    model.account.has_credit = False
    office.configure(model={"name": "grok-9"})
    await office.restart()
    model.will(Say("Done."), usd=None, reasoning_tokens=9999)
    assert (await dana.says("@Grok hello")).answers == ["Done."]
    assert charges(office) == [pytest.approx(to_ticks(0.06), rel=0.05)]


@pytest.mark.parametrize(
    ("sections", "tokens"),
    [
        ({"limits": {"usd_per_turn": 5}}, 1_000_000),
        ({}, 320_000),
        ({"limits": {"usd_per_turn": 0.05}}, 200_000),
        ({"model": {"context_tokens": 8000}}, 8000),
        ({"model": {"prices": {"grok-4.3": {"input": 0, "output": 0}}}}, 1_000_000),
    ],
)
def test_the_window_is_the_models_own_as_far_as_a_question_can_pay(sections, tokens):
    assert Prices().context_tokens(Manifest.model_validate(sections), "grok-4.3") == tokens


def test_a_request_costs_double_from_200_000_tokens():
    assert estimator().tokens(160_000, 4000) == to_ticks(0.21)
    assert estimator().tokens(200_000, 4000) == to_ticks(0.52)
    cached = Usage(input_tokens=200_000, cached_tokens=200_000)
    assert estimator().so_far(cached) == to_ticks(0.08)


@pytest.mark.parametrize(
    ("tool", "name", "arguments", "usd"),
    [
        ("web_search", "web_search", '{"limit": 30}', 0.005),
        ("x_search", "x_keyword_search", '{"query": "grok"}', 0.05),
        ("x_search", "x_keyword_search", '{"query":"grok","limit":30}', 0.15),
        ("x_search", "x_user_search", '{"count": 3}', 0.03),
        ("mcp", "wiki.search", "{}", 0),
    ],
)
def test_a_call_is_priced_by_what_it_fetches(tool, name, arguments, usd):
    usage = Usage(server_calls=[(tool, ToolCall("1", name, arguments))])
    assert estimator().so_far(usage) == to_ticks(usd)


def test_estimates_learn_what_x_search_really_costs():
    costs, prompt = estimator(), Prompt("grok-4.3", "", (), tools=(ServerTool("x_search"),))
    assert costs.expected(prompt) == to_ticks(0.11)
    search = ("x_search", ToolCall("1", "x_keyword_search", "{}"))
    for _ in range(30):
        costs.final(Usage(ticks=to_ticks(0.2), server_calls=[search]), 0, whole=True)
    assert costs.expected(prompt) == pytest.approx(to_ticks(0.41), rel=0.01)


@pytest.mark.every_way
async def test_a_content_refusal_is_charged_its_fee(office, model, dana):
    model.will_fail(StatusCode.PERMISSION_DENIED, "Content violates usage guidelines")
    await dana.says("@Grok something awful")
    assert charges(office) == [to_ticks(0.05)]
    assert model.requests[0].proto.safety_identifier not in ("", dana.id)
