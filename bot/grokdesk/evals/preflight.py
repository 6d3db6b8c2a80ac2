"""Before anything is paid for: checks the cases against the actions, and estimates the cost."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from grokdesk.agent.model import bare_prompt
from grokdesk.budget.estimates import OTHER_CALL_TICKS, prompt_tokens
from grokdesk.declare import Action, load_actions
from grokdesk.errors import SetupError
from grokdesk.evals.bot import Setup, Stage
from grokdesk.evals.cases import Case
from grokdesk.records import Item

SERVER_TOOLS = ("web_search", "x_search", "code_execution", "collections_search")
LIKELY_OUTPUT_TOKENS = 600
JUDGE_INPUT_TOKENS = 1500


async def likely_cost(setups: Sequence[Setup], cases: Sequence[Case], judge: str) -> int:
    """The ticks for one run of each case on each set-up. Raises SetupError for a faulty case."""
    ticks = 0
    actions: dict[str, Action] = {}
    for setup in reversed(setups):
        if problems := load_actions(setup.manifest.path.parent / "actions").problems:
            raise SetupError(setup.manifest.secrets.redact("\n".join(problems)))
        async with setup.stage(cases[0]) as stage:
            actions |= stage.bot.services.actions
            ticks += sum(_cost(stage, case, judge) for case in cases)
    for case in cases:
        _check_names(case, actions)
    return ticks


def _cost(stage: Stage, case: Case, judge: str) -> int:
    manifest, catalog = stage.bot.services.manifest_file.current, stage.bot.services.actions
    enabled = (name for name, rule in manifest.actions.items() if rule.enabled and name in catalog)
    prompt = replace(
        bare_prompt(manifest.model, (Item("user", case.model_dump_json(exclude={"expect"})),)),
        instructions=manifest.model.instructions,
        functions=tuple(catalog[name].function for name in enabled),
    )
    calls = [name for each in case.expect.calls or () for name in each]
    searches = sum(name in SERVER_TOOLS for name in calls)
    rounds = len(case.ask) + len(calls)
    each = stage.model.estimator(prompt.model).tokens(prompt_tokens(prompt), LIKELY_OUTPUT_TOKENS)
    judged = stage.model.estimator(judge).tokens(JUDGE_INPUT_TOKENS, LIKELY_OUTPUT_TOKENS)
    return rounds * each + searches * OTHER_CALL_TICKS + (judged if case.expect.rubric else 0)


def _check_names(case: Case, actions: dict[str, Action]) -> None:
    # A misspelt name under `not_calls` would pass for ever.
    known = [*actions, *SERVER_TOOLS]
    for name in sorted(case.actions.difference(known)):
        hint = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, 1))
        raise case.error(f"there is no action called {name}.{hint}")
    for name in (*case.results, *case.run):
        if name in SERVER_TOOLS:
            raise case.error(f"xAI runs {name} itself, so it cannot be under results or run.")
    for name in case.run:
        if not actions[name].read_only:
            raise case.error(f"run: {name} is not read-only. Give its result under results.")
    for name, wanted in (
        item
        for each in (*(case.expect.calls or ()), *case.expect.not_calls)
        for item in each.items()
    ):
        has = actions[name].function.parameters.get("properties") if name in actions else None
        if has and (unknown := sorted(wanted.keys() - has.keys())):
            raise case.error(f"{name} has no argument {unknown[0]}. It has {', '.join(has)}.")
