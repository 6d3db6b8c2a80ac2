import pytest

from grokdesk.features.triggers.patterns import check_pattern, is_found


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(a", "unclosed group"),
        (r"(a)\1", "backreferences"),
        ("((a{99}){99}){99}", "size limit"),
        ("(.{1,99}){1,50}x", "too large"),
        ("a{50}{50}", "too large"),
    ],
)
def test_a_bad_pattern_is_refused_with_its_cause(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        check_pattern(pattern)


def test_a_pattern_that_would_backtrack_for_ever_ends():
    assert not is_found(check_pattern("^(a+)+$"), "a" * 40_000 + "!\ud800")
