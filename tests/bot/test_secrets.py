"""No secret reaches Slack, the model, the log or the database."""

import asyncio
import html
import logging

import pytest
import structlog

from grokdesk import ActionError, Context, action, logs
from grokdesk.testing.xai import Call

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
    logs.configure(office.bot.desk.redact)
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
    stored = b"".join(path.read_bytes() for path in office.folder.glob("grokdesk.db*"))
    assert b"zucchini" in stored
    places = {
        "Slack": str(slack.calls),
        "the model": str([request.proto for request in model.requests]),
        "the log": log,
        "the database": str(stored),
    }
    assert [name for name, text in places.items() if "marmalade" in text] == []
