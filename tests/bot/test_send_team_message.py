import json

import pytest


async def ask(model, person, channel, message="Hello"):
    model.will_call("send_team_message", channel=channel, message=message)
    model.will_say("Over.")
    return await person.says("@Grok tell them")


@pytest.mark.parametrize(
    "form",
    ["#team", "Team", "{}", "<#{}>", "<#{}|team>", "https://example.slack.com/archives/{}"],
)
async def test_every_form_of_destination_gets_a_post_that_names_who_asked(model, dana, team, form):
    (card,) = (await ask(model, dana, form.format(team.id), "Hello <!channel>")).cards
    assert "\n#team\n" in card.text
    await dana.clicks("Approve", on=card)
    (post,) = team.messages
    assert f"<@{dana.id}>" in post.text
    assert post.pings == card.pings == []


async def test_a_closed_destination_is_an_error_and_gets_no_card(slack, model, dana, lee):
    closed = [slack.add_channel("board", private=True), slack.add_channel("acme", shared=True)]
    closed += [lee.dm, old := slack.add_channel("old")]
    old.archived = True
    for reference, words in {
        "#nowhere": "no such channel",
        "": "no such channel",
        "#board": "no such channel",
        lee.dm.id: "no such channel",
        "#acme": "another organisation",
        "#old": "archived",
    }.items():
        assert (await ask(model, dana, reference)).cards == []
        assert words in json.loads(model.requests[-1].results[0])["error"]
    assert not any(conversation.messages for conversation in closed)


@pytest.mark.parametrize("stays", [True, False])
async def test_a_private_channel_is_reached_only_while_the_asker_belongs(slack, model, dana, stays):
    board = slack.add_channel("board", private=True, members=[dana.id])
    (card,) = (await ask(model, dana, "#board")).cards
    if not stays:
        board.members.remove(dana.id)
    await dana.clicks("Approve", on=card)
    assert len(board.messages) == stays


async def test_the_post_goes_where_the_card_said_even_if_the_name_moves(slack, model, dana, team):
    (card,) = (await ask(model, dana, "#team")).cards
    team.name = "old-team"
    newcomer = slack.add_channel("team")
    await dana.clicks("Approve", on=card)
    assert (len(team.messages), newcomer.messages) == (1, [])
