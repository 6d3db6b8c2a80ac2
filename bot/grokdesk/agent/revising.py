"""Lets the model name the open card that a call replaces."""

from collections.abc import Sequence
from dataclasses import replace

from grokdesk.agent.store.transcript import REPLACES, short_id
from grokdesk.records import Call, Function, Request

HOW = (
    "Only if this call is a revision of one whose card is still open: that card's id. "
    "The card is then withdrawn. Leave it out for a separate request."
)


def with_card_names(
    functions: Sequence[Function], open_cards: Sequence[Call], request: Request
) -> tuple[Function, ...]:
    """Add a parameter to each action for which the asker has a card open from another turn."""
    theirs = [c for c in open_cards if c.user == request.user and c.turn != request.turn]
    return tuple(
        _offering(function, [call for call in theirs if call.name == function.name])
        for function in functions
    )


def _offering(function: Function, cards: Sequence[Call]) -> Function:
    if not cards:
        return function
    edits = [f"Card {short_id(c)} has been edited to {c.arguments}" for c in cards if c.revision]
    parameter = {
        "type": "string",
        "enum": [short_id(call) for call in cards],
        "description": "\n".join([HOW, *edits]),
    }
    properties = function.parameters.get("properties", {}) | {REPLACES: parameter}
    return replace(function, parameters=function.parameters | {"properties": properties})
