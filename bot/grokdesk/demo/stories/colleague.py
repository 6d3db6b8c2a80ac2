"""A direct message to a colleague, on the asker's behalf."""

from grokdesk.demo.story import Approve, Ask, Story
from grokdesk.testing.xai import Call, Say

NOTE = {"channel": "@fay", "message": "The **March invoices** are ready for you."}

STORY = Story(
    "A direct message to a colleague",
    steps=[
        Ask(
            "tell @Fay that the March invoices are ready",
            rounds=[[Call("send_team_message", NOTE)], [Say("Fay has your message.")]],
        ),
        Approve(),
    ],
)
