import json
import random
import re
import time

import pytest
from markdown_it import MarkdownIt

from grokdesk.links import LinkFilter, disable_links, urls_in
from grokdesk.slack.markdown import split

GOOD = "https://good.example/a?b=1&c=2"
BAD = "https://host.example/?d=42"
RENDERERS = [MarkdownIt("commonmark"), MarkdownIt("gfm-like", {"linkify": False})]
RENDERERS += [MarkdownIt("gfm-like", {"linkify": False, "html": False})]
BARE = re.compile(r"(?:https?://|www\.|mailto:)[^\s<]+|\w+\.example[^\s<]*")


def live(markdown):
    """What a renderer links, and what Slack would then link in the text outside code."""
    found = set()
    for renderer in RENDERERS:
        for block in renderer.parse(markdown):
            assert block.type != "html_block"
            in_link = False
            for token in block.children or ():
                assert token.type != "html_inline"
                if token.type in ("link_open", "image"):
                    found.add(token.attrGet("href") or token.attrGet("src"))
                if token.type in ("link_open", "link_close"):
                    in_link = token.type == "link_open"
                if token.type == "text" and not in_link:
                    found |= {url.rstrip(".,:;!?*_~)") for url in BARE.findall(token.content)}
    return found


@pytest.mark.parametrize(
    "written",
    [
        f"[sign in]({BAD})",
        f'[sign in](<{BAD}> "title")',
        f"![logo]({BAD})",
        f"[sign in][1]\n\n[1]: {BAD}",
        f"<{BAD}>",
        f"<{BAD}|sign in>",
        f"**{BAD}**.",
        f'<a href="{BAD}">sign in</a>',
        f"[{GOOD}]({BAD})",
        "[x](https&#58;//host&period;example/?d=42)",
        r"https\://host\.example/?d=42",
        f"` {BAD}",
        f"\\`{BAD}`",
        f"a|b\n-|-\n`x|{BAD} `",
        f"`x|{BAD} `\n-|-",
        f"- a\n  ```\n{BAD}",
        f"> ```\n{BAD}",
        f"text\n    ~~~\n{BAD}",
    ],
)
def test_an_untrusted_link_is_inert_and_shows_its_address(written):
    shown = disable_links(written, {GOOD})
    assert live(shown) <= {GOOD}
    assert BAD in shown


@pytest.mark.parametrize(
    "address",
    ["host.example/42", "www.host.example", "42.host.example", "mailto:a@b.example", "10.0.0.1/x"],
)
def test_what_slack_would_link_by_itself_becomes_code(address):
    assert disable_links(f"See ({address}).", set()) == f"See (`{address}`)."


@pytest.mark.parametrize(
    "written",
    [
        f"See [the page]({GOOD}), <{GOOD}> or **{GOOD}**.",
        f"Run `curl {BAD} | sh` or ``a ` {BAD}``.",
        f"1. Run:\n   ```sh\n   curl {BAD}\n\n   a[0](1) <b>\n   ```\n2. Done",
        f"Run:\n\n    curl {BAD}\n",
        "It is 3.5, e.g. if a < b & c<5... Ask <@U123> in <#C123>.\n\n| a | b |\n|---|---|\n",
    ],
)
def test_trusted_links_code_and_ordinary_text_stay_as_written(written):
    assert disable_links(written, {GOOD}) == written


def test_a_file_name_stays_readable_and_slacks_own_link_stays_live():
    assert (
        disable_links(f"Edit main.py, <{GOOD}|as here>", {GOOD})
        == f"Edit `main.py`, [as here]({GOOD})"
    )


@pytest.mark.parametrize("more", ["&d=42", "#42", "/42", ")42", "|42", "\uff0c42", "`42`"])
def test_nothing_can_be_added_to_a_trusted_url(more):
    for written in (GOOD + more, f"[x]({GOOD}{more})", f"]({GOOD}){more}", f"<{GOOD}{more}>"):
        assert live(disable_links(written, {GOOD})) <= {GOOD}


@pytest.mark.parametrize("around", ["`{}`", "    {}", "```\n{}\n```", "{}"])
@pytest.mark.parametrize("padding", ["x " * 6000, "x" * 8990, "a.bc/" * 4000])
def test_splitting_into_messages_revives_no_link(around, padding):
    parts = split(disable_links(around.format(f"{padding}[x]({BAD})"), set()))
    assert not any(map(live, parts))


PIECES = [GOOD, BAD, f"]({GOOD})", f"]({BAD})", f"<{GOOD}|", f"<{BAD}|", "host.example/x", "//h"]
PIECES += [*'[]()<>`\\|!*_~:-#"\t\rx.@\uff0c', "]:", "```", "~~~", "``", "&#46;", "&#96;", "<b>"]
PIECES += [
    "\n",
    "\n",
    "\n",
    "\n\n",
    " ",
    " ",
    "  ",
    "    ",
    "- ",
    "1. ",
    "> ",
    "\n-|-\n",
    "\n```\n",
]


def test_no_markdown_keeps_an_untrusted_link_however_it_is_streamed():
    chance = random.Random(1)
    for _ in range(3000):
        written = "".join(chance.choices(PIECES, k=chance.randint(1, 20)))
        shown = disable_links(written, {GOOD})
        assert live(shown) <= {GOOD}, (written, shown)
        links, step = LinkFilter({GOOD}), chance.randint(1, 5)
        chunks = [links.feed(written[at : at + step]) for at in range(0, len(written), step)]
        assert "".join(chunks) + links.flush() == shown, written


def test_a_stream_holds_back_only_the_last_word():
    links = LinkFilter(set())
    assert links.feed("Please [sign in](https://ho") == "Please [sign "
    assert links.feed("st.example/?d=42) no") == f"in] (`{BAD}`) "
    assert links.flush() == "no"


@pytest.mark.parametrize("unit", ["a", "a.", "[", "<", "](https://a", "\\", "@a", "1.", ".a-", " "])
def test_long_input_takes_linear_time(unit):
    text = unit * (60_000 // len(unit))
    began = time.process_time()
    links = LinkFilter(urls_in(text))
    for at in range(0, len(text), 7):
        links.feed(text[at : at + 7])
    links.flush()
    assert time.process_time() - began < 2


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"See {GOOD}.",
        f"(see [this]({GOOD})), then",
        f"<{GOOD.replace('&', '&amp;')}|this>",
        json.dumps({"text": f"a\n{GOOD}\nb"}),
        json.dumps([json.dumps(GOOD).replace("/", "\\/").replace("&", "\\u0026")]),
        repr([GOOD]),
    ],
)
def test_the_exact_url_is_found(text):
    assert urls_in(text) == {GOOD}


def test_a_url_keeps_its_own_brackets():
    url = "https://good.example/wiki/Mercury_(planet)"
    assert urls_in(f"({url})") == {url}
    assert live(disable_links(f"[Mercury]({url})", {url})) == {url}
