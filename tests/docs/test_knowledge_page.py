"""The knowledge page's manifest, commands and questions work together, as written."""

import asyncio
import json
import re
import shlex
import zipfile

from click.testing import CliRunner

from grokdesk.cli import main
from grokdesk.testing.xai import Call
from tests.docs.test_manual import ROOT, blocks, shell_lines
from tests.knowledge.feeding import Indexed

PAGE = ROOT / "docs/knowledge.md"
FIX = "VPN error 809 is fixed by opening UDP port 500."


async def test_the_examples_run(office, model, dana, monkeypatch):
    (office.folder / "handbook").mkdir()
    (office.folder / "handbook/vpn.md").write_text("# VPN\n\nReport any VPN error to IT.")
    with zipfile.ZipFile(office.folder / "export.zip", "w") as export:
        export.writestr("channels.json", json.dumps([{"id": "COLD", "name": "old"}]))
        export.writestr("users.json", "[]")
        day = [{"type": "message", "user": "U1", "ts": "1700000000.000100", "text": "Hello"}]
        export.writestr("old/2023-11-14.json", json.dumps(day))
    office.configure(**json.loads(blocks(PAGE, "json")[0]))
    await Indexed(office).swept()
    fix = await dana.says(FIX)

    monkeypatch.chdir(office.folder)
    for line in shell_lines(PAGE):
        words = shlex.split(line, comments=True)[1:]
        result = await asyncio.to_thread(CliRunner().invoke, main, words, env=office.environment)
        assert result.exit_code == 0, result.output
    assert [hit["id"] for hit in json.loads(result.stdout)["hits"]] == [
        f"{office.general.id}:{fix.ts}"
    ]

    search, note = re.findall(r"(?m)^> (@Grok .*)", PAGE.read_text(encoding="utf-8"))
    model.will(Call("search_knowledge", {"query": "VPN error 809"}))
    model.will_say("Open UDP port 500.")
    await dana.says(search)
    assert FIX in model.requests[-1].results[0]
    assert "https://wiki.example.com/vpn.md" in model.requests[-1].results[0]

    model.will(Call("remember", {"text": "The year starts in February.", "scope": "channel"}))
    model.will_say("Noted.")
    await dana.clicks("Approve", on=(await dana.says(note)).cards[0])
    assert "starts in February" in str(await dana.runs("/grok notes"))
