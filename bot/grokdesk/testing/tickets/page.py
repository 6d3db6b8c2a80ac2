"""The desk's sign-in page. It asks for a name, and for no password."""

from html import escape

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from grokdesk.testing.tickets.authority import Authority

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Ticket Desk</title>
<style>
body {{ margin: 0; padding: 12vh 16px; background: #eef4f3; color: #17302c;
  font: 16px/1.5 system-ui, sans-serif }}
main {{ max-width: 22rem; margin: auto; padding: 8px 28px; background: #fff; border-radius: 12px }}
input, button {{ box-sizing: border-box; width: 100%; margin: 4px 0 8px; padding: 10px;
  border: 1px solid #6b8580; border-radius: 6px; background: #fff; color: inherit; font: inherit }}
button[value=allow] {{ background: #0b6b5c; color: #fff }}
small {{ color: #4c635f }}
</style>
<main>
<h1>Ticket Desk</h1>
{content}
<p><small>A pretend service on this computer. It needs no password.</small></p>
</main>
"""
FORM = """<p>{client} asks to read your tickets and to file new ones.</p>
<form method="post">
<label>Your name <input name="person" required autofocus autocomplete="off"></label>
<button name="choice" value="allow">Sign in and allow</button>
<button name="choice" value="deny" formnovalidate>Cancel</button>
</form>"""


async def sign_in_page(authority: Authority, request: Request) -> Response:
    """Show the form, or act on it and send the browser back to the client."""
    form = await request.form()
    key = request.path_params["request"]
    client = authority.asker(key)
    if client is None:
        return HTMLResponse(PAGE.format(content="<p>This sign-in is over.</p>"), 404)
    if form.get("choice") == "deny":
        return RedirectResponse(authority.decide(key, None), 303)
    if person := str(form.get("person", "")).strip().lower():
        return RedirectResponse(authority.decide(key, person), 303)
    return HTMLResponse(PAGE.format(content=FORM.format(client=escape(client))))
