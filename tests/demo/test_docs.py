import json
import re
from pathlib import Path

ACTIONS_PAGE = (Path(__file__).parents[2] / "docs" / "actions.md").read_text(encoding="utf-8")


async def test_the_example_action_and_its_test_work_as_written(office):
    action, test = re.findall(r"```python\n(.*?)```", ACTIONS_PAGE, re.DOTALL)
    (rule,) = re.findall(r"```json\n(.*?)```", ACTIONS_PAGE, re.DOTALL)
    (office.folder / "actions").mkdir()
    (office.folder / "actions" / "on_call.py").write_text(action)
    office.configure(**json.loads(rule))
    await office.restart()

    example = {}
    exec(test, example)
    await example["test_grok_is_told_who_is_on_call"](office)
