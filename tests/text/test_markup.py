import re

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from grokdesk.slack.markup import content, escape, link, mentioned, plain, visible

PIECES = ["<", ">", "&", "|", "&lt;", "&amp;", "<@U1>", "<!here>", " ", "\n", "é", "a"]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join)


@seed(1)
@given(TEXTS)
def test_escaped_text_mentions_nobody_and_reads_back_unchanged(text):
    assert mentioned(escape(text)) == (set(), set())
    assert plain(escape(text), {"U1": "Dana"}) == text


@seed(1)
@given(TEXTS, TEXTS)
def test_no_url_or_label_breaks_out_of_its_link(path, label):
    made = link(f"https://a.test/\ud800{path}", label)
    assert re.fullmatch(r"<https://[^<>|\s]+(\|[^<>\n]+)?>", made)


def test_only_web_urls_become_links():
    assert link("https://a.test/?a=%20&b=|", "A") == "<https://a.test/?a=%20&amp;b=%7C|A>"
    assert link("javascript:alert(1)", "<b>") == "&lt;b&gt;"


def test_mentions_are_found_with_or_without_labels():
    assert mentioned("<@U1> <@W2|x> <#C1|> <#C2>") == ({"U1", "W2"}, {"C1", "C2"})


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("<@U1> <@U2>", "@Dana (<@U1>) <@U2>"),
        ("<#C1|x> <#C2|ops> <#C3|>", "#R&amp;D (<#C1>) #ops (<#C2>) <#C3>"),
        ("<https://a.test?a&amp;b|A>", "[A](https://a.test?a&b)"),
        ("<https://a.test/|a.test> <https://b.test>", "https://a.test/ https://b.test"),
        ("<http://acme.example|acme.example> <http://main.py|main.py>", "acme.example main.py"),
        (
            "<http://readme.md/|README.md> <http://a.test/?a&amp;b|a.test/?a&amp;b>",
            "README.md a.test/?a&b",
        ),
        ("<http://xn--mnchen-3ya.de|münchen.de>", "münchen.de"),
        ("<http://a.test> <http://a.test|http://a.test>", "http://a.test http://a.test"),
        ("<http://evil.test|bank.test>", "[bank.test](http://evil.test)"),
        (
            "<tel:+15551234567|(555) 123-4567> <tel:911|call us>",
            "(555) 123-4567 [call us](tel:911)",
        ),
        ("<mailto:a@b.test|a@b.test>", "a@b.test"),
        ("<!here|here> <!subteam^S1|@ops> <!date^1^{date}|1 May>", "@here @ops 1 May"),
        ("&amp;lt; &copy;", "&lt; &copy;"),
    ],
)
def test_slack_text_is_made_readable(text, read):
    assert plain(text, {"U1": "Dana", "C1": "R&amp;D"}) == read


@pytest.mark.parametrize("hidden", "\u202e\u2066\u200b\u200d\ufe0f\u3164\ud800\U000e0041")
def test_hidden_characters_are_spelled_out(hidden):
    assert visible(f"a{hidden}b") == f"a{ascii(hidden)[1:-1]}b"


def test_control_characters_and_runs_of_joiners_are_spelled_out():
    assert visible("\r\x1bé\u200d\u200d") == "\\u000d\\u001bé\u200d\\u200d"


@pytest.mark.parametrize(
    "text",
    [
        "a\n\tb",
        "👩\u200d💻 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3",
        "می\u200cروم",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
    ],
)
def test_emoji_and_joined_scripts_are_left_alone(text):
    assert visible(text) == text


@seed(1)
@given(st.from_regex(r"[a-zA-Z0-9-]{1,70}(\.[a-z]{0,4}){1,3}(/[a-z?=&;%./]*)?", fullmatch=True))
def test_whatever_slack_links_by_itself_reads_back_as_typed(typed):
    assert plain(f"<http://{escape(typed)}|{escape(typed)}>", {}) == typed


@seed(1)
@given(st.text("aé .", min_size=1, max_size=3), st.text("aé .", min_size=1, max_size=8))
def test_a_messages_text_is_left_out_only_if_its_blocks_repeat_it_as_whole_words(text, shown):
    is_repeated = re.search(rf"(?<!\w){re.escape(text)}(?!\w)", shown)
    message = {"text": text, "blocks": [{"type": "mrkdwn", "text": shown}]}
    assert content(message) == (shown if is_repeated else f"{text}\n{shown}")


def test_a_long_text_that_its_blocks_hold_at_every_place_is_read_whole():
    text, shown = "a" * 200_000, "a" * 600_000  # in quadratic time, this would time out
    message = {"text": text, "blocks": [{"type": "mrkdwn", "text": shown}]}
    assert content(message) == f"{text}\n{shown}"
