"""Runs `grokdesk knowledge` in a folder of its own, with no tokens."""

import json
import os
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from grokdesk.cli import main


class Operator:
    def __init__(self):
        self.variables = {}

    def configure(self, **knowledge):
        Path("manifest.json").write_text(json.dumps({"knowledge": knowledge}))

    def run(self, *arguments, status=0, typed=None):
        command = ["knowledge", *arguments]
        result = CliRunner().invoke(main, command, typed, self.variables, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def hits(self, query, *options):
        return json.loads(self.run("search", query, "--json", *options).stdout)["hits"]

    def ids(self, query, *options):
        return sorted(hit["id"] for hit in self.hits(query, *options))


@pytest.fixture
def operator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("SLACK", "XAI", "GROKDESK"))]:
        monkeypatch.delenv(name)
    return Operator()


def write(files, under="handbook"):
    for name, content in files.items():
        path = Path(under, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def write_export(files, top=""):
    with zipfile.ZipFile("export.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(
                top + name, content if isinstance(content, bytes) else json.dumps(content)
            )
