import re
import textwrap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grokdesk.errors import SetupError
from grokdesk.evals import cases
from grokdesk.evals.cases import Expect, load_cases
from grokdesk.evals.checks import check_calls
from grokdesk.evals.matching import matches
from grokdesk.evals.results import MadeCall, Run

ROOT = Path(__file__).parents[2]
HEAD = "cases:\n  - name: first\n    ask: hi\n    expect: {says: hi}\n  - name: second\n"


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "a.yaml").write_bytes(text.encode(encoding))
        return load_cases([tmp_path])

    return from_text


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("ask: tell #launch now", "line 6: YAML takes ` #` for a comment"),
        ("ask: note: this", "line 6: mapping values are not allowed"),
        ("ask: @grok hi", "cannot start any token"),
        ("ask: a\nask: b", "ask is here twice"),
        ("ask: !!python/name:os.system", "could not determine a constructor"),
        ("ask: !!int x", "line 6"),
        ("ask: &a [*a]", "ask"),
        ("expect: {says: a}", "ask: it is missing"),
        ("ask: a\nexpect: {say: a}", "expect.say: there is no such key"),
        ("ask: a\nexpect: {says: []}", "give at least one of calls"),
        ("ask: a\nexpect: {says: {matches: '('}}", "not a regular expression"),
        ("ask: a\nexpect: {calls: {x: {y: {schema: {type: 3}}}}}", "not a JSON Schema"),
        ("ask: a\nexpect: {says: a}\nfiles: {a: {path: b}}", "files: cannot read"),
        ("ask: a\nexpect: {says: a}\nthread: [grok: hi]", "grok can only answer"),
    ],
)
def test_an_error_names_the_file_the_case_and_the_cause(load, rest, cause):
    with pytest.raises(SetupError, match=rf"(?s)a\.yaml, case “second”.*{re.escape(cause)}"):
        load(HEAD + textwrap.indent(rest, "    "))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_stays_as_it_was_typed(load, encoding):
    text = (
        HEAD + "    ask: café  # a comment\n    expect: {says: [no, 9:30, 007, 2030-03-01, 1.50]}"
    )

    _, case = load(text.replace("\n", "\r\n"), encoding)

    assert case.ask == ["café"]
    assert case.expect.says == ["no", "9:30", "007", "2030-03-01", "1.50"]


def test_the_documented_cases_load(load, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/deck.pdf").write_bytes(b"%PDF")
    manual = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/evals.md").read_text())[1]

    for text in (manual, textwrap.dedent(cases.__doc__.split("\n\n")[1])):
        assert "launch" in load(text)[0].channels


@pytest.mark.parametrize(
    ("pattern", "fits", "misfit"),
    [
        ("launch", "#Launch", "launch-2"),
        ({"contains": ["a b", "c"]}, "C, A\nb", "a b"),
        ({"matches": "^n"}, "No", None),
        ({"schema": {"maximum": 3}}, 3, 4),
        ({"city": "Oslo"}, {"city": "oslo", "zip": 1}, {"zip": 1}),
        ([1, 2], [1, 2.0], [1, 2, 3]),
        ("1.50", 1.5, 1.05),
    ],
)
def test_argument_patterns(pattern, fits, misfit):
    assert matches(pattern, fits)
    assert not matches(pattern, misfit)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.permutations([{}, {"n": 1}, {"n": 1}, {"n": 2}]), st.permutations([1, 1, 2, 3]))
def test_each_expected_call_needs_its_own_in_any_order(patterns, numbers):
    expect = Expect(calls=[{"go": each} for each in patterns])
    made = [MadeCall("go", {"n": n}) for n in numbers]

    assert all(each.passed for each in check_calls(expect, Run(calls=made)))
    assert sum(each.passed for each in check_calls(expect, Run(calls=made[1:]))) == 3
