"""Research, an approved post, a restart, and a follow-up that makes a report."""

from grokdesk.demo.story import Approve, Ask, Restart, Story
from grokdesk.testing.xai import Call, Pause, Say, Search

SOURCES = ["https://example.com/ligue-1/results", "https://example.org/football/round-up"]
SUMMARY = "**Ligue 1** (invented results): Lens 2-1 Lille, Lyon 0-0 Nice, Brest 3-2 Nantes."
TABLE = """\
| Home | Score | Away |
|---|---|---|
| Lens | 2-1 | Lille |
| Lyon | 0-0 | Nice |
| Brest | 3-2 | Nantes |"""
REPORT = {
    "title": "Ligue 1 round-up",
    "content": f"These results are invented for the demo.\n\n{TABLE}\n\nSource: {SOURCES[0]}",
    "tags": ["football"],
}

STORY = Story(
    "Research, an approved post, and a follow-up",
    channels=["team"],
    steps=[
        Ask(
            "find the latest Ligue 1 results and send a summary to #team",
            rounds=[
                [
                    Search("latest Ligue 1 results", SOURCES, during=Pause(1)),
                    Call("send_team_message", {"channel": "#team", "message": SUMMARY}),
                ],
                [Say(f"I sent the summary to #team. The results (invented):\n\n{TABLE}")],
            ],
        ),
        Approve(),
        Restart(),
        Ask(
            "now make that a report",
            rounds=[[Call("create_report", REPORT)], [Say("The report is in this thread.")]],
        ),
    ],
)
