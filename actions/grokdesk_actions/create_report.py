import asyncio
import re
from typing import Annotated, Literal

from pydantic import Field

from grokdesk import ActionError, Context, Options, action

from ._markdown import literal
from ._report import html
from ._report.document import Chart, Document, Source
from ._report.webhook import Webhook

Format = Literal["markdown", "html", "pdf"]
EXTENSIONS = {"markdown": "md", "html": "html", "pdf": "pdf"}


class ReportOptions(Options):
    webhook: Webhook | None = Field(
        default=None, description="Where a report is delivered on request."
    )


# A receiver may ignore the idempotency key, so a delivery is never run again.
@action(
    outbound=lambda call: call["deliver"],
    idempotent=lambda call: not call["deliver"],
    erasable=lambda call: not call["deliver"],
    options=ReportOptions,
)
async def create_report(
    ctx: Context,
    title: Annotated[str, Field(max_length=300)],
    content: Annotated[str, Field(max_length=200_000)],
    tags: tuple[str, ...] = (),
    format: Format = "markdown",
    charts: Annotated[tuple[Chart, ...], Field(max_length=20)] = (),
    sources: Annotated[tuple[Source, ...], Field(max_length=200)] = (),
    deliver: bool = False,
) -> str:
    """Save a report and upload it to this thread as a file.

    Args:
        title: A short title.
        content: The whole report in Markdown, without its title. It may have tables and links.
        tags: A few words to find it by later.
        format: The kind of file. Markdown shows each chart as a table.
        charts: Each goes where a paragraph of the content is just "[chart 1]", "[chart 2]" and
            so on, or else at the end.
        sources: The pages that it draws on, listed at the end.
        deliver: Also send it to the team's CRM. Only when asked to.
    """
    if not title.strip() or not content.strip():
        raise ActionError("A report needs a title and content.")
    if deliver and ctx.options.webhook is None:
        raise ActionError(
            "Nothing was done, since actions.create_report.options.webhook is not set in the "
            "manifest. A report without deliver still works."
        )
    disarm = ctx.workspace.disarm_links
    addresses = "\n\n".join(source.url for source in sources)
    if await disarm(addresses) != addresses:  # only the content can show an address as mere text
        listed = (f"{n}. {literal(each.title)} {each.url}" for n, each in enumerate(sources, 1))
        content, sources = "\n".join([content, "\n## Sources\n", *listed]), ()
    title, content = await disarm(title), await disarm(content)
    document = await asyncio.to_thread(
        Document, title, content, charts, sources, ctx.workspace.redact
    )
    file = await asyncio.to_thread(_render, document, format)
    stem = "-".join(re.findall(r"\w+", document.title.lower()))[:60] or "report"
    filename = f"{stem}.{EXTENSIONS[format]}"
    await ctx.workspace.upload(filename, file)
    await ctx.workspace.save_report(document.title, document.body, tags)
    ctx.receipt.extend(document.warnings)
    done = " ".join([f"Saved, and uploaded to this thread as {filename}.", *document.warnings])
    if not deliver:
        return done
    await ctx.options.webhook.deliver(ctx, document, tags, filename, file)
    ctx.receipt.append("Delivered to the CRM.")
    return f"{done} Delivered to the CRM."


def _render(document: Document, format: Format) -> bytes:
    if format == "markdown":
        return document.markdown.encode()
    if format == "html":
        return html.render(document).encode()
    from ._report import pdf  # slow to import

    return pdf.render(document)
