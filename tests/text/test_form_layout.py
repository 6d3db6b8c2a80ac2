"""A schema's inputs, between the layout and the Slack stand-in's modal."""

import json
import random
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, NaiveDatetime

from grokdesk import action
from grokdesk.agent.forms import Form, FormError
from grokdesk.slack.form_layout import FormLayout
from grokdesk.testing.slack import Modal, inputs, limits

SECRET = "xai-0123456789"


class Filled:
    def __init__(self, schema, values, **more):
        form = Form("Edit", "Save", schema, values, time_zone="Europe/Paris", **more)
        self.layout = FormLayout(form, lambda text: text.replace(SECRET, "[hidden]"))
        self.modal = Modal({"title": {"text": "Edit"}, "blocks": self.layout.blocks})
        limits.check_blocks(self.layout.blocks, limits.VIEW_BLOCKS)
        for block in self.modal.inputs.values():
            inputs.check_input(block)
        assert len(json.dumps(self.layout.blocks)) < 249_000

    def submit(self, typed=None):
        state, errors = self.modal.filled(typed or {})
        assert not errors
        for held in (each["value"] for each in state.values()):
            if isinstance(held.get("value"), str):  # as a browser may
                held["value"] = held["value"].replace("\r\n", "\n").strip()
        return self.layout.read(state)


def form_of(hint, value):
    def sample(it):
        """Do it."""

    sample.__annotations__ = {"it": hint}
    return Filled(action(sample).function.parameters, {"it": value})


class Address(BaseModel):
    city: str
    floor: int | None = None


Colour = Literal["dark_red", "green", "blue"]
NOON = datetime(2027, 7, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("hint", "was", "kind", "typed", "now"),
    [
        (str, "a", "plain_text_input", "<b> & *c*", "<b> & *c*"),
        (str | None, "a", "plain_text_input", "", None),
        (str | None, None, "plain_text_input", "a", "a"),
        (int, 0, "number_input", -4, -4),
        (int | None, 3, "number_input", 0, 0),
        (int, 2**60, "plain_text_input", 2**60 + 1, 2**60 + 1),
        (float, 1e-7, "number_input", "2.5", 2.5),
        (Decimal, "12.50", "number_input", "0.10", "0.10"),
        (bool, True, "radio_buttons", False, False),
        (bool | None, False, "static_select", None, None),
        (Colour, "green", "static_select", "dark red", "dark_red"),
        (Literal[1, 2], 1, "static_select", 2, 2),
        (Literal[tuple(map(str, range(101)))], "1", "plain_text_input", "100", "100"),
        (list[Colour], ["blue"], "multi_static_select", ["green", "blue"], ["blue", "green"]),
        (list[Colour], ["blue"], "multi_static_select", [], []),
        (date, "2027-01-02", "datepicker", date(2028, 2, 29), "2028-02-29"),
        (time, "09:00:00", "timepicker", time(17, 30), "17:30"),
        (time, "09:00:15", "plain_text_input", "09:00:16", "09:00:16"),
        (
            datetime,
            "2027-01-02T09:00:00-05:00",
            "datetimepicker",
            NOON,
            "2027-07-01T07:00:00-05:00",
        ),
        (NaiveDatetime, "2027-01-02T09:00:00", "datetimepicker", NOON, "2027-07-01T14:00:00"),
        (datetime, "1969-07-20T20:17:00Z", "plain_text_input", "1970-01-01", "1970-01-01"),
        (list[str], ["a", "b"], "plain_text_input", "a\n\n c ", ["a", "c"]),
        (list[int], [], "plain_text_input", [1, 2], [1, 2]),
    ],
)
def test_each_type_has_a_fitting_input(hint, was, kind, typed, now):
    form = form_of(hint, was)
    assert form.modal.inputs["it"]["element"]["type"] == kind
    assert json.dumps(form.submit()) == json.dumps({"it": was})
    assert json.dumps(form.submit({"it": typed})) == json.dumps({"it": now})


def test_nested_objects_have_an_input_for_each_value():
    form = form_of(list[Address], [{"city": "Oslo", "floor": 2}, {"city": "Rome", "floor": None}])
    assert form.modal.labels == ["It 1: City", "It 1: Floor", "It 2: City", "It 2: Floor"]
    assert form.submit({"it.0.floor": None, "it.1.city": "Bern"}) == {
        "it": [{"city": "Oslo", "floor": None}, {"city": "Bern", "floor": None}]
    }


def test_an_optional_object_can_be_filled_in_and_emptied():
    assert form_of(Address | None, None).submit({"it.city": "Oslo"}) == {"it": {"city": "Oslo"}}
    form = form_of(Address | None, {"city": "Oslo", "floor": 2})
    assert form.submit({"it.city": "", "it.floor": ""}) == {"it": None}


