"""The schema, as numbered steps. A released step is never edited: add another."""

from collections.abc import Iterator

from grokdesk.errors import SetupError
from grokdesk.store.dialects import Dialect, Statement, forbid, spelled

_APPEND_ONLY = "the audit log is append-only"
_FACTS = "id, key, at, kind, user_id, channel, thread, action, approver, outcome, ticks"

_FIRST: list[Statement] = [
    """create table requests (
        id integer primary key autoincrement,
        key text not null unique,
        user_id text not null,
        place text not null,
        turn text not null,
        body text,  -- cleared once the request is done
        due_at real not null default 0,
        ending text,  -- why its turn ended early
        remote_open integer not null default 0,  -- remote MCP was offered, and no answer is saved
        forgotten integer not null default 0,  -- nothing more of its turn may be kept
        created_at real not null
    )""",
    "create index pending_requests on requests (id) where body is not null",
    "create index open_questions on requests (user_id) where body is not null and key = turn",
    "create table quotas (key text primary key, body text not null)",
    """create table threads (
        place text primary key,
        response_id text not null default '',
        settings text not null default '',  -- what the chain was started with
        last_item integer not null default 0,  -- the newest item in the chain
        tokens integer not null default 0,
        summary text not null default '',
        summarised integer not null default 0,  -- the newest item that the summary covers
        summarised_for text not null default '',  -- the request that needed it
        erasures integer not null default 0,
        read_until text not null default '',  -- the chat's messages before this time are heard
        private integer not null default 0,
        updated_at real not null
    )""",
    """create table items (
        id integer primary key autoincrement,
        key text not null unique,
        place text not null,
        turn text not null,
        request text not null,
        author text not null,
        role text not null,
        body text not null
    )""",
    "create index items_by_place on items (place, id)",
    "create index items_by_turn on items (turn, id)",
    """create table heard (
        item text not null,
        message text not null,
        place text not null,
        turn text not null,
        primary key (message, item)
    )""",
    "create index heard_by_place on heard (place)",
    "create index heard_by_turn on heard (turn)",
    "create table forgettings (scope text primary key, microseconds bigint not null)",
    """create table calls (
        position integer primary key autoincrement,
        id text not null unique,
        place text not null,
        turn text not null,
        request text not null,
        state text not null,
        outcome text,
        answered integer not null default 0,  -- the transcript has a tool result for it
        told integer not null default 0,  -- the transcript has its outcome
        body text not null
    )""",
    "create index calls_by_place on calls (place, told)",
    "create index calls_by_turn on calls (turn)",
    "create index calls_by_request on calls (request)",
    "create index open_calls on calls (position) where state <> 'finished'",
    """create table posts (
        id integer primary key autoincrement,
        key text not null unique,
        owner text not null,
        place text not null,
        streamed integer not null,
        ts text not null default '',
        complete integer not null default 0,
        created_at real not null
    )""",
    "create index posts_by_owner on posts (owner)",
    "create index posts_by_place on posts (place)",
    """create table spend (
        id text primary key,
        day text not null,
        user_id text not null,
        channel text not null,
        turn text not null,
        model text not null,
        input_tokens integer not null default 0,
        output_tokens integer not null default 0,
        ticks bigint not null,
        basis text not null  -- reserved, then reported, estimated or refused
    )""",
    "create index spend_by_day on spend (day)",
    "create index spend_by_user on spend (user_id, day)",
    """create table totals (
        period text not null,
        scope text not null,
        ticks bigint not null,
        warned integer not null default 0,
        primary key (period, scope)
    )""",
    """create table raises (
        key text primary key,
        day text not null,
        scope text not null,
        name text not null,
        ticks bigint not null,
        decided_by text not null,
        granted integer not null
    )""",
    """create table raise_askers (
        raise_key text not null,
        user_id text not null,
        primary key (raise_key, user_id)
    )""",
    """create table audit (
        id integer primary key autoincrement,
        key text not null unique,
        at real not null,
        kind text not null,
        user_id text not null,
        channel text not null,
        thread text not null,
        action text not null,
        arguments text,
        approver text not null,
        outcome text not null,
        ticks integer
    )""",
    "create index audit_by_thread on audit (channel, thread)",
    "create index audit_by_user on audit (user_id)",
    forbid("audit_keeps_rows", "delete on audit", _APPEND_ONLY),
    forbid("audit_keeps_facts", f"update of {_FACTS} on audit", _APPEND_ONLY),
    forbid("audit_only_blanks", "update on audit", _APPEND_ONLY, when="new.arguments is not null"),
    "create table unscrubbed (key text primary key)",  # erasures that the file may still show
    "create table submissions (id text primary key, body text not null, created_at real not null)",
    "create table probes (name text primary key, padding text not null)",
    "create table last_manifest (settings text not null)",
    """create table manifest (
        settings text not null,  -- in force on every replica
        seed text not null,  -- the file as it was last taken in
        digest text not null  -- of that file
    )""",
    "create table manifest_seeds (digest text primary key)",
    """create table responses (
        id text primary key,
        place text not null,
        condemned integer not null  -- it is to be deleted at the provider
    )""",
    "create index responses_by_place on responses (place)",
    "create index condemned_responses on responses (id) where condemned = 1",
    "create index requests_by_user on requests (user_id)",
    "create index requests_by_place on requests (place)",
    "create index requests_by_age on requests (created_at)",
    "create index pending_turns on requests (turn) where body is not null",
    "create index threads_by_age on threads (updated_at)",
    "create index items_by_author on items (author)",
    "create index posts_by_age on posts (created_at)",
    "create table claims (key text primary key, holder text not null, expires_at real not null)",
    "create index claims_by_expiry on claims (expires_at)",
    """create table jobs (
        id text primary key,
        user_id text not null,
        place text not null,
        state text not null,
        erased integer not null default 0,
        body text not null,
        updated_at real not null
    )""",
    "create index jobs_by_user on jobs (user_id, updated_at)",
    "create index jobs_by_place on jobs (place)",
    "create index jobs_by_age on jobs (updated_at)",
    """create table job_pieces (
        job text not null,
        number integer not null,
        content blob not null,
        primary key (job, number)
    )""",
    """create table job_rows (
        job text not null,
        number integer not null,
        state text not null,
        body text not null,
        primary key (job, number)
    )""",
    "create index job_rows_by_state on job_rows (job, state, number)",
    "create table job_slices (job text primary key, body text not null)",
    """create table schedules (
        id text primary key,
        user_id text not null,
        place text not null,  -- the thread in which it was asked for
        body text not null,
        idle_since real,  -- set while it has no run ahead
        created_at real not null
    )""",
    "create index schedules_by_user on schedules (user_id)",
    """create table reports (
        key text primary key,
        channel text not null,
        place text not null,
        turn text not null,
        user_id text not null,
        words text not null,
        body text not null,
        created_at real not null
    )""",
]

