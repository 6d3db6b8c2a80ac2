import random
import re

import pytest

from grokdesk.slack.preview import preview
from grokdesk.testing.slack import limits, render


def shown(markdown, **names):
    return render.joined("", preview(markdown, names))


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("# Plan\n\n- a\n  - b\n\n3. c", "Plan\n\n• a\n    • b\n\n3. c"),
        ("| a | b |\n|-|-|\n| 1 | 2 |", "a | b\n1 | 2"),
        ("[bank.test](https://evil.test)", "bank.test (https://evil.test)"),
        ("![](https://evil.test/i)", " (https://evil.test/i)"),
        ("pay\u202e me", "pay\\u202e me"),
        ("Hi <@U1>, `<@U1>`", "Hi @Lee, <@U1>"),
    ],
)
def test_a_message_is_shown_as_it_will_read(markdown, expected):
    assert shown(markdown, U1="Lee") == expected


@pytest.mark.parametrize(
    "markdown",
    ["Hi\n\n[x]: secret", '[a](https://a.test "secret")', "|a|\n|-|\n|1|secret|", "&#8203;", ""],
)
def test_text_that_styling_would_hide_is_not_styled(markdown):
    assert preview(markdown, {}) is None


def test_no_word_is_lost_and_all_stay_inert_inside_the_quote():
    rng, styled = random.Random(1), 0
    marks = [*"*_`[]()|>#-! \n", "\n\n", "**", "```", "](", "]: ", "<!here>", "<!--", "-->", "~~"]
    for _ in range(500):
        text = "".join(rng.choice([rng.choice(marks), f" w{n}w "]) for n in range(30))
        if blocks := preview(text, {}):
            styled += 1
            limits.check_blocks(blocks)
            kinds = {node.get("type") for node in render.nodes(blocks)}
            assert kinds <= {"rich_text", "rich_text_quote", "text", None}
            assert all(word in render.joined("", blocks) for word in re.findall(r"w\d+w", text))
    assert styled > 400
