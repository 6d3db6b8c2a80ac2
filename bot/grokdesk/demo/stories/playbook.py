"""A shipped playbook, run on the incident in the demo's past."""

from pathlib import Path

from grokdesk.demo.stories.incident import SEARCH, first_conversation
from grokdesk.demo.stories.knowledge import NOTHING_FOUND
from grokdesk.demo.story import Ask, Story
from grokdesk.setup.folder import shipped_playbooks
from grokdesk.testing.xai import Call, Part, Say, Seen

NAME = "incident-review"
FOLLOW_UP = "**Follow-up:** alert when 80% of the database's connections are in use. No owner yet."
OPEN_QUESTION = "**Open question:** how many orders were lost?"


def write_playbooks(folder: Path) -> None:
    for name, text in shipped_playbooks().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def review(seen: Seen) -> list[Part]:
    """Make a timeline of the conversation that was really found."""
    if not (said := first_conversation(seen)):
        return [Say(NOTHING_FOUND)]
    timeline = "\n".join(f"- [{who}, {day}]({url}):{words}" for who, day, url, words in said)
    timeline = timeline.replace("\n>", "")
    heading = "**Incident review: the checkout outage**"
    return [Say("\n\n".join([heading, timeline, FOLLOW_UP, OPEN_QUESTION]))]


STORY = Story(
    "A playbook: the team's way of reviewing an incident",
    prepare=write_playbooks,
    manifest={"playbooks": {NAME: {"enabled": True}}},
    steps=[
        Ask(
            f"/grok run {NAME} the checkout outage",
            rounds=[[Call("open_playbook", {"name": NAME, "file": "template.md"}), SEARCH], review],
        )
    ],
)
