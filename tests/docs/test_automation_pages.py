"""The examples on the pages for triggers, playbooks and research work as written."""

import json
import re
import shlex
from string import Template

import aiohttp

from grokdesk.demo.model import ScriptedModel
from grokdesk.demo.stories import deep_research
from tests.docs.test_manual import ROOT, blocks, shell_lines

TRIGGERS, PLAYBOOKS, RESEARCH = (
    ROOT / f"docs/{name}.md" for name in ("triggers", "playbooks", "research")
)


def configure(office, page):
    office.configure(**json.loads(blocks(page, "json")[0]))


def request_on(page):
    return re.search(r"(?m)^> (.*)", page.read_text(encoding="utf-8"))[1]


async def curl(line, variables):
    _, url, *words = shlex.split(Template(line).substitute(variables))
    options = list(zip(words[::2], words[1::2], strict=True))
    headers = dict(value.split(": ") for flag, value in options if flag == "-H")
    async with aiohttp.request("POST", url, headers=headers, data=dict(options)["-d"]) as response:
        return response.status


async def test_triggers(office, model, slack):
    owner = office.user("lee", id="U012AB3CD")
    alerts, builds = (slack.add_channel(name, members=[owner.id]) for name in ("alerts", "builds"))
    office.variables |= {"CI_SECRET": "a-long-secret", "PORT": "0"}
    await office.restart()
    configure(office, TRIGGERS)

    model.will_say("The last release.")
    alert = await slack.app_says("monitor", alerts, "FIRING: checkout is down")
    await office.settled()
    assert "The last release." in alerts.thread(alert.ts)[-1].text

    model.will_say("Nobody can pay.")
    await owner.reacts("question", alert)
    assert "Nobody can pay." in alerts.thread(alert.ts)[-1].text

    model.will_say("Clear the disk.")
    (line,) = shell_lines(TRIGGERS)
    for _ in range(2):
        assert await curl(line, office.variables | {"PORT": office.bot.port}) == 202
    await office.settled()
    assert "the disk is full" in model.requests[-1].text
    assert ["Clear the disk." in each.text for each in builds.messages] == [True]

    office.enable("create_trigger")
    model.will_call("create_trigger", task="Look into the alert.", senders="apps")
    model.will_say("Done.")
    await owner.clicks("Approve", on=(await owner.says(request_on(TRIGGERS))).cards[0])
    assert "Look into the alert." in (await owner.runs("/grok triggers")).text


async def test_playbooks(office, model, dana):
    (folder := office.folder / "playbooks/handover").mkdir(parents=True)
    (folder / "SKILL.md").write_text(blocks(PLAYBOOKS, "markdown")[0], encoding="utf-8")
    configure(office, PLAYBOOKS)
    model.will_say("Nothing is open.")
    await dana.runs(request_on(PLAYBOOKS))
    assert "List what is still open" in model.requests[-1].text
    assert "Nothing is open." in dana.dm.messages[-1].text


async def test_research(office, model, dana):
    configure(office, RESEARCH)
    office.enable("search_knowledge")
    model.responder = ScriptedModel([deep_research.STORY])
    thread = await dana.says(request_on(RESEARCH))
    assert "$3" in thread.cards[0].text
    await dana.clicks("Approve", on=thread.cards[0])
    (report,) = thread.files
    for _, url in deep_research.FINDINGS.values():
        assert url in report.content.decode()
