"""The accounts page's first example works as written, with the desk in its vendor's place."""

import json
import re

from grokdesk.config import parsing
from grokdesk.demo.desk import open_desk
from grokdesk.demo.visitor import CODE, LINK
from grokdesk.mcp_client.settings import user_servers
from tests.docs.test_manual import ROOT, blocks

PAGE = ROOT / "docs/accounts.md"


async def test_the_first_example_connects_and_answers(office, model, dana):
    async with open_desk() as desk:
        office.variables |= desk.variables
        await office.restart()
        example = blocks(PAGE, "json")[0]
        office.configure(**json.loads(re.sub(r'https://[^"]+', desk.server.url, example)))
        model.will_call("connect_tickets")
        model.will_call("tickets_my_tickets")
        model.will_say("You have two.")

        question = re.search(r"(?m)^> (.*)", PAGE.read_text(encoding="utf-8"))[1]
        thread = await dana.says(question, to=dana.dm)
        page = await desk.server.sign_in(LINK.search(str(thread.last.blocks))[0], "dana")
        await dana.says(CODE.search(page.text)[1], to=dana.dm)

        assert "DESK-101" in model.requests[-1].results[0]
        assert thread.answers[-1] == "You have two."


def test_the_well_known_servers_are_valid_entries():
    """They are only parsed: no bot is started with them."""
    block = blocks(PAGE, "json")[1]
    variables = dict.fromkeys(parsing.VARIABLE.findall(block), "value")
    servers = user_servers(parsing.validate(json.loads(block), variables))

    assert list(servers) == ["atlassian", "github", "linear", "notion", "sentry"]
    assert [label for label, server in servers.items() if server.client_id] == ["github"]