@pytest.mark.parametrize(
    ("hint", "was", "typed", "error"),
    [
        (Annotated[float, Field(gt=0)], 1.0, "0", "Enter more than 0."),
        (Annotated[Decimal, Field(lt=5)], "1", "5", "Enter less than 5."),
        (Annotated[str, Field(max_length=3)], "a", "abcd", "Write at most 3 characters."),
        (str, "a", "  ", "Fill this in."),
        (Annotated[list[str], Field(max_length=1)], [], "a\nb", "Give at most 1."),
        (list[int], [1], "1\n1.5", "Line 2: Enter a whole number."),
        (list[float], [], "1e999", "Line 1: Enter a number, such as 12."),
    ],
)
def test_bad_input_is_named_in_words(hint, was, typed, error):
    with pytest.raises(FormError) as raised:
        form_of(hint, was).submit({"it": typed})
    assert raised.value.errors == {"it": error}


@pytest.mark.parametrize(
    ("value", "why"),
    [
        ("x" * 3001, "too long"),
        ("😀" * 1501, "too long"),
        ("a\x00b", "characters that a form would lose"),
        (["two\nlines"], "a line each"),
        ({"a": {"b": {"c": {"d": 1}}}}, "too many levels"),
        (f"key={SECRET}", "holds a secret"),
        ([SECRET], "holds a secret"),
        ({SECRET: "a"}, "holds a secret"),
    ],
    ids=range(8),
)
def test_what_a_form_cannot_hold_is_kept_and_said_to_be(value, why):
    form = Filled({}, {"kept": value, "other": "a"})
    assert list(form.modal.inputs) == ["other"]
    assert why in form.modal.text
    assert SECRET not in json.dumps(form.layout.blocks)
    assert form.submit({"other": SECRET}) == {"kept": value, "other": "[hidden]"}


@pytest.mark.parametrize("value", ["a", "é" * 3000], ids=["many", "large"])
def test_a_huge_call_stays_within_slacks_limits(value):
    values = {f"{'é' * 200}{n}": value for n in range(300)}
    form = Filled({}, values, intro="Hello.")
    assert "202 more do not fit" in form.modal.text
    assert form.submit() == values


TEXTS = ["", " ", "a", " padded ", "a\r\nb\n", "<@U1> &amp;", "😀", "\u202e", "x" * 3001, "\x07"]
NAMES = ["a", "b", "a.b", "", "user", "message", "0", "#1", "n" * 300, "é"]
SAMPLES = [
    ({"type": "string"}, TEXTS),
    ({"type": "integer", "minimum": 1, "maximum": 9.5}, [0, 5, 10**30, -(2**53)]),
    ({"type": "number", "maximum": 1}, [0.0, -0.0, 1, 0.1 + 0.2, 1e300, 5e-324]),
    ({"type": "boolean"}, [True, False]),
    ({"enum": ["a_b", "a b", "", 1, "1", "z" * 80]}, ["a_b", "", 1, "1", "z" * 80]),
    ({"enum": ["a", "b"]}, ["a", "b", "gone"]),
    ({"type": "array", "items": {"enum": ["a", "b"]}}, [[], ["b", "a", "b"], ["gone"]]),
    ({"type": "string", "format": "date"}, ["2027-01-02", "20270102", "0001-01-01", "soon", ""]),
    (
        {"type": "string", "format": "date-time"},
        ["2027-03-28T02:30", "2027-10-31T02:30", "2027-01-02T09:00:01.5Z", "0001-01-01T00:00"],
    ),
    ({"type": "string", "pattern": r"^\d\d:\d\d(:\d\d)?$"}, ["09:00", "09:00:30", "99:99"]),
    ({}, [*TEXTS, 1, 1.5, True, None, [], {}, [None], [1, "a"], [[1]]]),
]


def random_value(rng, depth):
    if depth and rng.random() < 0.3:
        schema, value = random_object(rng, depth - 1)
    elif depth and rng.random() < 0.2:
        item, one = random_value(rng, depth - 1)
        schema, value = {"type": "array", "items": item}, [one] * rng.randrange(3)
    else:
        schema, values = rng.choice(SAMPLES)
        value = rng.choice(values)
    if rng.random() < 0.3:
        return {"anyOf": [schema, {"type": "null"}]}, rng.choice([value, None])
    return schema, value


def random_object(rng, depth):
    members = {name: random_value(rng, depth) for name in rng.sample(NAMES, rng.randrange(1, 6))}
    values = {name: value for name, (_, value) in members.items() if rng.random() < 0.9}
    properties = {name: schema for name, (schema, _) in members.items()}
    required = [name for name in values if rng.random() < 0.5]
    return {"type": "object", "properties": properties, "required": required}, values


def test_what_was_not_touched_comes_back_exactly():
    for seed in range(400):
        schema, values = random_object(random.Random(seed), 4)
        schema["properties"] = {"note": {"type": "string"}} | schema["properties"]
        values["note"] = "old"
        before = json.dumps(values)
        form = Filled(schema, values)
        assert json.dumps(form.submit()) == before, seed
        assert json.dumps(form.submit({"note": "new"})) == before.replace('"old"', '"new"'), seed
