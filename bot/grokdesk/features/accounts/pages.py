"""The two web pages of a sign-in: the one behind the link, and the one that shows the code."""

import base64
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from html import escape

import structlog
from aiohttp import web

from grokdesk.declare.wording import server_in_words
from grokdesk.features.accounts.accounts import CALLBACK_PATH, Accounts, SignInFailed
from grokdesk.features.accounts.attempts import CODE_MINUTES, LINK_MINUTES, Attempts, Link
from grokdesk.features.accounts.invitations import LINK_PATH, Invitations
from grokdesk.ports import Directory, Queue

Handler = Callable[[web.Request], Awaitable[web.Response]]

STYLE = """
:root { color-scheme: light dark }
body { font: 1.1rem/1.5 system-ui, sans-serif; max-width: 32rem; margin: 2rem auto;
  padding: 0 1.25rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; line-height: 1.25 }
code { display: block; padding: 1rem 0; border: 2px solid; border-radius: .5rem;
  font-size: 2rem; text-align: center; user-select: all }
button { width: 100%; padding: .8rem; border: 0; border-radius: .5rem; font: inherit;
  color: white; background: #007a5a; cursor: pointer }
"""
_STYLE_HASH = base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()
HEADERS = {
    "Cache-Control": "no-store",
    # No `form-action`: browsers apply it to the redirects of the vendor's sign-in too.
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex",
}
START_AGAIN = "For a new link, go back to Slack and type /grok connect."

log = structlog.get_logger()


class Refusal(Exception):
    """A page that says why a sign-in cannot go on."""

    def __init__(self, status: int, heading: str, why: str, advice: str = START_AGAIN) -> None:
        self.page = _page(heading, _paragraphs(why, advice), status)


@dataclass
class Pages:
    accounts: Accounts
    attempts: Attempts
    invitations: Invitations
    directory: Directory
    queue: Queue

    @property
    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(LINK_PATH, _explained(self._introduce)),
            web.post(LINK_PATH, _explained(self._begin)),
            web.get(CALLBACK_PATH, _explained(self._finish), allow_head=False),
        ]

    async def _introduce(self, request: web.Request) -> web.Response:
        """Serve a link's page. Only its button spends the link, since scanners fetch it too."""
        link = await self._open_link(request.match_info["token"])
        name, who = server_in_words(link.server), await self._who(link.user)
        words = _paragraphs(
            f"This link is for {who} in Slack. Next you sign in to {name}, so that the bot can "
            "use your account there when you ask it to.",
            "If that is not you, close this page.",
        )
        form = '<form method="post"><button>Continue</button></form>'
        return _page(f"Connect your {name} account", words + form)

    async def _begin(self, request: web.Request) -> web.Response:
        link = await self._open_link(token := request.match_info["token"])
        if not await self.attempts.set_used(token, is_used=True):
            raise _used()
        try:
            sign_in = await self.accounts.begin(link.server, link.user)
        except SignInFailed as error:
            await self.attempts.set_used(token, is_used=False)
            advice = "You can open your link again in a moment."
            raise Refusal(503, "The sign-in could not start", str(error), advice) from None
        return web.Response(status=303, headers=HEADERS | {"Location": sign_in.url})

    async def _finish(self, request: web.Request) -> web.Response:
        try:
            account = await self.accounts.finish(request.raw_path)
        except SignInFailed as error:
            raise Refusal(400, "Nothing was connected", str(error)) from None
        name, who = server_in_words(account.server), await self._who(account.user)
        code = await self.attempts.add_code(
            account.user, account.server, account.id, self.queue.now()
        )
        before = _paragraphs(
            f"To connect this {name} account to {who} in Slack, type this code there:"
        )
        warning = (
            f"Do not pass this code on. With it, {who} can use the {name} account that you just "
            "signed in to. If that is not you, close this page, and nothing will be connected."
        )
        after = _paragraphs(
            f"In Slack, press Enter code, or send the code to the bot in a direct message. "
            f"It works for {CODE_MINUTES} minutes."
        )
        body = (
            f'{before}<code id="code">{code}</code><p><strong>{escape(warning)}</strong></p>{after}'
        )
        return _page("One more step", body)

    async def _open_link(self, token: str) -> Link:
        if (link := await self.attempts.link(token)) is None:
            raise Refusal(404, "This link does not work", "It may be old, or only part of a link.")
        if link.is_used:
            raise _used()
        if link.expires_at <= self.queue.now():
            raise Refusal(410, "This link has expired", f"A link lasts {LINK_MINUTES} minutes.")
        if not await self.invitations.may_connect(link.user, link.server):
            why = "The person that it was made for can no longer connect this service."
            raise Refusal(403, "This link does not work", why, "Ask whoever looks after the bot.")
        return link

    async def _who(self, user: str) -> str:
        """A person's name with their unique handle, since anyone can take another's name."""
        person = await self.directory.person(user)
        return f"{person.full_name or person.name} (@{person.handle or person.id})"


def _used() -> Refusal:
    return Refusal(410, "This link has already been used", "Each link works only once.")


def _explained(handler: Handler) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        try:
            return await handler(request)
        except Refusal as refusal:
            return refusal.page
        except Exception:
            log.exception("a sign-in page failed")
            words = _paragraphs("Nothing was connected. Try again in a moment.", START_AGAIN)
            return _page("Something went wrong", words, 503)

    return handle


def _paragraphs(*texts: str) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def _page(heading: str, body: str, status: int = 200) -> web.Response:
    html = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(heading)}</title><style>{STYLE}</style>"
        f"<main><h1>{escape(heading)}</h1>{body}</main></html>"
    )
    return web.Response(text=html, status=status, content_type="text/html", headers=HEADERS)
