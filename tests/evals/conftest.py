import asyncio
import json
import logging
import os
from pathlib import Path

import pytest
import structlog
import yaml
from click.testing import CliRunner

from grokdesk.cli import main
from grokdesk.config.changes import deep_merge
from grokdesk.setup.folder import starter_manifest
from grokdesk.testing.xai import XaiStandIn


@pytest.fixture
async def xai(monkeypatch, tmp_path):
    """A bot's folder with no Slack tokens, whose model is the stand-in."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("SLACK_", "GROKDESK_MANIFEST"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", os.environ.get("no_proxy", ""))
    handlers, config = logging.root.handlers[:], structlog.get_config()
    async with XaiStandIn() as model:
        for name, value in model.environment.items():
            monkeypatch.setenv(name, value)
        yield model
    logging.root.handlers = handlers
    structlog.configure(**config)
    assert not model.problems


@pytest.fixture
def evaluate(xai):
    async def run(*cases, options=(), manifest=None, **shared):
        if cases:
            named = [{"name": f"case {n}", "ask": "hello"} | each for n, each in enumerate(cases)]
            _write("evals/a.yaml", yaml.dump({"cases": named, **shared}))
            _write("manifest.json", json.dumps(deep_merge(starter_manifest(), manifest or {})))
        arguments = ["eval", "--jobs", "1", *options]
        return await asyncio.to_thread(CliRunner().invoke, main, arguments, catch_exceptions=False)

    return run


def _write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
