"""Slack's own chart block, for the data that fits its limits."""

import re

from grokdesk.records import Figure, Json
from grokdesk.slack.markup import escape

MAX_TITLE_CHARACTERS, MAX_LABEL_CHARACTERS = 50, 20
MAX_SERIES, MAX_POINTS, MAX_SEGMENTS = 12, 20, 12
# Slack does not promise that a label is plain text. In a picture, it is.
_MARKUP = re.compile(r"<[@#!]|://|:[a-z_+][\w+-]*:|&(?:amp|lt|gt);")


def chart_message(figure: Figure) -> Json | None:
    """The arguments of a message that shows a chart whole, or None if the block cannot."""
    if not _fits(figure):
        return None
    series = [
        {
            "name": name,
            "data": [{"label": k, "value": v} for k, v in zip(figure.labels, values, strict=True)],
        }
        for name, values in figure.series
    ]
    chart: Json = (
        {"segments": series[0]["data"]}
        if figure.kind == "pie"
        else {"series": series, "axis_config": {"categories": list(figure.labels)}}
    )
    block = {
        "type": "data_visualization",
        "title": figure.title,
        "chart": {"type": figure.kind, **chart},
    }
    # Screen readers and notifications are given the text.
    return {"blocks": [block], "text": escape(figure.alt_text), "mrkdwn": False, "parse": "none"}


def _fits(figure: Figure) -> bool:
    labels, names = figure.labels, [name for name, _ in figure.series]
    values = [value for _, each in figure.series for value in each]
    if figure.kind == "pie" and not (
        len(names) == 1 and len(labels) <= MAX_SEGMENTS and all((v or 0) > 0 for v in values)
    ):
        return False
    return (
        None not in values
        and 0 < len(figure.title) <= MAX_TITLE_CHARACTERS
        and len(set(labels)) == len(labels) <= MAX_POINTS
        and len(set(names)) == len(names) <= MAX_SERIES
        and all(0 < len(text) <= MAX_LABEL_CHARACTERS for text in (*labels, *names))
        and not any(map(_MARKUP.search, (figure.title, *labels, *names)))
    )
