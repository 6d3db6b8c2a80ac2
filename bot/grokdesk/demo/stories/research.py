"""Web and X search, then a report."""

from grokdesk.demo.story import Ask, Story
from grokdesk.testing.xai import Call, Pause, Say, Search

PAGE = "https://example.com/e-bikes/batteries"
POST = "https://example.org/posts/1"
REPORT = {
    "title": "E-bike batteries",
    "content": f"Invented for the demo: [prices fell]({PAGE}), and [riders want range]({POST}).",
}

STORY = Story(
    "Web and X search, then a report",
    steps=[
        Ask(
            "what do the web and X say about e-bike batteries? Make it a report",
            rounds=[
                [
                    Search("e-bike battery prices", [PAGE], during=Pause(0.2)),
                    Search("e-bike battery", [POST], "x_search", during=Pause(1)),
                    Call("create_report", REPORT),
                ],
                [Say("Prices fell, and riders want range (invented). The report is attached.")],
            ],
        )
    ],
)
