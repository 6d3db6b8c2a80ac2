"""The tables of sign-ins under way: links, codes, and the questions that wait for them."""

from grokdesk.db.schema import By, Migration, OlderThan, Table

MIGRATIONS = [
    Migration(
        "sign_in",
        """create table account_links (
            digest text primary key,  -- of the link's token
            user_id text not null,
            server text not null,
            is_used integer not null default 0,
            expires_at real not null
        )""",
        "create index account_links_by_user on account_links (user_id)",
        """create table account_codes (
            user_id text not null,
            server text not null,
            pending text not null,  -- the id of the tokens that it confirms
            digest text not null,  -- of the code
            wrong_tries integer not null default 0,
            last_try text not null default '',  -- that request's key
            is_used integer not null default 0,
            expires_at real not null,
            primary key (user_id, server)
        )""",
        """create table account_waits (
            turn text not null,
            server text not null,
            user_id text not null,
            place text not null,
            origin text not null,
            privately integer not null,  -- it is to be answered in direct messages
            state text not null default 'new',  -- then waiting, and released, expired or moved
            request text not null,  -- the key of the request that paused
            created_at real not null,
            primary key (turn, server)
        )""",
        "create index account_waits_by_user on account_waits (user_id)",
    ),
]

TABLES = [
    Table("account_links", erase=By(user="user_id"), expire=OlderThan("expires_at")),
    Table("account_codes", erase=By(user="user_id"), expire=OlderThan("expires_at")),
    Table(
        "account_waits",
        erase=By(user="user_id", thread="place", turn="turn"),
        expire=OlderThan("created_at"),
    ),
]
