"""Whatever the model writes, a report links only to what a step returned."""

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from grokdesk.features.research.claims import web_claims
from grokdesk.features.research.records import Knowledge, Run, WebStep
from grokdesk.features.research.report import result_of
from grokdesk.records import Item

REAL, FAKE = "https://real.example/a_(b)", "https://fake.example/x"
PIECES = [REAL, FAKE, f"[s]({REAL})", f"![s]({FAKE})", "[1]", "word", "```", *" \n`[]()<>-#!"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_only_returned_pages_are_linked(text):
    claims = web_claims(Item("assistant", text, sources=(REAL,)))
    assert {source.url for claim in claims for source in claim.sources} <= {REAL}
    result = result_of(Run(text, (text,), (), False, 1, (WebStep(claims),)), Knowledge(), "Ended.")
    for markdown in (result.title, result.answer, result.report):
        inline = [each for block in MarkdownIt().parse(markdown) for each in block.children or ()]
        targets = {each.attrs.get("href") or each.attrs.get("src") for each in inline}
        assert targets <= {REAL, None}


def test_a_line_keeps_its_words_and_loses_its_citations():
    text = f"## Findings\n1. **A** beat [B]({REAL}) in 2026 ([x]({REAL}), [[2]]({REAL}#top))."
    (claim,) = web_claims(Item("assistant", text, sources=(REAL,)))
    assert claim.text == "**A** beat B in 2026"
    assert [each.url for each in claim.sources] == [REAL]
