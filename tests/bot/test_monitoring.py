"""What an operator sees: logs, health, metrics and traces."""

import asyncio
import logging
import resource
import threading

import aiohttp
import pytest
import structlog
from aiohttp import web
from grpc import StatusCode
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families
from structlog.testing import capture_logs

from grokdesk import action
from grokdesk.app import running
from grokdesk.config import Environment
from grokdesk.errors import SetupError
from grokdesk.runtime.http import serving
from grokdesk.testing.xai import Gate, Say
from tests.stored import query


@action(read_only=True)
async def look_up(name: str) -> str:
    """Look somebody up."""
    raise ValueError(f"no {name}")


@action
async def pay() -> str:
    """Pay the bill."""
    return "Paid."


async def restart(office, **variables):
    office.variables = variables
    await office.restart()


async def get(port, path):
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
        return response.status, await response.text()


async def checks(port):
    return [(await get(port, path))[0] for path in ("/healthz", "/readyz")]


async def scrape(office):
    _, text = await get(office.bot.metrics_port, "/metrics")
    return {
        (sample.name.removeprefix("grokdesk_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


@pytest.fixture
async def collector():
    """Its `exports` fill as they arrive. It answers only while `is_up` is set."""

    class Collector:
        def __init__(self):
            self.exports, self.is_up = [], asyncio.Event()

        async def receive(self, request):
            self.exports.append((request.headers, await request.read()))
            await self.is_up.wait()
            return web.Response()

    collector = Collector()
    collector.is_up.set()
    async with serving([web.post("/v1/traces", collector.receive)], "127.0.0.1", 0, "") as port:
        collector.url = f"http://127.0.0.1:{port}"
        yield collector
        collector.is_up.set()


async def test_every_line_of_a_turn_has_its_id_and_the_last_sums_it_up(office, model, dana):
    office.install(look_up)
    office.install(pay)
    model.will_call("look_up", name="Zebulon")
    model.will_call("pay")
    model.will_say("Paid.")
    with capture_logs([structlog.contextvars.merge_contextvars]) as lines:
        thread = await dana.says("@Grok pay Zebulon")
        await dana.clicks("Approve", on=thread.cards[0])

    fault, paused, done = lines
    assert fault["event"] == "action failed"
    assert fault["turn"] == paused["turn"] == done["turn"] != ""
    assert (paused["outcome"], paused["rounds"]) == ("awaiting_approval", 2)
    assert (done["event"], done["outcome"], done["rounds"]) == ("turn ended", "answered", 1)
    ticks = sum(query(office.database, "select ticks from spend"))
    assert paused["usd"] + done["usd"] == pytest.approx(ticks / 10**10)
    assert "Zebulon" not in str(lines)


async def test_taking_an_event_does_not_silence_our_log(model, dana, caplog):
    caplog.set_level(logging.INFO, "grokdesk")
    model.will_say("Hello.")
    await dana.says("@Grok hi")
    assert logging.getLogger("grokdesk.features.monitoring").isEnabledFor(logging.INFO)


async def test_metrics_show_the_work_on_their_own_port_and_name_nobody(office, slack, model, dana):
    assert office.bot.metrics_port is None
    await restart(office, PORT="0", GROKDESK_METRICS_PORT="0")
    assert (await get(office.bot.port, "/metrics"))[0] == 404
    slack.fail("conversations.info", 429)
    model.will(gate := Gate(), Say("Lens won."))
    model.will_fail(StatusCode.INVALID_ARGUMENT)
    thread = await dana.says("@Grok who won?", wait=False)
    await gate.reached()
    await dana.says("@Grok and then?", to=thread, wait=False)
    busy = await scrape(office)
    assert busy["queue_depth",] == 2
    assert busy["queue_age_seconds",] > 0

    gate.release()
    await office.settled()
    seen = await scrape(office)
    assert seen["queue_depth",] == seen["queue_age_seconds",] == 0
    assert seen["turn_seconds_count", "answered"] == seen["turn_seconds_count", "failed"] == 1
    assert seen["model_request_delay_seconds_count",] == 2
    assert seen["first_text_seconds_count",] == 1
    assert seen["tokens_total", "output"] > 0
    assert 0 < seen["spend_usd", "day"] < seen["spend_limit_usd", "day"]
    assert sum(n for key, n in seen.items() if key[0] == "errors_total" and "model" in key) == 1
    assert seen["slack_calls_total", "conversations.info", "429"] == 1
    assert (
        seen["slack_quota_left", "chat.startStream"] < seen["slack_quota_left", "usergroups.list"]
    )
    assert seen["up", "socket"] == seen["up", "database"] == 1
    assert dana.id not in str(seen)
    assert dana.home.id not in str(seen)


@pytest.mark.sqlite
async def test_a_full_disk_or_a_hung_database_fails_both_checks_until_it_passes(
    office, monkeypatch
):
    await restart(office, PORT="0")
    port = office.bot.port
    assert await checks(port) == [200, 200]
    monkeypatch.setattr("grokdesk.features.monitoring.health.FRESH_SECONDS", 0)

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    size = (office.folder / "grokdesk.db-wal").stat().st_size
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with capture_logs():  # the limit applies to pytest's capture file too
            assert await checks(port) == [503, 503]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert await checks(port) == [200, 200]

    with monkeypatch.context() as hurried:
        hurried.setattr("grokdesk.features.monitoring.health.PROBE_SECONDS", 0.02)
        over = threading.Event()
        hang = asyncio.ensure_future(office.bot.services.db.run(lambda: over.wait(10)))
        assert await get(port, "/readyz") == (503, "the database cannot be written\n")
        over.set()
        await hang
    assert await checks(port) == [200, 200]


async def test_frequent_polling_shares_one_write(office, monkeypatch):
    monkeypatch.setattr("grokdesk.features.monitoring.health.FRESH_SECONDS", 60)
    await restart(office, PORT="0")
    db, paddings = office.bot.services.db, set()
    for _ in range(3):
        await checks(office.bot.port)
        paddings.add(await db.run(lambda: db.value("select padding from probes")))
    assert [bool(padding) for padding in paddings] == [True]


async def test_the_bot_is_healthy_but_not_ready_while_it_starts_and_drains(
    office, slack, model, dana, port
):
    await office.stop()
    ready, stop = asyncio.Event(), asyncio.Event()

    async def serve():
        environment = Environment.of(office.environment | {"PORT": str(port)})
        async with running(environment, office.manifest_file, host="127.0.0.1"):
            ready.set()
            await stop.wait()

    opening = slack.hold("apps.connections.open")
    bot = asyncio.create_task(serve())
    await opening.reached()
    assert await checks(port) == [200, 503]
    opening.release()
    await ready.wait()
    assert await checks(port) == [200, 200]

    model.will(gate := Gate(), Say("Lens won."))
    thread = await dana.says("@Grok who won?", wait=False)
    await gate.reached()
    stop.set()
    assert await get(port, "/readyz") == (503, "draining\n")
    assert await checks(port) == [200, 503]
    gate.release()
    await bot
    assert thread.answers == ["Lens won."]


async def test_spans_are_flushed_at_exit_and_hold_nobodys_words(office, model, dana, collector):
    await restart(
        office, OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_EXPORTER_OTLP_HEADERS="team=ops"
    )
    office.install(look_up)
    model.will_call("look_up", name="Zebulon")
    model.will_fail(StatusCode.INVALID_ARGUMENT, "who is Zebulon?")
    await dana.says("@Grok find Zebulon")
    await office.stop()

    *children, turn = [
        span
        for _, body in collector.exports
        for source in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in source.scope_spans
        for span in scope.spans
    ]
    assert [span.name for span in children] == ["model request", "action", "model request"]
    assert {span.parent_span_id for span in children} == {turn.span_id}
    assert [bool(span.status.code) for span in (*children, turn)] == [False, True, True, True]
    for headers, body in collector.exports:
        assert headers["team"] == "ops"
        assert b"Zebulon" not in body
        assert office.environment["XAI_API_KEY"].encode() not in body


async def test_a_hung_collector_holds_up_neither_turns_nor_the_exit(
    office, model, dana, collector, monkeypatch
):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "1")
    monkeypatch.setattr("grokdesk.features.monitoring.tracing.FLUSH_SECONDS", 0.01)
    collector.is_up.clear()
    await restart(office, OTEL_EXPORTER_OTLP_ENDPOINT=collector.url)
    while not collector.exports:
        model.will_say("Hello.")
        await dana.says("@Grok hi")
    model.will_say("Still here.")
    assert (await dana.says("@Grok hi")).answers == ["Still here."]
    await office.stop()
    assert len(collector.exports) == 1


async def test_an_endpoint_that_is_no_url_stops_the_start(office):
    with pytest.raises(SetupError, match="OTLP over HTTP"):
        await restart(office, OTEL_EXPORTER_OTLP_ENDPOINT="127.0.0.1:4317")
