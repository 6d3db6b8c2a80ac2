import asyncio
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from grokdesk import ActionError, Context, Markdown, Options, action, run_in_process

from ._markdown import literal
from ._report.canvas import MAX_CELLS, canvas_markdown
from ._report.document import Chart, Source
from ._report.rendering import Format, Report, render
from ._report.webhook import Webhook

MAX_THREAD_CHARACTERS = 10_000  # a report this short is made sooner than a process starts
EXTENSIONS = {"markdown": "md", "html": "html", "pdf": "pdf", "docx": "docx"}
KINDS = {
    "markdown": "a text file",
    "html": "a web page",
    "pdf": "a PDF",
    "docx": "a Word file",
    "canvas": "a canvas",
}


class ReportOptions(Options):
    webhook: Webhook | None = Field(
        default=None, description="Where a report is delivered on request."
    )


def _check(ctx: Context, call: dict[str, Any]) -> None:
    if not call["title"].strip() or not call["content"].strip():
        raise ActionError("A report needs a title and content.")
    if call["deliver"] and ctx.options.webhook is None:
        raise ActionError(
            "Nothing was done, since actions.create_report.options.webhook is not set in the "
            'manifest. To make the report all the same, call again with "deliver": false.'
        )


def _card(ctx: Context, call: dict[str, Any]) -> str:
    onward = ", and send it to the team's CRM" if call["deliver"] else ""
    return f"Save this report and attach it as {KINDS[call['format']]}{onward}?"


# A receiver may ignore the idempotency key, so a delivery is never run again.
@action(
    outbound=lambda call: call["deliver"],
    idempotent=lambda call: not call["deliver"],
    erasable=lambda call: not call["deliver"],
    options=ReportOptions,
    check=_check,
    card=_card,
)
async def create_report(
    ctx: Context,
    title: Annotated[str, Field(max_length=300, title="Title")],
    content: Annotated[Markdown, Field(max_length=200_000, title="Report")],
    tags: Annotated[tuple[str, ...], Field(title="Tags")] = (),
    format: Annotated[Literal[Format, "canvas"], Field(title="Kind of file")] = "markdown",
    charts: Annotated[tuple[Chart, ...], Field(max_length=20, title="Charts")] = (),
    sources: Annotated[tuple[Source, ...], Field(max_length=200, title="Sources")] = (),
    deliver: Annotated[bool, Field(title="Also send to the CRM")] = False,
) -> str:
    """Save a report and upload it to this thread as a file. Only if a document is asked for.

    Args:
        title: A short title.
        content: The whole report in Markdown, without its title. It may have tables and links.
        tags: A few words to find it by later.
        format: The kind of file, or a Slack canvas. Markdown and canvas show charts as tables.
        charts: Only for real figures. Each goes where a paragraph is just "[chart 1]", and
            so on, or else at the end.
        sources: Only pages that you have read for it. They are listed at the end.
        deliver: Omit it, unless the request says to send the report to the CRM.
    """
    disarm = ctx.workspace.disarm_links
    addresses = "\n\n".join(source.url for source in sources)
    if await disarm(addresses) != addresses:  # only the content can show an address as mere text
        listed = (f"{n}. {literal(each.title)} {each.url}" for n, each in enumerate(sources, 1))
        content, sources = "\n".join([content, "\n## Sources\n", *listed]), ()
    title, content = await disarm(title), await disarm(content)
    make = partial(_make, title, content, charts, sources, ctx.workspace.redact)
    report = await make("markdown" if format == "canvas" else format)
    if format == "canvas" and (reason := await _share_canvas(ctx, report)):
        report = await make(format := "docx")
        report.warnings.append(f"This is a Word file instead of a canvas, since {reason}.")
    stem = "-".join(re.findall(r"\w+", report.title.lower()))[:60] or "report"
    filename = f"{stem}.{EXTENSIONS[report.format]}"
    if format == "canvas":
        outcome = "Saved, and shared in this thread as a canvas."
    else:
        await ctx.workspace.upload(filename, report.file)
        outcome = f"Saved, and uploaded to this thread as {filename}."
    await ctx.workspace.save_report(report.title, report.body, tags)
    ctx.receipt.extend(report.warnings)
    done = " ".join([outcome, *report.warnings])
    if not deliver:
        return done
    await ctx.options.webhook.deliver(ctx, report, tags, filename)
    ctx.receipt.append("Delivered to the CRM.")
    return f"{done} Delivered to the CRM."


async def _share_canvas(ctx: Context, report: Report) -> str:
    """Return why the report could not be a canvas, or "" if it now is one."""
    run = asyncio.to_thread if len(report.body) <= MAX_THREAD_CHARACTERS else run_in_process
    if (markdown := await run(canvas_markdown, report.body)) is None:
        return f"a table in a canvas holds only {MAX_CELLS} cells"
    return await ctx.workspace.share_canvas(report.title, markdown)


async def _make(
    title: str,
    content: str,
    charts: Sequence[Chart],
    sources: Sequence[Source],
    redact: Callable[[str], str],
    format: Format,
) -> Report:
    if format in ("markdown", "html") and not charts and len(content) <= MAX_THREAD_CHARACTERS:
        return await asyncio.to_thread(render, title, content, charts, sources, format, redact)
    try:
        return await run_in_process(render, title, content, charts, sources, format, redact)
    except MemoryError:
        raise ActionError("The report is too large to make. Split it, or shorten it.") from None
