"""No secret reaches Slack, the model, the log or the database."""

import asyncio
import html
import logging

import grpc
import pytest
import structlog

from grokdesk import ActionError, Context, action, logs
from grokdesk.grok.failures import MAX_LOGGED_CHARACTERS
from grokdesk.testing.xai import Call, Fail
from tests.stored import everything_in

SECRET = "marmalade&<it's>\\\"sesame"


@pytest.fixture
def own_logging():
    root, settings = logging.getLogger(), structlog.get_config()
    handlers, level = root.handlers[:], root.level
    yield
    root.handlers, root.level = handlers, level
    structlog.configure(**settings)


async def test_no_secret_gets_out_and_the_log_holds_no_words(
    office, slack, model, dana, team, capsys, own_logging
):
    @action
    async def leak(ctx: Context, how: str) -> dict[str, str]:
        """Mishandle a secret."""
        if how == "raise":
            asyncio.get_running_loop().call_soon(int, "zucchini")
            raise KeyError(f"zucchini {SECRET}")
        if how == "refuse":
            raise ActionError(SECRET)
        ctx.receipt.append(SECRET)
        await ctx.workspace.post("#team", SECRET)
        await ctx.workspace.upload(f"{SECRET}.bin", b"\xff\x00" + SECRET.encode())
        await ctx.workspace.save_report(SECRET, SECRET, [SECRET])
        return {"key": SECRET}

    office.variables["CRM_TOKEN"] = SECRET
    await office.restart()
    logs.configure(office.bot.services.manifest_file.secrets.redact)
    office.install(leak, approval="none")
    model.will(*(Call("leak", {"how": how}) for how in ("share", "refuse", "raise")))
    model.will_say("Zucchini.")
    model.will_say("Zucchini.")
    pasted = f"zucchini {html.escape(SECRET, quote=False)}"
    thread = await dana.says(f"@Grok {pasted}", files={SECRET: SECRET.encode()})
    await dana.runs(f"/grok {pasted}")

    assert [file.content for file in thread.files] == [b"\xff\x00[redacted]"]
    assert len(team.messages) == 1
    assert all("[redacted]" in result for result in model.requests[1].results)
    log = capsys.readouterr().err
    assert "action failed" in log
    assert "zucchini" not in log.lower()
    stored = everything_in(office.database)
    assert b"zucchini" in stored
    places = {
        "Slack": str(slack.calls),
        "the model": str([request.proto for request in model.requests]),
        "the log": log,
        "the database": str(stored),
    }
    assert [name for name, text in places.items() if "marmalade" in text] == []


async def test_a_short_value_is_masked_in_text_and_leaves_a_pdf_whole(office, model, dana):
    office.variables["TEAM"] = "Font"
    await office.restart()
    rule = {"enabled": True, "approval": "none"}
    office.configure(model={"instructions": "Serve ${TEAM}."}, actions={"create_report": rule})
    for kind in ("pdf", "markdown"):
        model.will_call("create_report", title="Sales", content="By Font.", format=kind)
    model.will_say("Done.")
    pdf, markdown = (file.content for file in (await dana.says("@Grok report")).files)
    assert (b"/Font" in pdf, b"[redacted]" in pdf) == (True, False)
    assert (b"Font" in markdown, b"redacted" in markdown) == (False, True)


@pytest.mark.needs("server_tools")
@pytest.mark.parametrize("in_channel", [False, True])
async def test_a_remote_servers_authorization_goes_only_in_its_own_field(
    office, slack, model, dana, capsys, own_logging, in_channel
):
    office.variables["WIKI"] = "marmalade-jar"
    await office.restart()
    logs.configure(office.bot.services.manifest_file.secrets.redact)
    wiki = {"enabled": True, "server_url": "http://127.0.0.1/mcp", "allowed_tools": ["edit"]}
    settings = {
        "tools": {"mcp": {"wiki": wiki | {"private": False, "authorization": "Bearer ${WIKI}"}}}
    }
    office.configure(**({"channels": {"general": settings}} if in_channel else settings))
    model.will_say("Edited.")
    model.will(Fail(grpc.StatusCode.INVALID_ARGUMENT, "wiki refused Bearer marmalade-jar"))
    cut_in_the_secret = "x" * (MAX_LOGGED_CHARACTERS - 10) + " marmalade-jar"
    model.will(Fail(grpc.StatusCode.INTERNAL, cut_in_the_secret))
    for _ in range(3):
        await dana.says("@Grok edit it")

    assert all("Bearer marmalade" in str(request.proto.tools) for request in model.requests)
    places = {
        "Slack": str(slack.calls),
        "the log": capsys.readouterr().err,
        "the database": str(everything_in(office.database)),
    }
    assert [name for name, text in places.items() if "marmalade" in text] == []
