"""Reads a PostgreSQL database, as a role that can do nothing else."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from grokdesk import ActionError

from ._grants import EXCESS_RIGHTS
from ._rows import MAX_VALUE_BYTES, Rows

if TYPE_CHECKING:
    from psycopg import AsyncConnection

FETCH_ROWS = 100
# By type id: bigint, smallint, integer, numeric, real and double precision.
NUMBER_KINDS: dict[int, Literal["exact", "float"]] = {
    20: "exact",
    21: "exact",
    23: "exact",
    1700: "exact",
    700: "float",
    701: "float",
}
MISSING = "PostgreSQL needs the postgres extra. For the command, an admin can run grokdesk doctor."
SETTINGS = """select set_config('statement_timeout', %s, true), set_config('jit', 'off', true),
    set_config('datestyle', 'ISO', true), set_config('extra_float_digits', '3', true)"""
COLUMNS = """
select c.oid::regclass::text, quote_ident(attname), format_type(atttypid, atttypmod)
from pg_class c join pg_namespace n on n.oid = relnamespace join pg_attribute on attrelid = c.oid
where relkind in ('r', 'p', 'v', 'm', 'f') and not relispartition and attnum > 0
    and not attisdropped and nspname !~ '^pg_' and nspname <> 'information_schema'
    and has_schema_privilege(n.oid, 'usage') and has_column_privilege(c.oid, attnum, 'select')
order by 1, attnum
"""


@dataclass(frozen=True)
class Postgres:
    url: str = field(repr=False)
    tables: tuple[str, ...] | None
    seconds: float
    dialect = "PostgreSQL"

    async def columns(self) -> list[tuple[str, str, str]]:
        async with self._connected() as db:
            return await (await db.execute(COLUMNS)).fetchall()

    async def read(self, query: str, into: Rows) -> None:
        async with self._connected() as db, db.cursor("result") as cursor:
            # Declaring a cursor takes exactly one SELECT, and names its columns without running it.
            await cursor.execute(query)
            into.columns = [column.name for column in cursor.description or ()]
            if not into.columns:
                return
            for index, column in enumerate(cursor.description or ()):
                if kind := NUMBER_KINDS.get(column.type_code):
                    into.number_kinds[index] = kind
            query = await _up_to_semicolon(db, query)
            await cursor.execute(_as_bounded_text(query, len(into.columns)))
            while not into.cut_at and (batch := await cursor.fetchmany(FETCH_ROWS)):
                if any(cells is None for (cells,) in batch):
                    raise ActionError(f"A row is over the limit of {MAX_VALUE_BYTES:,} bytes.")
                into.take(cells for (cells,) in batch)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator["AsyncConnection[Any]"]:
        try:
            import psycopg
        except ImportError:
            raise ActionError(MISSING) from None
        try:
            db = await psycopg.AsyncConnection.connect(self.url, client_encoding="utf8")
        except psycopg.Error:
            # The driver's own words can quote the URL, password and all.
            raise ActionError(
                "PostgreSQL is out of reach, or refused the login. An admin should check its URL."
            ) from None
        try:
            await db.set_read_only(True)
            # The caller's own deadline comes first. This one holds if the bot dies.
            await db.execute(SETTINGS, [f"{round(self.seconds * 1000) + 500}"])
            await self._refuse_excess_rights(db)
            yield db
        except psycopg.Error as error:
            raise ActionError(f"PostgreSQL: {error.diag.message_primary or error}.") from None
        finally:
            await db.close()  # with no commit

    async def _refuse_excess_rights(self, db: "AsyncConnection[Any]") -> None:
        cursor = await db.execute(EXCESS_RIGHTS, {"tables": self.tables and list(self.tables)})
        if fixes := [fix for (fix,) in await cursor.fetchall()]:
            raise ActionError(
                "The database role can do more than read the allowed tables, so nothing was run. "
                f"An admin should use a role made for this, or begin with: {'; '.join(fixes)};"
            )


async def _up_to_semicolon(db: "AsyncConnection[Any]", query: str) -> str:
    """Cut off the semicolon that ends a query, but not one in a string or a comment.

    Inside brackets that semicolon is a syntax error, and the server reports its position.
    """
    from psycopg import errors

    opening = "declare probe cursor for ("
    try:
        async with db.transaction(force_rollback=True):
            await db.execute(f"{opening}{query}\n)", binary=True)  # binary takes one statement
    except errors.SyntaxError as error:
        if position := error.diag.statement_position:
            return query[: int(position) - 1 - len(opening)]
    return query


def _as_bounded_text(query: str, width: int) -> str:
    """Wrap a query so that cells come as text, which loses no digit, and a huge row as null."""
    names = [f"c{number}" for number in range(width)]
    cells = ", ".join(f"{name}::text" for name in names)
    return (
        f"with result ({', '.join(names)}) as materialized (\n{query}\n) "
        f"select case when octet_length(array[{cells}]::text) <= {MAX_VALUE_BYTES} "
        f"then array[{cells}] end from result"
    )
