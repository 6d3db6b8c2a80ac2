import pytest

from grokdesk.testing.xai import Call, Search

SUMMARY = "**Ligue 1**: Lens 2, Lille 1."
SOURCE = "https://example.com/ligue-1/results"


@pytest.mark.parametrize("transport", ["socket", "http"])
@pytest.mark.needs("chains")
async def test_research_an_approved_post_a_restart_and_a_report(
    office, slack, model, dana, team, transport
):
    if transport == "http":
        office.variables = {
            "SLACK_APP_TOKEN": "",
            "SLACK_SIGNING_SECRET": slack.signing_secret,
            "PORT": "0",
        }
        await office.restart()
    model.will(
        Search("latest Ligue 1 results", [SOURCE]),
        Call("send_team_message", {"channel": "#team", "message": SUMMARY}),
    )
    model.will_say("Lens beat Lille. I sent the summary.")

    thread = await dana.says("@Grok find the latest Ligue 1 results and send a summary to #team")
    (card,) = thread.cards
    assert "Ligue 1: Lens 2, Lille 1." in card.text
    assert "\n#team\n" in card.text
    assert card.buttons == ["Approve", "Edit", "Deny"]
    assert team.messages == []

    await dana.clicks("Approve", on=card)
    (post,) = team.messages
    assert post.markdown == SUMMARY
    assert f"<@{dana.id}>" in post.text
    assert card.buttons == []
    assert thread.answers == ["Lens beat Lille. I sent the summary."]
    assert SOURCE in thread.last.text
    assert [m for m in thread.replies if "Searched the web" in m.text] == [thread.last]

    await office.restart()
    model.will_call("create_report", title="Ligue 1", content=SUMMARY, tags=["football"])
    model.will_say("Here is the report.")
    await dana.says("@Grok now make that a report", to=thread)

    follow_up = model.requests[2]
    assert follow_up.previous_response_id == model.requests[1].id
    assert [message.role for message in follow_up.messages] == ["user"]
    (file,) = thread.files
    assert (file.name, file.content) == ("ligue-1.md", f"# Ligue 1\n\n{SUMMARY}\n".encode())
    assert len(team.messages) == 1
    assert slack.status(office.general, thread.ts) == "active"