_CALL_NAME: dict[Dialect, str] = {
    "sqlite": "json_extract(body, '$.name')",
    "postgres": """substring(body from '"name": "([^"]*)"')""",  # its JSON type refuses a NUL
}

_SECOND: list[Statement] = [
    "alter table claims add column taken_at real not null default 0",
    """create table holds (
        id text not null,  -- of its reservation, which has a row for each limit
        period text not null,
        scope text not null,
        day text not null,
        request text not null,
        user_id text not null,
        base_limit bigint not null,
        estimate bigint not null,
        worst bigint not null,
        state text not null,  -- waiting, called, sent or batched
        position integer not null,  -- in line
        created_at real not null,
        renewed_at real not null,
        primary key (id, scope)
    )""",
    "create index holds_by_limit on holds (period, scope)",
    "alter table threads add column only_source text not null default ''",
    "alter table audit add column turn text not null default ''",
    # Nothing says which of the earlier calls only read, so each counts as an effect.
    "alter table audit add column is_effect integer not null default 1",
    """create table fetches (
        place text not null,
        key text not null,
        body text not null,
        primary key (place, key)
    )""",
    {
        dialect: f"""insert into fetches
            select place, id, '{{"key": "' || id || '", "source": "' || {name} || '"}}'
            from calls where outcome = 'done'"""
        for dialect, name in _CALL_NAME.items()
    },
    """insert into fetches select distinct place, 'collections_search',
        '{"key": "collections_search", "source": "collections_search"}'
        from items where role = 'assistant' and body like '%"collections_search"%'""",
    """create table copies (
        source text not null,  -- a message's id, or a scope of forgetting that covers it
        holder text not null,  -- an item's key or a call's id
        place text not null,
        primary key (source, holder)
    )""",
    "create index copies_by_holder on copies (holder)",
    "create index copies_by_place on copies (place)",
    # Messages and files with internal data. It outlives their threads, as they do in Slack.
    "create table marked (id text primary key)",
    """insert into marked select distinct ts from posts
        where ts <> '' and place in (select place from threads where private = 1)""",
]

MIGRATIONS = [_FIRST, _SECOND]


def steps_after(version: int, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Each later version, with the statements that lead to it."""
    if version > len(MIGRATIONS):
        raise SetupError(
            f"The database has format {version}, and this Grokdesk knows up to "
            f"{len(MIGRATIONS)}. Upgrade Grokdesk, or restore a backup."
        )
    for number, statements in enumerate(MIGRATIONS[version:], start=version + 1):
        yield number, [spelled(statement, dialect) for statement in statements]
