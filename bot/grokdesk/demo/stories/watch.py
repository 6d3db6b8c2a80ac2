"""A trigger that is asked for in words, and its runs."""

from grokdesk.demo.story import Approve, Ask, Story
from grokdesk.testing.xai import Call, Part, Say, Seen

TASK = "Suggest a first thing to try"
TRIGGER = {"task": TASK, "channel": "#it-help", "containing": ["printer"]}
IS_ON = "It is on. To try it, untick **Mention @Grok** and write about a printer in #it-help."
ADVICE = "First switch the printer off for a minute, and then on again (invented)."


def run(seen: Seen) -> list[Part]:
    return [Say(ADVICE)] if "nothing_to_report" in seen.functions and TASK in seen.text else []


STORY = Story(
    "A trigger of your own, which you can edit first",
    background=run,
    steps=[
        Ask(
            "when someone writes about a printer in #it-help, suggest what to try",
            rounds=[[Call("create_trigger", TRIGGER)], [Say(IS_ON)]],
        ),
        Approve(),
    ],
)
