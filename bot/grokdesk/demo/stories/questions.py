"""Questions that need no action, so that a guest may ask them too."""

from grokdesk.demo.story import Ask, Story
from grokdesk.testing.xai import Part, Pause, Say, Search

PAGE = "https://example.com/e-bikes/range"
RANGE: list[Part] = [
    Search("e-bike range on one charge", [PAGE], during=Pause(0.2)),
    Say("Most go 60 to 100 km on one charge, and less in the cold (invented)."),
]
SUM: list[Part] = [
    Search("print(1850 * 0.85)", tool="code_execution", during=Pause(0.2)),
    Say("That comes to €1,572.50."),
]

PRIVATE = Story(
    "A private answer, which you can share",
    steps=[Ask("/grok how far does an e-bike go on one charge?", [RANGE])],
)
FOR_GUESTS = (
    Story("A web search", steps=[Ask("what is the range of an e-bike?", [RANGE])]),
    Story("Code execution", steps=[Ask("what is €1,850 less 15%?", [SUM])]),
)
