"""Plain pytest, in a folder with no conftest and no settings."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[2] / "docs" / "testing.md"

SURROUNDINGS = '''
import os
from pathlib import Path
from grokdesk import action
from .on_call import who_is_on_call

@action
def look_around() -> str:
    """Look."""
    return f"{who_is_on_call('it')} {os.environ.get('CRM_TOKEN')} {Path('.env').exists()}"
'''

MORE_TESTS = """
async def test_own_manifest(office, model):
    await office.use_manifest(GREETING="Be brief.")
    model.will_call("look_around")
    model.will_say("Done.")
    dana = office.user("dana")
    thread = await dana.says("@Grok look")
    await dana.clicks("Approve", on=thread.cards[0])
    assert "Lee is on call for it. None False" in model.requests[-1].results[0]
    assert "Be brief." in model.requests[0].text
    assert set(model.requests[0].functions) == {"look_around"}
    assert not office.manifest_file.current.mcp_servers

async def test_broken(office):
    office.enable("broken")

async def test_wrong(office, model):
    model.will_call("who_is_on_call", team="it")
    model.will_say("No idea.")
    assert (await office.user("dana").says("@Grok who?")).answers == ["Lee"]
"""


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    variables = os.environ | {"CRM_TOKEN": "a-real-token"}
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True).stdout


def test_the_manuals_example_passes_nothing_real_is_used_and_failures_say_why(tmp_path):
    action, test, _ = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    manifest = {
        "model": {"instructions": "${GREETING}"},
        "mcp_servers": {"crm": {"url": "http://127.0.0.1:9/mcp"}},
        "actions": {
            "look_around": {"enabled": True, "approval": "requester"},
            "query_internal_db": {"enabled": True, "options": {"database": "${SALES_URL}"}},
            "crm": {"enabled": True, "http": {"url": "http://127.0.0.1:9/"}},
        },
    }
    files = {
        "actions/on_call.py": action,
        "actions/surroundings.py": SURROUNDINGS,
        "actions/broken.py": "\ndef (",
        "tests/test_on_call.py": test + MORE_TESTS,
        "manifest.json": json.dumps(manifest),
        ".env": "GROKDESK_DATABASE=real.db\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    output = run_pytest(tmp_path)

    assert re.findall(r"FAILED \S+::(\w+)", output) == ["test_broken", "test_wrong"], output
    assert "2 failed, 2 passed in" in output
    assert "broken.py, line 2: SyntaxError" in output
    assert re.search("The conversation.*No idea.*It was sent: .*error", output, re.DOTALL)
    assert list(tmp_path.rglob("*.db")) == []


def test_another_project_imports_no_sdk_and_keeps_its_own_fixtures(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys, pytest\n"
        "@pytest.fixture\n"
        "def model(): return 7\n"
        "def test_it(model):\n"
        "    assert model == 7 and 'grokdesk.testing.fixtures' in sys.modules\n"
        "    assert not {'xai_sdk', 'slack_sdk', 'aiohttp', 'pydantic'} & set(sys.modules)\n"
    )
    assert "1 passed in" in run_pytest(tmp_path)


def test_the_manuals_example_of_an_approval_passes(tmp_path):
    *_, test = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (tmp_path / "test_approval.py").write_text(test)
    assert "1 passed" in run_pytest(tmp_path)
