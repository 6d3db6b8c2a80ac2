import asyncio
import re

from grokdesk import ActionError, Context, action

from ._markdown import inert


@action(idempotent=True)
async def create_report(ctx: Context, title: str, content: str, tags: tuple[str, ...] = ()) -> str:
    """Save a report and upload it to this thread as a file.

    Args:
        title: A short title.
        content: The whole report in Markdown, without its title, and with links to its sources.
        tags: A few words to find it by later.
    """
    title = " ".join(title.split())
    if not title or not content.strip():
        raise ActionError("A report needs a title and content.")
    filename = ("-".join(re.findall(r"\w+", title.lower()))[:60] or "report") + ".md"
    markdown = await asyncio.to_thread(inert, f"# {title}\n\n{content}\n")
    await ctx.workspace.upload(filename, markdown.encode())
    await ctx.workspace.save_report(title, content, tags)
    return f"Saved, and uploaded to this thread as {filename}."
