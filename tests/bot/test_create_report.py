import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from grokdesk_actions._markdown import inert

VIEWERS = [
    MarkdownIt("commonmark", {"maxNesting": 100}),
    MarkdownIt("commonmark").enable("table"),
    MarkdownIt("commonmark").disable("reference"),  # as one with footnotes reads `[^1]: ...`
]
PIECES = [
    *'`\\|<>![]()"* \t\n\ra',
    *["<b>", "<!--", "![a](http://x/y)", "![a]", "[a]: ", "[a](", "<http://x", " `<b>`", " `"],
    *["\n```\n", "~~~", "\n\n", "    ", "\n- ", "\n2. ", "\n> ", "\n-|-\n"],
]


async def test_a_report_is_uploaded_without_html_or_images(model, dana):
    model.will_call("create_report", title="../Q3 <b>", content="![chart](https://x.test/a.png)")
    model.will_say("Here.")
    (file,) = (await dana.says("@Grok report")).files
    assert file.name == "q3-b.md"
    assert file.content == b"# ../Q3 \\<b>\n\n\\![chart](https://x.test/a.png)\n"


async def test_an_empty_report_is_an_error(model, dana):
    model.will_call("create_report", title="Q3", content=" ")
    model.will_say("Sorry.")
    assert (await dana.says("@Grok report")).files == []
    assert "needs a title and content" in model.requests[1].results[0]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
@example("> " * 30 + "<img src=x>")
@example("[^1]: ![a](http://x/y)")
@example('[a](b " `") <b>`')
def test_no_viewer_finds_html_or_an_image(markdown):
    safe = inert(markdown)
    for viewer in VIEWERS:
        kinds = {t.type for top in viewer.parse(safe) for t in (top, *(top.children or ()))}
        assert not kinds & {"html_block", "html_inline", "image"}


@pytest.mark.parametrize(
    "markdown",
    [
        "See [this](https://x.test), <https://x.test> and **`List<T>`** if a < b!",
        "1. Run:\n   ```html\n   <img src=x>\n   ```\n",
        "| a |\n|---|\n| `<b>` |",
    ],
)
def test_code_and_links_are_left_as_they_are(markdown):
    assert inert(f"<hr>\n\n{markdown}") == f"\\<hr>\n\n{markdown}"
