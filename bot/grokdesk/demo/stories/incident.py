"""An alert that is looked into unasked. The action is the demo's own, and changes nothing."""

from grokdesk import Context, action
from grokdesk.demo.stories.knowledge import said_in
from grokdesk.demo.story import DANA, Alert, Approve, OldThread, Story
from grokdesk.records import Json
from grokdesk.testing.xai import Call, Part, Say, Seen

TASK = "Find the likely cause and the last time that it happened, and offer a fix"
TRIGGER = {
    "enabled": True,
    "owner": DANA,
    "task": TASK,
    # So that the button can be pressed again and again.
    "group_minutes": 0,
    "runs_per_hour": 100,
    "max_rounds_with_apps": 100,
    "actions": ["search_knowledge", "sample_roll_back"],
    "on": {"message": {"channel": "#alerts", "from": "apps", "matches": "FIRING"}},
}
SEARCH = Call("search_knowledge", {"query": "checkout connections", "channel": "#incidents"})
CAUSE = (
    "**Likely cause:** release 4.18 of checkout. The errors began two minutes after it went out, "
    "and the database has run out of connections."
)
FIRST_TIME = "**Last time:** I found no earlier case."


def describe(ctx: Context, call: Json) -> str:
    return f"Roll {call['service']} back to release {call['release']}?"


@action(card=describe)
async def sample_roll_back(ctx: Context, service: str, release: str) -> str:
    """Roll a service back to an earlier release. This is the demo's sample, and changes nothing.

    Args:
        service: Service
        release: Release
    """
    ctx.done.append(f"Rolled {service} back to release {release}")
    return "Rolled back (invented)."


def first_conversation(seen: Seen) -> list[tuple[str, str, str, str]]:
    return next(filter(None, map(said_in, seen.results[-1].split("\n\n"))), [])


def diagnose(seen: Seen) -> list[Part]:
    """Quote the end of the first conversation that was really found, and offer the fix."""
    last_time = FIRST_TIME
    if said := first_conversation(seen):
        who, day, url, words = said[-1]
        last_time = f"**Last time:** [{who} wrote on {day}]({url}):{words}"
    return [
        Say(f"{CAUSE}\n\n{last_time}"),
        Call("sample_roll_back", {"service": "checkout", "release": "4.17"}),
    ]


STORY = Story(
    "An alert is looked into before anyone asks",
    installs=[sample_roll_back],
    actions={
        "search_knowledge": {"enabled": True},
        "sample_roll_back": {"enabled": True, "approval": "admin"},
    },
    manifest={"triggers": {"demo-triage": TRIGGER}},
    history=[
        OldThread(
            "incidents",
            days_ago=75,
            lines=[
                ("Omar", "Checkout is failing, and its database has run out of connections."),
                (
                    "Lee",
                    "Release 4.9 opened a connection for each basket and never closed it. "
                    "We rolled checkout back, and it recovered within five minutes.",
                ),
            ],
        )
    ],
    steps=[
        Alert(
            "FIRING: 7% of checkouts are failing. Database connections: 100 of 100 in use. "
            "Release 4.18 replaced 4.17 two minutes ago.",
            task=TASK,
            rounds=[
                [SEARCH],
                diagnose,
                [Say("Checkout is back on release 4.17 (invented: nothing was changed).")],
            ],
        ),
        Approve(),
    ],
)
