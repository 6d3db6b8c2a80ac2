import asyncio
import json
import re
import subprocess
import sys
import threading
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, NaiveDatetime

from grokdesk import ActionError, Context, Destination, action
from grokdesk.errors import SetupError
from grokdesk.grok.schemas import portable
from grokdesk.records import Channel


class Priority(Enum):
    LOW = "low"
    HIGH = "high"


class Line(BaseModel):
    title: str
    price: Decimal = Decimal("1.10")


class Tree(BaseModel):
    children: list["Tree"]


@action
async def order(
    ctx: Context,
    title: Annotated[str, Field(max_length=20)],
    lines: list[Line] = [],  # noqa: B006
    priority: Priority = Priority.LOW,
    due: date | None = None,
    schema: Literal["a", "b"] = "a",
    weight: float = 1,
    tags: frozenset[str] = frozenset(),
):
    """Place an order.

    Args:
        title: What it is
            for.
    """
    return {
        "ctx": ctx,
        "year": due.year,
        "due": due,
        "total": lines[0].price * 2,
        "p": priority.name,
    }


def test_the_schema_comes_from_the_signature_and_docstring():
    schema = portable(order.function.parameters)
    properties = schema["properties"]
    assert (order.function.name, order.function.description) == ("order", "Place an order.")
    assert schema["required"] == ["title"]
    assert "ctx" not in properties
    assert properties["title"] == {
        "type": "string",
        "description": "What it is for. Maximum length: 20.",
    }
    assert properties["priority"] == {"type": "string", "enum": ["low", "high"], "default": "low"}
    assert properties["lines"]["items"]["properties"]["title"] == {"type": "string"}
    assert properties["due"]["anyOf"] == [{"type": "string", "format": "date"}, {"type": "null"}]
    assert '"pattern"' not in json.dumps(schema)


def test_checking_fills_in_the_defaults():
    assert order.validate('{"title": "t", "lines": [{"title": "pen"}]}') == {
        "title": "t",
        "lines": [{"title": "pen", "price": "1.10"}],
        "priority": "low",
        "due": None,
        "schema": "a",
        "weight": 1.0,
        "tags": [],
    }


@pytest.mark.parametrize("blank", ["", None])
def test_a_blank_for_an_argument_that_is_empty_by_default_means_left_out(blank):
    blanks = dict.fromkeys(["lines", "due", "tags"], blank)
    assert order.validate(json.dumps({"title": "t", **blanks})) == order.validate('{"title": "t"}')


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ("", r"title: Field required. Parameters: title \(required\), lines, "),
        ('{"title": null, "due": ""}', "title: .*string"),
        ('{"title": "t", "lines": [""]}', "lines.0"),
        ('{"title": "t", "priority": ""}', "priority: .*'low' or 'high'"),
        ('{"title": ', "not valid JSON"),
        ("[]", "should be an object"),
        ('{"title": 5}', "title: .*string"),
        ('{"title": "\\ud800"}', "Invalid JSON"),
        (json.dumps({"title": "x" * 21}), "at most 20"),
        ('{"title": "t", "ctx": 1}', "ctx: Extra.* Remove ctx. Make the corrected call now"),
        ('{"title": "t", "due": "soon"}', "Remove due, unless the request needs it."),
        ('{"title": "t", "tags": "new"}', r'Write "tags": \["new"\].'),
        ('{"title": "t", "lines": [{"title": "t", "cost": 1}]}', "lines.0.cost: Extra"),
        ('{"title": "t", "weight": true}', "weight"),
        ('{"title": "t", "weight": NaN}', "finite"),
        ('{"title": "t", "weight": 1e999}', "finite"),
        pytest.param('{"title": "t", "weight": 1' + "0" * 400 + "}", "finite", id="huge"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
    ],
)
def test_bad_arguments_are_explained_to_the_model(arguments, fault):
    with pytest.raises(ActionError, match=fault):
        order.validate(arguments)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    title=st.text(max_size=20),
    weight=st.floats(allow_nan=False, allow_infinity=False),
    tags=st.lists(st.text(), unique=True),
    price=st.decimals(allow_nan=False, allow_infinity=False),
)
def test_what_a_card_shows_checks_to_itself(title, weight, tags, price):
    lines = [{"title": title, "price": str(price)}]
    shown = order.validate(
        json.dumps({"title": title, "weight": weight, "tags": tags, "lines": lines})
    )
    assert order.validate(json.dumps(shown)) == shown
    assert shown["tags"] == sorted(tags, key=json.dumps)


async def test_the_function_gets_typed_values_and_no_digit_is_lost():
    lines = [{"title": "pen", "price": "1234567890123456789.10"}]
    arguments = order.validate(json.dumps({"title": "t", "lines": lines, "due": "2026-01-31"}))
    assert json.loads(await order.run("the context", arguments, {})) == {
        "ctx": "the context",
        "year": 2026,
        "due": "2026-01-31",
        "total": "2469135780246913578.20",
        "p": "LOW",
    }


async def test_a_destination_is_a_string_to_the_model_and_a_channel_to_the_function():
    @action
    def post(to: Destination, copy: Destination | None = None):
        """Post."""
        return f"{to.id} {copy}"

    assert post.destinations == ("to", "copy")
    assert post.function.parameters["properties"]["to"]["type"] == "string"
    assert await post.run(None, post.validate('{"to": "#a"}'), {"to": Channel("C1")}) == "C1 None"
    assert post(Channel("C2")) == "C2 None"


async def test_hung_functions_do_not_hold_up_others():
    release = threading.Event()

    @action(read_only=True)
    def work(hang: bool):
        """Work."""
        if hang:
            release.wait()
        return threading.current_thread().daemon

    hung = [asyncio.create_task(work.run(None, {"hang": True}, {})) for _ in range(40)]
    await asyncio.sleep(0)
    assert await work.run(None, {"hang": False}, {}) == "true"
    release.set()
    await asyncio.gather(*hung)


@pytest.mark.parametrize("error", [SystemExit, StopIteration, RuntimeError])
async def test_whatever_a_function_raises_is_an_ordinary_failure(error):
    @action
    def fail():
        """Fail."""
        raise error

    with pytest.raises(RuntimeError):
        await fail.run(None, {}, {})


def test_what_is_read_is_private_unless_it_says_otherwise():
    def look():
        """Look."""

    assert action(read_only=True)(look).private
    assert not action(read_only=True, private=False)(look).private
    assert not action(look).private


def test_a_bad_definition_gets_one_error_with_all_its_faults():
    def web_search(a, b: Tree, c: list[Destination], d: threading.Event, e: int = "x", *f: str):
        pass

    with pytest.raises(SetupError, match=r"^web_search") as refusal:
        action(web_search)
    faults = ["docstring", "reserved", "a: it needs a type", "b: Tree contains itself"]
    faults += ["c: a Destination", "parameter d", "e: its default", "parameter f"]
    assert [fault for fault in faults if fault not in str(refusal.value)] == []


def test_importing_the_package_leaves_pydantic_for_later():
    script = "import sys, grokdesk; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_local_time_is_not_given_a_format_that_demands_an_offset():
    @action
    def book(day: NaiveDatetime, at: time) -> str:
        """Book a table."""
        return f"{day} {at}"

    given = {"day": "2027-01-04T09:00:00", "at": "19:30:00"}
    assert book.validate(json.dumps(given)) == given
    for name, schema in book.function.parameters["properties"].items():
        assert "format" not in schema
        assert re.fullmatch(schema["pattern"], given[name])
