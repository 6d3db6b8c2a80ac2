"""A report as the Markdown of a Slack canvas, which has limits of its own."""

from .._markdown import inert
from .document import block_tokens

MAX_CELLS = 300  # in one table
MAX_HEADING_LEVEL = 3


def canvas_markdown(body: str) -> str | None:
    """The report without its title, or None if it has a table that is too large."""
    lines, cells = body.split("\n"), 0
    for token in block_tokens(body):
        if token.type == "heading_open" and token.map and len(token.markup) > MAX_HEADING_LEVEL:
            row = token.map[0]
            lines[row] = lines[row].replace(token.markup, "#" * MAX_HEADING_LEVEL, 1)
        cells = 0 if token.type == "table_open" else cells + (token.type in ("th_open", "td_open"))
        if cells > MAX_CELLS:
            return None
    return inert("\n".join(lines))
