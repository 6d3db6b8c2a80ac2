from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from grokdesk import ActionError, Context, Figure, action, run_in_process

from ._report.document import Chart, Series, number
from ._report.pie import why_no_pie

MAX_BARS = 150  # a picture of more is too tall to read
MAX_ALT_CHARACTERS = 1000  # Slack's limit for an image


def _chart(call: dict[str, Any], redact: Callable[[str], str] = str) -> Chart:
    def clean(text: object) -> str:
        return " ".join(redact(str(text)).split()).encode(errors="replace").decode()

    first = Series(name=call["name"], values=call["values"])
    return Chart(
        kind="line" if call["kind"] == "line" else "bar",  # a pie has the limits of bars
        title=clean(call["title"]),
        labels=list(map(clean, call["labels"])),
        series=[
            Series(name=clean(each.name), values=each.values)
            for each in map(Series.model_validate, (first, *call["more"]))
        ],
    )


def _check(ctx: Context, call: dict[str, Any]) -> None:
    chart = _chart(call)
    for each in chart.series:
        if len(each.values) != len(chart.labels):
            raise ActionError(
                f"There are {len(chart.labels)} labels, but {len(each.values)} values in "
                f"“{each.name}”. Give one value for each label, or null if it is unknown."
            )
    if chart.fault:
        raise ActionError(f"The chart cannot be drawn: {chart.fault}.")
    if all(value is None for each in chart.series for value in each.values):
        raise ActionError("The chart has no numbers in it.")
    if chart.kind == "bar" and len(chart.labels) * len(chart.series) > MAX_BARS:
        raise ActionError(f'A chart has up to {MAX_BARS} bars. Show fewer, or use kind "line".')


@action(read_only=True, private=False, check=_check)
async def show_chart(
    ctx: Context,
    title: Annotated[str, Field(title="Title")],
    labels: Annotated[list[str | int], Field(title="Labels")],
    values: Annotated[list[float | None], Field(title="Values")],
    name: Annotated[str, Field(title="What the values are")] = "Value",
    kind: Annotated[Literal["bar", "line", "pie"], Field(title="Kind")] = "bar",
    more: Annotated[tuple[Series, ...], Field(title="More series")] = (),
) -> str:
    """Show a chart in this thread. Only if asked to chart, plot or graph numbers.

    Args:
        title: A short title.
        labels: Short categories or dates, such as ["Jan", "Feb"].
        values: One number for each label, such as [120, 135.5].
        name: What the values are, with their unit.
        more: Other series to compare, if any.
    """
    call = {"title": title, "labels": labels, "values": values, "name": name, "kind": kind}
    chart = _chart(call | {"more": more}, ctx.workspace.redact)
    series = tuple((each.name, tuple(each.values)) for each in chart.series)
    instead = ""
    if kind == "pie" and (reason := why_no_pie(chart)):
        kind, instead = "bar", f" It is a bar chart, since {reason}: say so."
    figure = Figure(kind, chart.title, tuple(chart.labels), series, _in_words(chart))
    await ctx.workspace.show_chart(figure, partial(run_in_process, _draw, chart, kind == "pie"))
    return f"The chart is in this thread.{instead} Say in a sentence what it shows."


def _in_words(chart: Chart) -> str:
    """Every value if there is room, or else each series' ends and extremes."""
    whole, brief = [], []
    for series in chart.series:
        known = [(k, v) for k, v in zip(chart.labels, series.values, strict=True) if v is not None]
        if not known:
            continue
        points = [f"{label}: {number(value)}" for label, value in known]
        order = sorted(range(len(known)), key=[value for _, value in known].__getitem__)
        whole.append(f"{series.name}. {'; '.join(points)}.")
        brief.append(
            f"{series.name}, {len(points)} values. First, {points[0]}; last, {points[-1]}; "
            f"lowest, {points[order[0]]}; highest, {points[order[-1]]}."
        )
    for parts in whole, brief:
        if len(text := " ".join([f"Chart: {chart.title}.", *parts])) <= MAX_ALT_CHARACTERS:
            return text
    return f"{text[: MAX_ALT_CHARACTERS - 1]}…"


def _draw(chart: Chart, as_pie: bool) -> bytes:
    from ._report import png  # slow to import

    return png.render(chart, as_pie)
