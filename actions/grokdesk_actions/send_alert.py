import math
import re
from typing import Annotated, Any, Literal

from pydantic import Field

from grokdesk import ActionError, Context, Offer, Options, action

# If the bot dies while posting, the next alert is held back for no longer than this.
POSTING_SECONDS = 120
METRIC = re.compile(r"[^`<>]{1,80}")

Direction = Literal["above", "below"]


class Metric(Options):
    threshold: float | None = Field(
        default=None, description="The metric's threshold. It wins over Grok's."
    )
    direction: Direction | None = Field(default=None, description="The metric's own direction.")


class Alerts(Options):
    channel: str = Field(
        min_length=1, description="Where alerts go. A private channel works only for its members."
    )
    direction: Direction = Field(
        default="above", description="The side of the threshold on which a value alerts."
    )
    metrics: dict[str, Metric] = Field(default_factory=dict, description="Known metrics, by name.")
    quiet_minutes: float = Field(
        default=60,
        ge=0,
        description="How long repeats of a metric are held back, across threads and restarts.",
    )


async def _describe(offer: Offer) -> str:
    options: Alerts = offer.options
    usual = f"An alert is sent when the value is {options.direction} the threshold."
    if not options.metrics:
        return usual
    return f"{usual} These metrics have their own rules; use their names: {list(options.metrics)}."


def _check(ctx: Context, call: dict[str, Any]) -> None:
    if not METRIC.fullmatch(" ".join(call["metric"].split())):
        raise ActionError("A metric's name has 1 to 80 characters, and none of ` < >.")
    if not (math.isfinite(call["value"]) and math.isfinite(call["threshold"] or 0)):
        raise ActionError("The value and the threshold must be finite numbers.")


def _card(ctx: Context, call: dict[str, Any]) -> str:
    metric = " ".join(call["metric"].split())
    direction, threshold = _limit(ctx.options, metric, call["threshold"])
    # An admin may have given the channel by its id, which means nothing to a reader.
    where = ctx.options.channel if ctx.options.channel.startswith("#") else "the team"
    condition = "" if threshold is None else f", if that is {direction} {_number(threshold)}"
    return f"Alert {where} that {metric} is {_number(call['value'])}{condition}?"


@action(idempotent=True, options=Alerts, describe=_describe, check=_check, card=_card)
async def send_alert(
    ctx: Context,
    metric: Annotated[str, Field(title="What was measured")],
    value: Annotated[float, Field(title="Value")],
    threshold: Annotated[float | None, Field(title="Threshold, unless an admin set one")] = None,
) -> str:
    """Post an alert to the team's alert channel, if a value has passed its threshold.

    The comparison is made for you, and repeats are held back. The result says what happened.

    Args:
        metric: A short name for what was measured, the same every time.
        value: The measured value.
        threshold: The limit, if you were given one. One that an admin has set wins. With
            neither, the alert is sent whatever the value.
    """
    options: Alerts = ctx.options
    metric = " ".join(metric.split())
    listed = _listed(options, metric)
    if listed is None and ctx.private and not ctx.approved:
        raise ActionError(
            "This thread holds internal data, so without an approval card I alert only on "
            "metrics that an admin has listed."
        )
    direction, threshold = _limit(options, metric, threshold)

    reading = f"`{listed or metric}` is {_number(value)}"
    if threshold is not None:
        comparison = f"{direction} the threshold of {_number(threshold)}"
        if not (value > threshold if direction == "above" else value < threshold):
            return _add_to_receipt(ctx, f"No alert: {reading}, not {comparison}.")
        reading += f", {comparison}"
    if await _post_unless_repeated(ctx, _key(metric), f"**Alert:** {reading}."):
        ctx.done.append("Sent an alert")
        return _add_to_receipt(ctx, f"Alert sent: {reading}.")
    return _add_to_receipt(
        ctx, f"Held back as a repeat within {options.quiet_minutes:g} min: {reading}."
    )


def _listed(options: Alerts, metric: str) -> str | None:
    return next((name for name in options.metrics if _key(name) == _key(metric)), None)


def _limit(options: Alerts, metric: str, given: float | None) -> tuple[Direction, float | None]:
    """The direction and the threshold that apply. An admin's win over those given."""
    rule = options.metrics.get(_listed(options, metric) or "", Metric())
    return rule.direction or options.direction, given if rule.threshold is None else rule.threshold


async def _post_unless_repeated(ctx: Context, metric: str, message: str) -> bool:
    options: Alerts = ctx.options
    key, quiet_seconds = f"{options.channel} {metric}", options.quiet_minutes * 60
    if not await ctx.memory.claim(key, min(POSTING_SECONDS, quiet_seconds)):
        return False
    try:
        await ctx.workspace.post(options.channel, message)
    except BaseException:
        await ctx.memory.release(key)
        raise
    await ctx.memory.claim(key, quiet_seconds)
    return True


def _add_to_receipt(ctx: Context, outcome: str) -> str:
    ctx.receipt.append(outcome.replace("`", ""))
    return outcome


def _key(metric: str) -> str:
    return re.sub(r"[\s_-]+", " ", metric.casefold())


def _number(value: float) -> str:
    return f"{value:,}".removesuffix(".0")
