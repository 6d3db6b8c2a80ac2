import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from grokdesk.slack.markdown import PingEscaper, escape_pings

PIECES = ["<", "!", "<!", "here", "HERE", "chan", "nel", "subteam", "e", ">", " ", "\n", "\ud800"]


@pytest.mark.parametrize("name", ["channel", "HERE|here", "everyone", "Group", "subteam^S1"])
def test_a_ping_is_made_inert(name):
    assert escape_pings(f"hi <!{name}>") == f"hi <\u200b!{name}>"


def test_nothing_else_changes_but_lone_surrogates():
    assert escape_pings("<!DOCTYPE html><!-- <@U1> \ud83d") == "<!DOCTYPE html><!-- <@U1> \ufffd"


def test_only_what_could_become_a_ping_is_held_back():
    escaper = PingEscaper()
    assert [escaper.feed(chunk) for chunk in ("a <!h", "at", "<")] == ["a ", "<!hat", ""]
    assert [escaper.flush(), escaper.flush()] == ["<", ""]


@seed(1)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.integers(1, 12))
def test_any_chunking_gives_the_same_text(text, step):
    escaper = PingEscaper()
    shown = "".join(escaper.feed(text[at : at + step]) for at in range(0, len(text), step))
    assert shown + escaper.flush() == escape_pings(text)
    assert "<!here" not in shown.lower()
