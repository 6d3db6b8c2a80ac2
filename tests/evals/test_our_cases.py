"""The cases in evals/ need a real model. This checks only that they fit the shipped actions."""

from pathlib import Path

from grokdesk.evals.cases import load_cases

EVALS = Path(__file__).parents[2] / "evals"


async def test_the_cases_name_real_actions_and_arguments(office):
    await office.use_manifest(EVALS / "small-model/manifest.json")
    actions, enabled = office.bot.services.actions, office.manifest_file.current.actions
    cases = load_cases([EVALS])
    assert {name for case in cases for name in case.actions} == set(enabled)
    for call in (call for case in cases for call in case.expect.calls):
        ((name, arguments),) = call.items()
        assert arguments.keys() <= actions[name].function.parameters["properties"].keys()
