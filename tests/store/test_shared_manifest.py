"""One manifest for replicas that each have a file of their own."""

import asyncio
import json
from contextlib import AsyncExitStack
from functools import partial
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grokdesk.config import ManifestFile, shipped_manifest
from grokdesk.config.changes import replay_edit
from grokdesk.db.location import open_database
from grokdesk.errors import SetupError
from grokdesk.privacy.audit import note_manifest
from grokdesk.runtime.shared_manifest import SharedManifest
from tests.stored import everything_in, query

WEB, X = ("tools", "web_search", "enabled"), ("tools", "x_search", "enabled")
KEYS = st.sampled_from("abc")
SECTIONS = st.dictionaries(KEYS, st.recursive(st.none() | KEYS, lambda v: st.dictionaries(KEYS, v)))


def shared(file, db):
    return SharedManifest(file, db, partial(note_manifest, db))


def version(rounds):
    tools = {"web_search": {"enabled": True}, "x_search": {"enabled": True}}
    return json.dumps({"limits": {"max_rounds": rounds}, "tools": tools, "admins": ["${BOSS}"]})


def in_force(replica):
    manifest = replica.current
    return manifest.limits.max_rounds, manifest.tools.web_search.enabled


@pytest.fixture
async def start(tmp_path, grokdesk_database):
    async def start(content):
        path = tmp_path / f"{uuid4().hex}.json"
        if content:
            path.write_text(content)
        file = ManifestFile(path, {"BOSS": "U0KAPI123"}, default=shipped_manifest())
        db = await stack.enter_async_context(open_database(grokdesk_database))
        file.storage = shared(file, db)
        await file.storage.sync()
        return file

    async with AsyncExitStack() as stack:
        yield start


async def test_two_switches_at_once_both_hold_and_are_audited_once(start, grokdesk_database):
    one, two = await start(version(3)), await start(version(3))
    await asyncio.gather(one.storage.set(WEB, False, by="U1"), two.storage.set(X, False, by="U2"))
    with pytest.raises(SetupError, match="web_search"):
        await one.storage.set(WEB, "perhaps", by="U1")

    for replica in one, two, await start(version(3)):
        await replica.storage.sync()
        tools = replica.current.tools
        assert (tools.web_search.enabled, tools.x_search.enabled) == (False, False)
        assert replica.path.read_text() == version(3)
    assert sorted(query(grokdesk_database, "select user_id from audit")) == ["U1", "U2"]
    assert b"U0KAPI123" not in everything_in(grokdesk_database)


async def test_an_edit_keeps_the_switches_and_a_stale_or_missing_file_undoes_nothing(start):
    first = await start(version(3))
    await first.storage.set(WEB, False, by="U1")
    newer = await start(version(4))
    await first.storage.sync()
    for replica in first, newer, await start(version(3)), await start(None):
        assert in_force(replica) == (4, False)

    newer.path.write_text(version(3))  # going back on purpose
    for replica in newer, first:
        await replica.storage.sync()
        assert in_force(replica) == (3, False)


async def test_a_replica_with_a_broken_file_still_follows_the_others(start):
    one, two = await start(version(3)), await start(version(3))
    two.path.write_text("{")
    await one.storage.set(WEB, False, by="U1")
    await two.storage.sync()
    assert in_force(two) == (3, False)
    assert "line 1" in two.problem


@pytest.mark.postgres
async def test_a_switch_in_slack_reaches_another_replica_and_outlives_a_restart(
    office, admin, postgres_url
):
    office.database = postgres_url
    await office.restart()
    written = office.manifest_path.read_bytes()
    other, noticed = ManifestFile(office.manifest_path, {}), asyncio.Event()
    other.on_change.append(lambda *_: noticed.set())
    async with open_database(postgres_url) as db:
        watching = asyncio.create_task(shared(other, db).watch())
        assert "is now off" in (await admin.runs("/grok disable create_report")).text
        await noticed.wait()
        watching.cancel()
    await office.restart()
    for replica in other, office.manifest_file:
        assert not replica.current.actions["create_report"].enabled
    assert office.manifest_path.read_bytes() == written


@settings(max_examples=40, derandomize=True, deadline=None)
@given(SECTIONS, SECTIONS, SECTIONS)
def test_an_edit_is_carried_over_whole_and_nothing_else_is(old, new, other):
    assert replay_edit(old, new, old) == new
    assert replay_edit(old, old, other) == other
