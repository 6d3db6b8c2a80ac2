"""`grokdesk forget`."""

import uuid
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING

import click

from grokdesk.cli.shared import existing_database
from grokdesk.records import CloseCards, ThreadRef

if TYPE_CHECKING:
    from grokdesk.ports import Model
    from grokdesk.privacy.erasure import Scope


@click.command()
@click.option("--thread", "link", metavar="LINK", help="A link to any message of the thread.")
@click.option("--user", metavar="ID", help="A member ID. With --thread, only their part of it.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def forget(link: str | None, user: str | None, yes: bool) -> None:
    """Erase a thread's or a person's content, here and at xAI."""
    import asyncio

    from grokdesk.config.manifest import USER_ID
    from grokdesk.privacy.erasure import Scope
    from grokdesk.slack.markup import linked_thread

    if link is None and user is None:
        raise click.UsageError("Say what to erase, with --thread or --user.")
    thread = linked_thread(link or "")
    if link is not None and thread is None:
        raise click.UsageError("--thread takes a message's link, from Slack's Copy link.")
    if user is not None and not USER_ID.fullmatch(user):
        raise click.UsageError("--user takes a member ID, such as U012AB3CD.")
    if not yes:
        what = f"all that {user or 'anyone'} asked in {link or 'any thread'}"
        click.confirm(f"Erase {what}? This cannot be undone.", abort=True)
    click.echo(asyncio.run(_erase(Scope(user or "", thread))))


async def _erase(scope: "Scope") -> str:
    from grokdesk.agent.tables import FORGOTTEN
    from grokdesk.agent.turn import Turns, Within
    from grokdesk.config import Environment
    from grokdesk.discovery import feature_modules
    from grokdesk.privacy import erasure

    env = Environment.load()
    key = env.xai_api_key.get_secret_value() if env.xai_api_key and env.key_is_xais else ""
    grok: AbstractAsyncContextManager[Model | None] = nullcontext()
    if key:
        from grokdesk.grok.client import Grok

        grok = Grok(key, env.xai_api_host, env.xai_api_insecure)
    order = CloseCards(f"forget:{uuid.uuid4().hex}", "operator", ThreadRef(""))
    async with existing_database() as db, grok as model:
        await Turns(db).end_chosen(order, FORGOTTEN, scope.covers, Within(scope.user, scope.place))
        sentences = [await erasure.forget(db, model, order, scope, by_admin=True)]
        sentences += [await each.finish(db, env) for each in feature_modules("after_forget")]
        return " ".join(filter(None, sentences))
