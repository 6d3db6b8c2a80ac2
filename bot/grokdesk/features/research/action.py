"""The action by which Grok proposes a research plan, and its card."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from grokdesk.agent.store.calls import Calls
from grokdesk.db.database import Database
from grokdesk.declare import Action, Context
from grokdesk.declare.actions import Prepared
from grokdesk.declare.arguments import as_json, parse
from grokdesk.declare.schema import schema_of
from grokdesk.errors import ActionError
from grokdesk.features.research.records import Run, RunResearch, run_key
from grokdesk.features.research.rights import SEARCH_KNOWLEDGE, Rights, web_tools
from grokdesk.features.research.settings import ACTION, ResearchLimits
from grokdesk.features.research.store import RunStore
from grokdesk.policy import approval_mode, with_admin
from grokdesk.ports import Queue
from grokdesk.records import Call, Channel, Function, Json, to_ticks, usd

MAX_QUESTIONS = 5  # of each kind
DESCRIPTION = """Research a topic in depth, for minutes, and deliver a report with sources.

Use it when someone asks for thorough or proper research, not for what one search would answer. \
They approve your plan and its cost on a card, and the work then runs in the background. To revise \
a card that is still open, call this again with the whole plan."""
STARTED = (
    "The research has begun and is not finished. Its progress, answer and report are posted for "
    "you, so say only that they will follow."
)
NO_QUESTIONS = 'The plan is empty. Call again, adding "web_questions" or "knowledge_questions".'
MIND_THE_WEB = "This thread holds internal data. Check that none is in the questions for the web."
TITLES = {
    "question": "What to find out",
    "web_questions": "Questions that go to the web, exactly as written",
    "knowledge_questions": "Searches of company knowledge",
    "include_x": "Also search posts on X",
    "max_usd": "The most that it may cost, in dollars",
}

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


class Arguments(BaseModel):
    question: Text = Field(alias="question", description="What the report must answer.")
    web_questions: list[Text] = Field(
        [],
        alias="web_questions",
        max_length=MAX_QUESTIONS,
        description="Usually two or three whole questions, the most important first. Each is "
        "researched alone and sees nothing else. Put no internal data in them.",
    )
    knowledge_questions: list[Text] = Field(
        [],
        alias="knowledge_questions",
        max_length=MAX_QUESTIONS,
        description="Searches of the company's messages and documents, if those matter. Use "
        "words that they would contain.",
    )
    include_x: bool = Field(False, alias="include_x", description="Search X too. It costs more.")
    max_usd: float | None = Field(
        None, alias="max_usd", gt=0, description="Only if the person named a budget."
    )


@dataclass(eq=False)
class DeepResearch(Action):
    db: Database
    rights: Rights
    queue: Queue

    function = Function(ACTION, DESCRIPTION, schema_of(Arguments))
    titles = TITLES
    always_asks = True
    attended_only = True
    idempotent = True
    erasable = True

    def validate(self, arguments: str) -> Json:
        given = as_json(parse(Arguments, arguments))
        if not (given["web_questions"] or given["knowledge_questions"]):
            raise ActionError(NO_QUESTIONS)
        limit = ResearchLimits.of(self.rights.manifest_file.current.limits).usd_per_research
        if not limit or (given["max_usd"] or 0) > limit:
            raise ActionError(f"Research may cost at most {usd(to_ticks(limit))} here.")
        for name in ("web_questions", "knowledge_questions"):
            given[name] = list(dict.fromkeys(given[name]))
        # The limit becomes an argument, so that the figure on the card is the one that binds.
        return given | {"max_usd": float(given["max_usd"] or limit)}

    def target(self, arguments: Json) -> object:
        return arguments["question"]

    async def prepare(self, call: Call, arguments: Json) -> Prepared:
        web, knowledge = arguments["web_questions"], arguments["knowledge_questions"]
        searches = web_tools(include_x=arguments["include_x"]) if web else []
        searches += [SEARCH_KNOWLEDGE] if knowledge else []
        context = await self.rights.access.context(call.turn_request)
        needs_admin = "admin" in [self.rights.approval_for(context, each) for each in searches]
        approval = approval_mode(self.rights.manifest_file.current, self, arguments)
        for each in searches:
            self.rights.require(context, each, with_admin(approval) if needs_admin else approval)
        lines: Json = {name: None for name, value in arguments.items() if not value}
        lines["max_usd"] = None  # the sentence has it
        if web and context.private:
            lines["Take care"] = MIND_THE_WEB
        order = " The web comes first, so nothing found in the company reaches a search."
        sentence = (
            f"Research this in the background, for at most {usd(to_ticks(arguments['max_usd']))}, "
            f"and post a report with sources here?{order if web and knowledge else ''}"
        )
        return Prepared(lines, needs_admin, sentence)

    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        call = await Calls(self.db).require(ctx.idempotency_key)
        run = Run(
            arguments["question"],
            tuple(arguments["web_questions"]),
            tuple(arguments["knowledge_questions"]),
            arguments["include_x"],
            to_ticks(arguments["max_usd"]),
        )
        request = RunResearch(run_key(call.id), call.user, call.place, call=call.id)

        async def submit() -> None:
            if await RunStore(self.db).start(request, call.turn, run):
                self.queue.wake(request)

        await asyncio.shield(submit())  # one that is written but not woken would wait for a restart
        return STARTED
