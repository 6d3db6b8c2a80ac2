import asyncio
import json
import logging

import pytest
import structlog
from click.testing import CliRunner

from grokdesk.cli import main


@pytest.fixture
def answer(model, dana):
    async def answer(to=None, by=dana, question="when is the launch?", text="In March."):
        model.will_say(text)
        return (await by.says(f"@Grok {question}", to)).last

    return answer


@pytest.fixture
def cli(office, monkeypatch):
    monkeypatch.chdir(office.folder)

    async def invoke(*arguments, code=0):
        runner = CliRunner(env=office.environment)
        handlers, config = logging.root.handlers[:], structlog.get_config()
        result = await asyncio.to_thread(runner.invoke, main, arguments, catch_exceptions=False)
        logging.root.handlers = handlers
        structlog.configure(**config)
        assert result.exit_code == code, result.output
        return result.stderr if code else result.stdout

    return invoke


@pytest.fixture
def exported(cli):
    async def exported(*arguments):
        return [json.loads(line) for line in (await cli("feedback", *arguments)).splitlines()]

    return exported
