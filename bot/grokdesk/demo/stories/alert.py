"""Code execution, then an alert."""

from grokdesk.demo.story import Ask, Story
from grokdesk.testing.xai import Call, Pause, Say, Search

STORY = Story(
    "Code execution, then an alert",
    actions={
        "send_alert": {"enabled": True, "approval": "none", "options": {"channel": "#alerts"}}
    },
    steps=[
        Ask(
            "42 of 1,200 checkouts failed. Work out the rate, and alert if it is over 2%",
            rounds=[
                [
                    Search("print(100 * 42 / 1200)", tool="code_execution", during=Pause(0.2)),
                    Call("send_alert", {"metric": "failure rate %", "value": 3.5, "threshold": 2}),
                ],
                [Say("The failure rate is 3.5%.")],
            ],
        )
    ],
)
