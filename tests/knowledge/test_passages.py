"""How a document is cut into passages."""

import random

import pytest

from grokdesk.config import Secrets
from grokdesk.features.knowledge.documents.passages import MAX_PASSAGE_CHARS, cut
from grokdesk.features.knowledge.documents.reading import MAX_TEXT_CHARS, read_file


def read(text, path="notes/leave_policy.md"):
    title, passages, problem = read_file(path, text.encode(), Secrets({}))
    assert not problem
    return title, [(each.heading, each.text) for each in passages]


def test_passages_are_cut_at_headings_and_know_those_above():
    text = "# Leave\nIntro.\n## Sick\n### Notes\nBring one.\n\nPaid\n----\n```\n# code\n```\n## TBD"
    assert read(text) == (
        "Leave",
        [
            ("", "Intro."),
            ("Sick > Notes", "Bring one."),
            ("Paid", "```\n# code\n```"),
            ("TBD", "TBD"),
        ],
    )


@pytest.mark.parametrize(
    "front",
    [
        '---\ntitle: "Leave: a guide"\nlayout: page\ntags:\n  - holiday\n---\n',
        "\ufeff---\r\n# a comment\r\ntitle: >\r\n  Leave: a guide\r\ntags: [holiday]\r\n---\r\n",
        "+++\ntitle = 'Leave: a guide'\ntags = ['holiday']\nlayout = 'page'\n+++\n",
    ],
)
def test_front_matter_gives_the_title_and_tags_and_no_more(front):
    title, passages = read(f"{front}Ask first.")
    words = str(passages)
    assert title == "Leave: a guide"
    assert ("holiday" in words, "Ask first." in words, "layout" in words) == (True, True, False)


def test_text_between_ruled_lines_is_not_front_matter():
    assert "Ask first" in str(read("---\nAsk first, always.\n\n---\nThen go."))


def test_a_file_with_no_title_takes_its_name():
    assert read("Ask first.") == ("leave policy", [("", "Ask first.")])


def test_a_web_page_may_be_a_fragment():
    page = "<title>Leave</title><h2>Sick</h2><p>Bring a <b>note</b>.</p><script>x()</script>"
    title, passages = read(page, "a.HTM")
    assert (title, passages[-1]) == ("Leave", ("Sick", "Bring a **note**."))


@pytest.mark.parametrize(
    ("head", "names", "row"),
    [
        ("Rates:\n\n", "| City | Rate |\n| --- | --- |\n", "| Oslo | 90 |\n"),
        ("## Sheet: A\n", "City,Rate\n", "Oslo,90\n"),
    ],
)
def test_each_passage_of_a_long_table_names_its_columns(head, names, row):
    _, passages = read(head + names + row * 400)
    assert len(passages) > 2
    assert all(text.count(names) == 1 for _, text in passages)
    assert sum(text.count("Oslo") for _, text in passages) == 400


def test_a_terminals_colours_are_not_words():
    assert read("\x1b[32mPassed\x1b[0m")[1] == [("", "Passed")]


def test_a_secret_is_masked_even_where_a_cut_falls():
    secret = "open sesame " * 3 + "now"
    text = f"# {secret}\n" + "x" * 980 + f" {secret} " + "y" * 980
    assert "sesame" not in str(read_file("a.md", text.encode(), Secrets({"A_TOKEN": secret})))


def test_a_text_past_the_limit_is_cut_and_reported():
    reading = read_file("a.txt", b"x" * MAX_TEXT_CHARS + b" last", Secrets({}))
    assert "only its first 2,000,000 characters" in reading.problem
    assert sum(len(each.text) for each in reading.passages) == MAX_TEXT_CHARS


@pytest.mark.parametrize("seed", range(5))
def test_cutting_loses_only_white_space_and_keeps_to_the_size(seed):
    rng = random.Random(seed)
    for _ in range(40):
        gaps = rng.sample(["", " ", ". ", "\n", "\n\n", "。"], k=rng.randint(1, 3))
        words = ("字a"[rng.randrange(2)] * rng.randint(1, 80) for _ in range(rng.randint(0, 200)))
        text = "".join(word + rng.choice(gaps) for word in words)
        pieces = list(cut(text))
        assert "".join("".join(pieces).split()) == "".join(text.split())
        assert all(0 < len(piece) <= MAX_PASSAGE_CHARS for piece in pieces)
