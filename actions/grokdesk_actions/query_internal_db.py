import asyncio
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from pydantic import Field

from grokdesk import ActionError, Context, Offer, action, run_in_process

from ._databases import POSTGRES_SCHEMES, SQLITE_SCHEME, Databases, Source, allowed_sources
from ._export import Format, export
from ._postgres import Postgres
from ._rows import Cell, Rows
from ._schemas import schema_of
from ._sqlite import Sqlite

MAX_QUERY_CHARACTERS = 10_000
SAMPLE_ROWS = 50
SAMPLE_CHARACTERS = 20_000


async def _describe(offer: Offer) -> str | None:
    async def entry(name: str, source: Source) -> str:
        database = _database(offer, source, offer.options.seconds)
        lines = [f'Database "{name}" ({database.dialect}):', await schema_of(database)]
        return "\n".join([*lines, source.notes]).strip()

    entries = await asyncio.gather(*(entry(*each) for each in allowed_sources(offer).items()))
    return "\n\n".join(entries) or None


def _check(ctx: Context, call: dict[str, Any]) -> None:
    if len(call["query"]) > MAX_QUERY_CHARACTERS:
        raise ActionError(f"The query is over the limit of {MAX_QUERY_CHARACTERS:,} characters.")
    if "\0" in call["query"]:  # a driver may run only what comes before it
        raise ActionError("The query holds a null character.")
    _choose(allowed_sources(ctx), call["database"])


def _card(ctx: Context, call: dict[str, Any]) -> str:
    name, _ = _choose(allowed_sources(ctx), call["database"])
    which = f"the database “{name}”" if ctx.options.databases else "the team's database"
    return f"Look this up in {which}, changing nothing?"


@action(read_only=True, options=Databases, describe=_describe, check=_check, card=_card)
async def query_internal_db(
    ctx: Context,
    query: Annotated[str, Field(title="Query")],
    database: Annotated[str | None, Field(title="Database")] = None,
    file: Annotated[Format | None, Field(title="As a file")] = None,
) -> str:
    """Run one read-only SQL query on the team's own data. Use it for counts and totals.

    Count and add up in SQL: a large result goes to the thread as a CSV file, and you see a sample.
    Dividing one integer by another drops the fraction, so multiply by 1.0 first.

    Args:
        query: One SELECT statement, in the database's dialect.
        database: The database's name. Needed only when there are several.
        file: Only when asked for a file or an export: uploads every row, and you see none.
    """
    ctx.receipt.append(query)
    name, source = _choose(allowed_sources(ctx), database)
    result = await (_export(ctx, source, query, file) if file else _read(ctx, source, query))
    ctx.receipt.append(f"-- {result.count}" + (f" ({name})" if ctx.options.databases else ""))
    ctx.receipt.extend(f"-- {warning}" for warning in result.warnings)

    note = " ".join([f"{result.count}.", *result.warnings])
    if file:
        note += (
            f" They are in this thread as {_filename(result, file)}. You have seen none of them."
        )
        return json.dumps({"note": note, "columns": result.columns}, ensure_ascii=False)
    sample = _sample(result.rows)
    if len(sample) < len(result.rows):
        filename = _filename(result, "csv")
        await ctx.workspace.upload(filename, await asyncio.to_thread(result.as_csv))
        note += (
            f" They are in this thread as {filename}. This is only a sample, the first "
            f"{len(sample)}: draw no totals from it."
        )
    return json.dumps({"note": note, "columns": result.columns, "rows": sample}, ensure_ascii=False)


def _choose(sources: dict[str, Source], name: str | None) -> tuple[str, Source]:
    if name is None and len(sources) == 1:
        (name,) = sources
    if name is None or name not in sources:
        # The same words for a closed database as for a wrong name, so that neither is given away.
        raise ActionError(f"Name a database that is open here: {', '.join(sources) or 'none is'}.")
    return name, sources[name]


def _database(offer: Offer, source: Source, seconds: float) -> Sqlite | Postgres:
    tables = tuple(source.tables) if source.tables else None
    if source.database.startswith(POSTGRES_SCHEMES):
        return Postgres(source.database, tables, seconds)
    return Sqlite(offer.folder / source.database.removeprefix(SQLITE_SCHEME), tables)


async def _read(ctx: Context, source: Source, query: str) -> Rows:
    options: Databases = ctx.options
    result = Rows(options.max_rows, options.max_bytes)
    try:
        async with asyncio.timeout(options.seconds):
            await _database(ctx, source, options.seconds).read(query, result)
    except TimeoutError:
        raise ActionError(f"The query was cancelled at the {options.seconds:g} s limit.") from None
    if not result.columns:
        raise ActionError("The query selects nothing.")
    return result


async def _export(ctx: Context, source: Source, query: str, format: Format) -> Rows:
    options: Databases = ctx.options
    database = _database(ctx, source, options.file_seconds)
    limits = Rows(options.max_file_rows, options.max_file_bytes)
    with TemporaryDirectory(prefix="grokdesk-export-") as folder:
        path = Path(folder, f"result.{format}")
        try:
            async with asyncio.timeout(options.file_seconds):
                result = await run_in_process(
                    export, database, query, path, limits, ctx.workspace.redact
                )
        except TimeoutError:
            advice = "Ask for fewer rows" + (", or for csv" if format == "xlsx" else "")
            raise ActionError(
                f"The file was not ready at the {options.file_seconds:g} s limit. {advice}."
            ) from None
        if not result.columns:
            raise ActionError("The query selects nothing.")
        content = await asyncio.to_thread(path.read_bytes)
    await ctx.workspace.upload(_filename(result, format), content)
    return result


def _filename(result: Rows, format: Format) -> str:
    # The file can be passed on without its receipt.
    return f"result-incomplete.{format}" if result.cut_at else f"result.{format}"


def _sample(rows: list[list[Cell]]) -> list[list[Cell]]:
    size = 0
    for number, row in enumerate(rows):
        size += len(json.dumps(row, ensure_ascii=False))
        if number == SAMPLE_ROWS or size > SAMPLE_CHARACTERS:
            return rows[:number]
    return rows
