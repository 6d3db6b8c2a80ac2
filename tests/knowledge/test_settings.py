"""Who has knowledge on, and what its keys refuse."""

import json

import pytest

from grokdesk.config import Environment, ManifestFile
from grokdesk.errors import SetupError
from grokdesk.features.knowledge.settings import knowledge_settings
from grokdesk.setup.folder import create_files


def test_it_is_off_with_no_manifest_and_on_after_init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not knowledge_settings(ManifestFile.open(Environment.of({})).current).is_on

    list(create_files(tmp_path))

    manifest = ManifestFile.open(Environment.of({})).current
    assert knowledge_settings(manifest).slack.enabled
    assert manifest.actions["search_knowledge"].enabled
    assert manifest.actions["remember"].enabled


@pytest.mark.parametrize(
    ("knowledge", "named"),
    [
        ({"sources": {"a/b": {"path": "docs"}}}, "a/b"),
        ({"sources": {"hr": {"path": ""}}}, "hr.path"),
        ({"sources": {"hr": {"path": "hr", "base_url": "wiki.example.com"}}}, "https://"),
        ({"sources": {"hr": {"path": "hr", "private": "no"}}}, "hr.private"),
        ({"slack": {"enabled": True, "max_age_days": 0}}, "max_age_days"),
    ],
)
def test_a_bad_key_is_named(tmp_path, knowledge, named):
    (path := tmp_path / "manifest.json").write_text(json.dumps({"knowledge": knowledge}))
    with pytest.raises(SetupError, match=named):
        ManifestFile(path, {})
