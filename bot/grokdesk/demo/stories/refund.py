"""A refund whose amount decides who approves it. The action is the demo's own, and pays nothing."""

from typing import Annotated, Literal

from pydantic import Field

from grokdesk import ActionError, Context, action
from grokdesk.demo.story import Approve, Ask, Story
from grokdesk.records import Json
from grokdesk.testing.xai import Call, Say

PAID = {"A-1042": 2400}
RULES = [{"when": {"euros": {"minimum": 500}}, "approval": {"by": ["@finance"]}}]


def within_the_price(ctx: Context, call: Json) -> None:
    if call["order"] not in PAID:
        raise ActionError(f"There is no order {call['order']}. The demo has only A-1042.")
    if call["euros"] > PAID[call["order"]]:
        raise ActionError(f"The customer paid only €{PAID[call['order']]:,} for that order.")


def describe(ctx: Context, call: Json) -> str:
    return f"Refund €{call['euros']:,} on order {call['order']}?"


@action(check=within_the_price, card=describe)
async def sample_refund(
    ctx: Context,
    order: Annotated[str, Field(pattern=r"^A-\d{4}$")],
    euros: Annotated[int, Field(ge=1)],
    reason: Literal["damaged", "late", "wrong item"],
    tell_customer: bool = True,
) -> str:
    """Refund an order. This is the demo's sample, and moves no money.

    Args:
        order: Order number
        euros: Amount in euros
        reason: Reason
        tell_customer: Email the customer
    """
    ctx.done.append(f"Refunded €{euros:,} on order {order}")
    return f"Refunded €{euros:,} on order {order} (invented)."


STORY = Story(
    "A refund that goes to finance, as any from €500 does",
    installs=[sample_refund],
    actions={"sample_refund": {"enabled": True, "approval": "requester", "approval_rules": RULES}},
    steps=[
        Ask(
            "refund €1,200 on order A-1042, which arrived damaged",
            rounds=[
                [Call("sample_refund", {"order": "A-1042", "euros": 1200, "reason": "damaged"})],
                [Say("Order A-1042 is refunded (invented: no money moved).")],
            ],
        ),
        Approve(by_finance=True),
    ],
)
