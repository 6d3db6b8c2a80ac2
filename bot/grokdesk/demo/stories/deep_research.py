"""Deep research: a card, progress, and then an answer with its report."""

import re

from grokdesk.demo.story import Approve, Ask, Story
from grokdesk.testing.xai import Call, Part, Pause, Say, Search, Seen

# Each question, with its invented finding and source.
FINDINGS = {
    "How fast is the market for cargo bikes growing?": (
        "Sales of cargo bikes grew 22% last year (invented).",
        "https://example.com/cargo-bikes/market",
    ),
    "Why are cargo bikes returned?": (
        "One in ten comes back, mostly because it is too big to store (invented).",
        "https://example.org/cargo-bikes/returns",
    ),
}
PLAN = {
    "question": "Should we sell cargo bikes?",
    "web_questions": list(FINDINGS),
    "knowledge_questions": ["What is our refund policy?"],
}
GROWTH, RETURNS = (
    {"text": claim, "sources": [number]} for number, (claim, _) in enumerate(FINDINGS.values(), 1)
)
POLICY = "We refund any bike that is returned within 30 days."
ANSWER = [
    {"text": "Yes: demand is growing fast (invented).", "sources": [1]},
    {"text": "Offer a trial first, since many are too big to store.", "sources": [2]},
]

_HANDBOOK = re.compile(r"^\[(\d+)\] .*/refunds\.md", re.M)


def write_report(seen: Seen) -> Call:
    """Cite the handbook too, if the research really found it."""
    returns = [RETURNS]
    if found := _HANDBOOK.search(seen.text):
        returns.append({"text": POLICY, "sources": [int(found[1])]})
    sections = [
        {"heading": "Demand", "claims": [GROWTH]},
        {"heading": "Returns", "claims": returns},
    ]
    return Call("write_report", {"answer": ANSWER, "sections": sections})


def research(seen: Seen) -> list[Part]:
    """Answer a step of the research, if this request is one."""
    if "write_report" in seen.functions:
        return [write_report(seen)]
    if (question := seen.history[-1].text) in FINDINGS:
        claim, url = FINDINGS[question]
        return [
            Search(question, [url], during=Pause(0.2)),
            Say(f"- {claim} [source]({url})", sources=[url]),
        ]
    return []


STORY = Story(
    "Deep research, with a plan and a price to approve first",
    actions={"deep_research": {"enabled": True}, "search_knowledge": {"enabled": True}},
    background=research,
    steps=[
        Ask(
            "should we sell cargo bikes? Research this properly",
            rounds=[[Call("deep_research", PLAN)], [Say("I have begun, and will answer here.")]],
        ),
        Approve(),
    ],
)
