"""Runs every live step in order, and then cleans up."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from grokdesk.config import Environment, Manifest, ManifestFile
from grokdesk.db.location import open_database
from grokdesk.errors import SetupError
from grokdesk.grok.client import Router
from grokdesk.setup.findings import Finding, skipped
from grokdesk.setup.live.model import MAX_REQUESTS, MAX_USD, ModelSteps
from grokdesk.setup.live.slack import SlackSteps
from grokdesk.setup.live.steps import Step, attempt
from grokdesk.slack.api import SlackApi, open_session
from grokdesk.slack.identity import identify
from grokdesk.slack.poster import Posts

OnFinding = Callable[[Finding], None]


def plan(manifest: Manifest, channel: str) -> str:
    """Describe what the live check will post and spend."""
    return (
        "The live check will:\n"
        f"  post   one thread in {channel}, with an answer, a card that mentions one member, "
        "and a small file\n"
        f"  spend  a few cents, on up to {MAX_REQUESTS} short requests to {manifest.model.name}, "
        f"one with a web search. It stops at ${MAX_USD}\n"
        "  delete the thread, the file and the stored responses\n"
        "  log    each refusal here, in the service's own words, above its step's line"
    )


def model_steps(model: ModelSteps) -> dict[str, Step]:
    return {
        "model": model.answer,
        "search": model.search,
        "client call": model.client_call,
        "stored chain": model.chain,
    }


def slack_steps(slack: SlackSteps, answer: list[str]) -> dict[str, Step]:
    return {
        "channel": slack.thread,
        "status": slack.status,
        "streamed answer": lambda: slack.streamed_answer(answer),
        "card": slack.card,
        "upload": slack.upload,
        "download": slack.download,
    }


@asynccontextmanager
async def open_model(
    environment: Environment, manifest: Manifest, on_finding: OnFinding
) -> AsyncIterator[ModelSteps]:
    async with Router(environment.variables["XAI_API_KEY"].strip(), environment) as router:
        model = ModelSteps(router, manifest)
        try:
            yield model
        finally:
            on_finding(await attempt("model clean-up", model.clean_up))


@asynccontextmanager
async def open_slack(
    environment: Environment, file: ManifestFile, channel: str, on_finding: OnFinding
) -> AsyncIterator[SlackSteps]:
    """Connect to Slack, tracking posts in a temporary database so that the bot can run too."""
    token = environment.variables["SLACK_BOT_TOKEN"].strip()
    with TemporaryDirectory(prefix="grokdesk-doctor-") as folder:
        async with open_session() as session, open_database(str(Path(folder, "posts.db"))) as db:
            api = SlackApi(token, environment.slack_api_url, session)
            slack = SlackSteps(api, await identify(api), Posts(db), file, channel)
            try:
                yield slack
            finally:
                on_finding(await attempt("Slack clean-up", slack.clean_up))


async def run_live_check(
    environment: Environment,
    file: ManifestFile,
    channel: str,
    failed: set[str],
    on_finding: OnFinding,
) -> None:
    """Report each finding as it comes. `failed` names the checks that have already failed."""
    async with AsyncExitStack() as stack:
        answer: list[str] = []
        if blockers := sorted(failed & {"XAI_API_KEY", "model.api", "model.name"}):
            on_finding(
                skipped("model, search, client call, stored chain", f"a working {blockers[0]}")
            )
        else:
            model = await stack.enter_async_context(
                open_model(environment, file.current, on_finding)
            )
            await _run(model_steps(model), on_finding)
            answer = model.pieces
            on_finding(_spend(model))
        try:
            if "SLACK_BOT_TOKEN" in failed:
                subjects = "streamed answer, card, upload, download"
                return on_finding(skipped(subjects, "a working SLACK_BOT_TOKEN"))
            slack = await stack.enter_async_context(
                open_slack(environment, file, channel, on_finding)
            )
        except SetupError as error:
            return on_finding(Finding("FAIL", "channel", str(error)))
        return await _run(slack_steps(slack, answer), on_finding)


async def _run(steps: dict[str, Step], on_finding: OnFinding) -> None:
    for subject, step in steps.items():
        on_finding(await attempt(subject, step))


def _spend(model: ModelSteps) -> Finding:
    if any(usage.ticks is not None for usage in model.usages):
        return Finding("ok", "spend", f"${model.usd:.4f}, as reported")
    return Finding("skip", "spend", "no cost was reported, so the bot would go by its estimates")
