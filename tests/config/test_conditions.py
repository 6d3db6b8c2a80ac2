"""Rule matching, against plain Python on random rules."""

import random

import pytest

from grokdesk.config.conditions import check_syntax, matches, misfits
from grokdesk.records import Channel

CHANNELS = [Channel(f"C0000000{n}", f"room{n}") for n in range(3)]


def bound(rng):
    limit = rng.randint(-3, 3)
    return rng.choice(
        [
            ({"minimum": limit}, lambda value: value >= limit),
            ({"exclusiveMaximum": limit}, lambda value: value < limit),
            ({"const": limit}, lambda value: value == limit),
        ]
    )


def named(rng):
    channel = rng.choice(CHANNELS)
    spelling = rng.choice([channel.id, channel.name, f"#{channel.name.upper()}"])
    schema = rng.choice([{"const": spelling}, {"enum": [spelling]}])
    return schema, lambda value: value == channel


def rule(rng, leaf, depth=3):
    """A schema, and a function that says what it means."""
    if depth == 0 or rng.random() < 0.25:
        return leaf(rng)
    (a, is_a), (b, is_b) = rule(rng, leaf, depth - 1), rule(rng, leaf, depth - 1)
    return rng.choice(
        [
            ({"not": a}, lambda value: not is_a(value)),
            ({"anyOf": [a, b]}, lambda value: is_a(value) or is_b(value)),
            ({"allOf": [a, b]}, lambda value: is_a(value) and is_b(value)),
            ({"oneOf": [a, b]}, lambda value: is_a(value) != is_b(value)),
        ]
    )


@pytest.mark.parametrize(
    ("leaf", "declared", "values", "written"),
    [
        (bound, {"type": "integer"}, range(-4, 5), int),
        (bound, {"anyOf": [{"type": "number"}, {"type": "string"}]}, [-2, -0.5, 0, 1.5, 3], str),
        (named, {"type": "string"}, CHANNELS, lambda channel: channel),
    ],
    ids=["integer", "decimal", "channel"],
)
def test_a_rule_means_what_it_says_and_nothing_matches_by_being_absent(
    leaf, declared, values, written
):
    rng, parameters = random.Random(7), {"properties": {"x": declared}}
    for _ in range(60):
        schema, holds = rule(rng, leaf)
        when = {"x": schema}
        check_syntax(when)
        assert not list(misfits(when, parameters))
        assert not matches(when, {}, parameters) and not matches(when, {"x": None}, parameters)
        for value in values:
            assert matches(when, {"x": written(value)}, parameters) == holds(value), (when, value)
            inner = {"properties": {"x": declared | {"default": written(value)}}}
            nested = {"line": {"properties": when}}, {"line": {}}, {"properties": {"line": inner}}
            assert matches(*nested) == holds(value), (when, value)
