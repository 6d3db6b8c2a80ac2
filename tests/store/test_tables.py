"""Tables are declared by their owners, and the declarations drive migration, erasure and expiry."""

import sys
import time
from contextlib import contextmanager

import pytest

import grokdesk.features
from grokdesk.db.location import examine, is_postgres, open_database
from grokdesk.db.schema import Kept, With, declared_tables, owners
from grokdesk.errors import SetupError
from grokdesk.privacy.erasure import Eraser, Scope
from grokdesk.privacy.retention import expire
from grokdesk.records import Question, Request, ThreadRef
from grokdesk.runtime.queue import Journal
from tests.stored import everything_in, query

HERE, THERE = ThreadRef("C1", "1.0"), ThreadRef("C1", "2.0")
ORDER = Request("order", "U9", ThreadRef(""))
MEMOS = """
from grokdesk.db.schema import By, Migration, OlderThan, Table

MIGRATIONS = [
    Migration(
        "initial",
        "create table memos (id text, user_id text, place text, turn text, at real)",
        "create table moods (user_id text, mood text, at real)",
    )
]
TABLES = [
    Table("memos", erase=By(user="user_id", thread="place", turn="turn"), expire=OlderThan("at")),
    Table("moods", erase=By(user="user_id"), expire=OlderThan("at")),
]
"""


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def location(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "grokdesk.db")
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def feature(tmp_path):
    """Adds a feature's folder that holds only a tables.py, and that no app lists."""

    @contextmanager
    def installed(source=MEMOS):
        (folder := tmp_path / str(len(source)) / "memos").mkdir(parents=True, exist_ok=True)
        (folder / "__init__.py").touch()
        (folder / "tables.py").write_text(source)
        grokdesk.features.__path__.append(str(folder.parent))
        owners.cache_clear()
        try:
            yield
        finally:
            grokdesk.features.__path__.pop()
            owners.cache_clear()
            for name in ("grokdesk.features.memos", "grokdesk.features.memos.tables"):
                sys.modules.pop(name, None)

    return installed


@pytest.fixture
async def db(feature, location):
    with feature():
        async with open_database(location) as db:

            def fill():
                for id, user, place in (("a", "U1", HERE), ("b", "U1", THERE), ("c", "U2", HERE)):
                    db.insert("memos", id=id, user_id=user, place=str(place), turn=id, at=0)
                db.insert("moods", user_id="U1", mood="wistful", at=0)

            await db.run(fill)
            yield db


async def migrated_tables(location):
    async with open_database(location):
        if is_postgres(location):
            return set(query(location, "select tablename from pg_tables where schemaname='public'"))
        names = query(location, "select name from sqlite_master where type = 'table'")
        return set(names) - {"sqlite_sequence"}


async def test_every_table_says_how_it_is_erased_and_when_it_expires(location):
    bookkeeping = {"schema_version", "receipts", "queue", "replicas"}
    only_on_postgres = set() if is_postgres(location) else bookkeeping
    found = await migrated_tables(location) | only_on_postgres
    declared = [table.name for table in declared_tables()]
    assert sorted(found) == sorted(declared), "List each table once, in its tables.py's TABLES."


@pytest.mark.parametrize("kind", ["erase", "expire"])
def test_a_kept_table_says_why_and_a_delegated_one_names_a_rule(kind):
    rules = {table.name: getattr(table, kind) for table in declared_tables()}
    for name, rule in rules.items():
        if isinstance(rule, Kept):
            assert rule.why.strip(), name
        elif isinstance(rule, With):
            assert not isinstance(rules[rule.table], Kept | With), name


@pytest.mark.parametrize(
    ("scope", "memos", "moods"),
    [
        (Scope("U1"), ["c"], []),
        (Scope(place=HERE), ["b"], ["wistful"]),
        (Scope("U1", HERE), ["b", "c"], ["wistful"]),
    ],
)
async def test_forgetting_reaches_an_unlisted_features_tables(db, scope, memos, moods):
    await Eraser(db).erase(ORDER, scope, by_admin=False)
    assert query(db.url, "select id from memos order by id") == memos
    assert query(db.url, "select mood from moods") == moods
    assert await db.scrub()
    assert (b"wistful" in everything_in(db.url)) == bool(moods)


async def test_a_deleted_question_takes_only_its_own_rows(db):
    await Journal(db).add(Question("a", "U1", HERE, "a"))
    assert await Eraser(db).erase_question(ORDER, "a")
    assert query(db.url, "select id from memos order by id") == ["b", "c"]
    assert query(db.url, "select mood from moods") == ["wistful"]


async def test_expiry_takes_every_old_row_and_no_new_one(db):
    now = time.time()
    await db.run(lambda: [db.insert("memos", id="old", at=at) for at in range(120)])
    await db.run(lambda: db.insert("memos", id="new", at=now))
    (memos,) = (table for table in declared_tables() if table.name == "memos")
    assert await expire(db, memos, now - 1) == 123
    assert query(db.url, "select id from memos") == ["new"]


async def test_migrations_run_once_and_all_or_none(feature, location):
    later = (
        MEMOS + "MIGRATIONS += [Migration('first_mood', lambda db: db.insert('moods', at=1), {})]"
    )
    with feature():
        assert "memos" in await migrated_tables(location)
    with feature(later.format("lambda db: 1 / 0")), pytest.raises(ZeroDivisionError):
        await migrated_tables(location)
    assert query(location, "select at from moods") == []
    with feature(later.format("'update moods set at = at + 1'")):
        for _ in range(2):
            await migrated_tables(location)
    assert query(location, "select at from moods") == [2]


async def test_a_database_with_an_unknown_migration_is_refused(feature, location):
    with feature():
        await migrated_tables(location)
    with pytest.raises(SetupError, match=r"newer Grokdesk.*features\.memos:initial"):
        examine(location)
    with pytest.raises(SetupError, match=r"newer Grokdesk.*features\.memos:initial"):
        await migrated_tables(location)


async def test_a_file_of_a_newer_format_is_refused(tmp_path):
    await migrated_tables(path := str(tmp_path / "grokdesk.db"))
    query(path, "pragma user_version = 99")
    with pytest.raises(SetupError, match="format 99"):
        examine(path)
    with pytest.raises(SetupError, match="format 99"):
        await migrated_tables(path)
    assert query(path, "pragma user_version") == [99]
