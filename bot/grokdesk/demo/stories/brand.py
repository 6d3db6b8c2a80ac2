"""A schedule, and its first run."""

from grokdesk.demo.story import Approve, Ask, FallDue, Restart, Story
from grokdesk.testing.xai import Call, Say, Search

TASK = "Summarise what people on X said about us since the last run"
SCHEDULE = {"task": TASK, "channel": "#brand", "cron": "0 9 * * 1-5"}

STORY = Story(
    "Work on a schedule",
    channels=["brand"],
    steps=[
        Ask(
            "every weekday at 9, post what X says about us to #brand",
            rounds=[[Call("create_schedule", SCHEDULE)], [Say("That is scheduled.")]],
        ),
        Approve(),
        Restart(),
        FallDue(
            Ask(
                TASK,
                rounds=[
                    [
                        Search("our brand", ["https://example.com/posts/1"], tool="x_search"),
                        Say("People like the new search, and two ask for a dark theme."),
                    ]
                ],
            )
        ),
    ],
)
