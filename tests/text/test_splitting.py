import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from grokdesk.slack.markdown import carry_over, cut, size, slices, split, streamable

HEADER = "| a | b |\n|---|---|\n"
PIECES = ["```", "~~~~", "\n", "\n\n", "\r", "> ", "- ", "    ", "\t", "|", HEADER, "`", "[a](b)"]
RUNS = st.tuples(st.sampled_from([*PIECES, "x", "🙂", "\ud800"]), st.sampled_from([1, 1, 1, 9, 90]))
HOSTILE = st.lists(RUNS, min_size=8, max_size=40).map(lambda runs: "".join(p * n for p, n in runs))
PROSE = st.lists(st.sampled_from(["word ", "é🙂" * 30, "\n", "\n\n"]), min_size=20).map("".join)
quick = settings(deadline=None, max_examples=100)


def code(text):
    return "".join(token.content for token in MarkdownIt().parse(text) if token.type == "fence")


def test_text_that_fits_is_left_alone():
    assert cut("é" * 50, 100) == ("é" * 50, "")


@pytest.mark.parametrize(
    ("head", "tail"),
    [
        ("a" * 60 + "\n\n", "b\nc d" + "e" * 60),
        ("a\n\n" + "a" * 60 + "\n", "c d" + "e" * 60),
        ("a" * 60 + " ", "[a long label](https://a.test/" + "e" * 40 + ")"),
        ("a" * 60 + " ", "`" + "b c " * 15 + "`"),
    ],
)
def test_the_cut_falls_at_the_best_break(head, tail):
    assert cut(head + tail, 100) == (head, tail)


@pytest.mark.parametrize(
    ("opening", "indent", "marker"),
    [
        ("```py", "", "```"),
        ("~~~py", "", "~~~"),
        ("`````py", "", "`````"),
        ("> ```py", "> ", "```"),
        ("1. Run\n   ```py", "   ", "```"),
        ("- a\n  - b\n    ```py", "    ", "```"),
    ],
)
def test_code_stays_code_in_every_part(opening, indent, marker):
    body = "".join(f"{indent}  print({n})\n" for n in range(200))
    text = f"{opening}\n{body}{indent}{marker}"
    parts = split(text, 400)
    assert "".join(map(code, parts)) == code(text)
    assert all(part.endswith(marker) and f"{marker}py\n" in part for part in parts)


def test_every_part_of_a_table_has_its_header():
    rows = "".join(f"| {n} | x |\n" for n in range(200))
    parts = split(HEADER + rows, 400)
    assert all(part.startswith(HEADER) for part in parts)
    assert "".join(part.removeprefix(HEADER) for part in parts) == rows


@pytest.mark.parametrize(
    ("shown", "rest", "carried"),
    [
        ("one ", "two", "two"),
        ("```py\na\n", "b\n", "```py\nb\n"),
        ("```py\na\n", "", "```py\n"),
        ("```p", "y\na\n", "```py\na\n"),
        ("```py\na\n`", "``\nafter", "after"),
        ("```py\na\n```", "", ""),
        ("> ```\n> a", "b\n", "> ```\n> b\n"),
        (HEADER + "| 1 | 2 |", "\n| 3 | 4 |", HEADER + "| 3 | 4 |"),
        (HEADER + "| 1 | 2", "2 |", HEADER + "||2 |"),
        (HEADER + "| 1 | 2 |\n", "\nafter", "\nafter"),
    ],
)
def test_a_message_ended_by_slack_is_carried_over(shown, rest, carried):
    assert carry_over(shown + rest, len(shown)) == carried


@pytest.mark.parametrize("start", ["", "```", "`" * 900, "|a|b|\n|-|-|\n|"])
def test_a_huge_line_arrives_whole(start):
    parts = split(start + "x" * 3000 + "\n```", 400)
    assert "".join(parts).count("x") == 3000
    assert max(map(size, parts)) <= 400


@seed(1)
@quick
@given(HOSTILE, st.integers(4, 600), st.floats(0, 1))
def test_a_cut_fits_keeps_what_was_shown_and_makes_progress(text, limit, share):
    keep = streamable(text[: int(len(text) * share)], limit)
    head, tail = cut(text, limit, keep=keep)
    assert size(head) <= limit
    assert head.startswith(text[:keep])
    assert size(tail) < size(text)


@seed(1)
@quick
@given(HOSTILE, st.integers(100, 600))
def test_parts_fit_and_none_is_blank(text, limit):
    parts = split(text, limit)
    assert all(part.strip() and size(part) <= limit for part in parts)
    assert "".join(parts).count("x") >= text.count("x")


@seed(1)
@quick
@given(PROSE)
def test_prose_is_cut_without_change(text):
    assert "".join(cut(text, 100)) == text


@seed(1)
@quick
@given(PROSE)
def test_the_streamable_part_only_grows_and_leaves_room(text):
    counts = [streamable(text[:end], 900) for end in range(len(text) + 1)]
    assert counts == sorted(counts)
    assert size(text[: counts[-1]]) <= 700
    assert counts[:150] == list(range(len(text) + 1))[:150]


@seed(1)
@quick
@given(HOSTILE, st.integers(4, 300))
def test_slices_fit_and_add_up_to_the_text(text, limit):
    pieces = slices(text, limit)
    assert "".join(pieces) == text
    assert all(0 < size(piece) <= limit for piece in pieces)


def test_slices_break_at_line_ends():
    assert slices("ab\ncd\nef", 7) == ["ab\ncd\n", "ef"]


@pytest.mark.parametrize("divide", [split, slices])
def test_a_limit_too_small_for_a_character_is_refused(divide):
    with pytest.raises(ValueError, match="too small"):
        divide("🙂", 3)
