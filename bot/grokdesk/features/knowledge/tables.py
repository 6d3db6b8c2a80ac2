"""The index's tables."""

from grokdesk.db.schema import Kept, Migration, Table, With
from grokdesk.features.knowledge.index.forgetting import order_erasure, remove_forgotten
from grokdesk.privacy.erasure import Sweep

MIGRATIONS = [
    Migration(
        "index",
        """create table knowledge_scopes (
            number integer primary key autoincrement,
            channel text,  -- this or `source` is ''. Both are null while it is being dropped
            source text,
            name text not null default '',
            is_private integer not null default 1,
            entries integer not null default 0,
            words integer not null default 0,
            unique (channel, source)
        )""",
        """create table knowledge_entries (
            id integer primary key,  -- never used again. An edit makes a new row
            scope integer not null,
            item text not null,  -- a message's ts, or a passage's path
            thread text not null,  -- '' unless it is a reply
            user_id text not null,
            author text not null,
            title text not null,
            heading text not null,
            body text not null,
            terms text not null,
            at real not null,
            edited_at real not null,
            confirmed_at real not null
        )""",
        "create index knowledge_by_item on knowledge_entries (scope, item)",
        "create index knowledge_by_time on knowledge_entries (scope, thread, at, id)",
        "create index knowledge_by_user on knowledge_entries (user_id)",
        """create table knowledge_postings (
            block integer not null,
            term text not null,
            postings blob not null,
            primary key (block, term)
        )""",
        "create table knowledge_counters (name text primary key, value integer not null)",
        """create table knowledge_documents (
            source text not null,
            path text not null,
            title text not null,
            modified real not null,
            fingerprint text not null,
            problem text not null,
            primary key (source, path)
        )""",
        "create table knowledge_deletions (message text primary key)",
        """create table knowledge_erasures (
            key text primary key,
            user_id text not null,
            channel text not null,
            thread text not null,
            last_entry integer not null
        )""",
    ),
    Migration(
        "feed",
        """create table knowledge_feed (
            id integer primary key,  -- there is one row
            bot text not null,
            holder text not null default '',
            leased_at real not null default 0
        )""",
        """create table knowledge_feed_channels (
            id text primary key,
            name text not null,
            state text not null,
            invitation text not null default '',
            caught_up_at real not null default 0,
            sweep_started_at real not null default 0,
            sweep_before text not null default '',
            swept_at real not null default 0
        )""",
        """create table knowledge_feed_threads (
            channel text not null,
            ts text not null,
            replies integer not null,
            latest_reply text not null,
            read_at real not null,
            primary key (channel, ts)
        )""",
        """create table knowledge_listeners (
            id text primary key,
            since real not null,
            heard_at real not null,
            failed_at real not null
        )""",
    ),
    Migration(
        "vectors",
        "create table knowledge_vectors (entry integer primary key, vector blob not null)",
        """create table knowledge_signs (
            block integer primary key,
            digest text not null,
            width integer not null,
            records blob not null
        )""",
        """create table knowledge_embedding (
            model text primary key,
            fingerprint text not null,
            filled_to integer not null,
            failed_model text not null,
            problem text not null
        )""",
    ),
]

_OWN_AGE_LIMIT = Kept("The index has an age limit of its own: knowledge.slack.max_age_days.")

TABLES = [
    Table("knowledge_erasures", erase=order_erasure, expire=Kept("Deleted once carried out.")),
    Table("knowledge_entries", erase=Sweep(remove_forgotten), expire=_OWN_AGE_LIMIT),
    Table("knowledge_postings", erase=With("knowledge_entries"), expire=_OWN_AGE_LIMIT),
    Table("knowledge_vectors", erase=With("knowledge_entries"), expire=_OWN_AGE_LIMIT),
    Table("knowledge_signs", erase=With("knowledge_entries"), expire=_OWN_AGE_LIMIT),
    Table.kept("knowledge_embedding", "One row: the vectors' model, and how far they reach."),
    Table.kept("knowledge_scopes", "The names and sizes of the indexed channels and sources."),
    Table.kept("knowledge_feed", "The bot's own ids, and which process sweeps Slack."),
    Table.kept("knowledge_feed_channels", "The bot's channels, and how far each has been read."),
    Table.kept("knowledge_feed_threads", "Only timestamps, by which a changed thread is told."),
    Table.kept("knowledge_listeners", "When each replica listened. Deleted after a day."),
    Table.kept("knowledge_counters", "The last id that an entry was given."),
    Table.kept("knowledge_documents", "It mirrors the sources' folders."),
    Table.kept("knowledge_deletions", "Only ids, so that an old copy brings no message back."),
]
