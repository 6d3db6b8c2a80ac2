import asyncio
import json
import os

import pytest
from structlog.testing import capture_logs

from grokdesk.config import Environment, ManifestFile, shipped_manifest
from grokdesk.errors import SetupError

ROUNDS = ("limits", "max_rounds")


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "manifest.json"
    path.write_text('{"model": {"name": "${MODEL}"}, "admins": ["zoë"]}', encoding="utf-8")
    return ManifestFile(path, {"MODEL": "grok-test", "LATER": "read-later"})


async def test_an_edit_applies_while_watching_even_if_a_listener_fails(file):
    changes = asyncio.Queue()
    secrets = file.secrets
    file.on_change += [lambda *_: 1 / 0, lambda *change: changes.put_nowait(change)]
    watching = asyncio.create_task(file.watch())
    await asyncio.sleep(0)

    file.path.write_text('{"admins": ["${LATER}"]}')
    old, new, by = await changes.get()
    watching.cancel()

    assert (old["admins"], new["admins"], by) == (["zoë"], ["${LATER}"], "")
    assert file.current.admins == ["read-later"]
    assert secrets.redact("grok-test read-later") == "[redacted] [redacted]"


def test_a_bad_edit_is_logged_once_and_neither_applied_nor_overwritten(file):
    good = file.path.read_bytes()
    file.path.write_text('{"admin": []}')
    with capture_logs() as logs:
        file.refresh()
        with pytest.raises(SetupError, match="did you mean admins"):
            file.set(ROUNDS, 3, by="U1")

    assert len(logs) == 1
    assert file.current.admins == ["zoë"]
    assert file.path.read_text() == '{"admin": []}'

    file.path.write_bytes(good)
    file.refresh()
    assert file.problem is None


def test_set_keeps_variables_order_mode_and_symlink(file, tmp_path):
    target = file.path.rename(tmp_path / "target.json")
    target.chmod(0o640)
    file.path.symlink_to(target)

    file.set(ROUNDS, 3, by="U1")

    assert list(json.loads(target.read_bytes()).items()) == [
        ("model", {"name": "${MODEL}"}),
        ("admins", ["zoë"]),
        ("limits", {"max_rounds": 3}),
    ]
    assert file.current.limits.max_rounds == 3
    assert file.path.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o640
    assert set(tmp_path.iterdir()) == {file.path, target}


def test_set_keeps_an_edit_that_it_had_not_seen(file):
    authors = []
    file.on_change.append(lambda old, new, by: authors.append(by))
    file.path.write_text('{"admins": ["U2"]}')
    file.set(ROUNDS, 3, by="U1")
    assert file.raw == {"admins": ["U2"], "limits": {"max_rounds": 3}}
    assert authors == ["", "U1"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_not_replaced(file):
    file.path.chmod(0o444)
    with pytest.raises(SetupError, match="not writable"):
        file.set(ROUNDS, 3, by="U1")
    assert file.current.limits.max_rounds == 8


def test_the_shipped_manifest_applies_only_until_there_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = ManifestFile.open(Environment.of({}))
    assert file.raw == json.loads(shipped_manifest())

    file.set(ROUNDS, 3, by="U1")
    assert ManifestFile.open(Environment.of({})).current.limits.max_rounds == 3

    (tmp_path / "manifest.json").unlink()
    file.refresh()
    assert "cannot be read" in file.problem


def test_a_named_file_must_exist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SetupError, match=r"manifest\.json cannot be read"):
        ManifestFile.open(Environment.of({"GROKDESK_MANIFEST": "manifest.json"}))
