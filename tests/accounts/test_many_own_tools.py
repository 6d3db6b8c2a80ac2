import secrets

import pytest

from grokdesk.features.accounts.accounts import Accounts


@pytest.mark.slow
async def test_a_persons_many_tools_are_found_for_them_alone(office, model, desk, dana, lee):
    for number in range(500):
        desk.add_tool(f"report_{number}", f"Run saved report {number}.")
    office.variables |= {
        "PORT": "0",
        "GROKDESK_PUBLIC_URL": "http://127.0.0.1:3000",
        "GROKDESK_SECRET_KEY": secrets.token_urlsafe(32),
    }
    await office.restart()

    async def ask(person, *calls, to=None):
        for name, arguments in calls:
            model.will_call(name, **arguments)
        model.will_say("Right.")
        thread = await person.says("@Grok go on", to or person.dm)
        return thread, [name for name in model.requests[-1].functions if "desk" in name]

    await ask(dana)
    with_none = model.requests[-1].proto.ByteSize()
    office.configure(mcp_servers={"desk": desk.entry(description="Support tickets")})
    bot = office.bot.services
    accounts = Accounts(bot.db, bot.manifest_file, bot.environment)
    sign_in = await accounts.begin("desk", dana.id)
    await accounts.finish(await desk.authorize(sign_in.url, "dana"))
    await accounts.confirm(sign_in.id, dana.id)
    await ask(dana, ("connect_desk", {}))

    listings = len(desk.listings)
    assert (await ask(dana))[1] == []
    assert model.requests[-1].proto.ByteSize() <= 1.2 * with_none
    assert "desk (Support tickets)" in str(model.requests[-1].proto.tools)
    find = "find_tools", {"query": "list my open tickets"}
    thread, offered = await ask(dana, find)
    assert offered[0] == "desk_my_tickets"
    assert len(desk.listings) == listings
    await ask(dana, ("desk_my_tickets", {}), to=thread)
    assert desk.calls == [("dana", "my_tickets", {})]

    thread, _ = await ask(dana, find, to=office.general)
    assert (await ask(lee, to=thread))[1] == ["connect_desk"]
    assert not any("desk_my_tickets" in each.text for each in model.requests[-1].history)
