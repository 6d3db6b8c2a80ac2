"""Catches query mistakes for which SQLite returns a wrong number instead of an error."""

import re
import sqlite3
from collections.abc import Collection, Iterator

from grokdesk import ActionError

PROBED_ROWS = 1_000_000
TOKEN = re.compile(
    r"""--[^\n]* | /\*.*?(?:\*/|\Z)
      | '(?:[^']|'')*' | "(?:[^"]|"")*" | `(?:[^`]|``)*` | \[[^\]]*\] | \w+ | \S""",
    re.VERBOSE | re.DOTALL,
)
SUMS = {"sum", "total", "avg"}
# A column that comes after, or before, one of these is being used as a number.
BEFORE_NUMBER = {"(", "distinct", "then", "else", "+", "-", "*", "/"}
AFTER_NUMBER = {")", "as", "when", "else", "end", "+", "-", "*", "/"}


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def refuse_unknown_names(db: sqlite3.Connection, query: str) -> None:
    """Refuse a misspelt "name", which SQLite would read as a string, by trying it as a `name`.

    Python can switch that off only from 3.12, and it would break the views that rely on it.
    """

    def in_backticks(token: re.Match[str]) -> str:
        if len(token[0]) < 2 or token[0][0] != '"':
            return token[0]
        return " `{}` ".format(_unquoted(token[0]).replace("`", "``"))

    if (strict := TOKEN.sub(in_backticks, query)) == query:
        return
    try:
        db.execute(f"explain {strict}").close()
    except sqlite3.OperationalError as error:
        if str(error).startswith("no such column"):
            raise ActionError(
                f"SQLite: {error}. Double quotes are for names, and single quotes for text."
            ) from None
        raise


def text_in_sums(
    db: sqlite3.Connection, query: str, read: Collection[tuple[str, str]]
) -> Iterator[str]:
    """Yield a warning for each column that the query adds up although it holds non-numeric text."""
    summed = set(_summed_names(query))
    for table, column in sorted(read):
        if column.lower() in summed:
            odd = db.execute(
                f"""select substr(v, 1, 40)
                from (select {quoted(column)} as v from {quoted(table)} limit {PROBED_ROWS})
                where typeof(v) = 'text' and cast(v as numeric) != v limit 1"""
            ).fetchone()
            if odd:
                yield (
                    f"{table}.{column} holds text that is not a plain number, such as {odd[0]!r}. "
                    "SQLite adds such text as 0 or as its first digits, so this may be wrong."
                )


def _summed_names(query: str) -> Iterator[str]:
    tokens = [token.lower() for token in TOKEN.findall(query) if token[:2] not in ("--", "/*")]
    is_sum = [False]  # for each open bracket
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token == "(":
            passes_on = before in BEFORE_NUMBER | {"cast"}
            is_sum.append(before in SUMS or (is_sum[-1] and passes_on))
        elif token == ")" and len(is_sum) > 1:
            is_sum.pop()
        elif is_sum[-1] and before in BEFORE_NUMBER | {"."} and after in AFTER_NUMBER:
            yield _unquoted(token)


def _unquoted(name: str) -> str:
    if name[0] == "[":
        return name[1:-1]
    return name[1:-1].replace(name[0] * 2, name[0]) if name[0] in '"`' else name
