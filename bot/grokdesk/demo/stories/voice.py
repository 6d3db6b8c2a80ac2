"""A question in a voice clip, answered with a chart."""

import io
import wave

from grokdesk.demo.story import Spoken, Story
from grokdesk.testing.xai import Call, Say

WORDS = "chart our sales: 40 in January, 55 in February and 70 in March"
CHART = {
    "title": "Sales",
    "name": "Units",
    "labels": ["January", "February", "March"],
    "values": [40, 55, 70],
}
SECONDS = 5
SAMPLES_A_SECOND = 8000


def silence() -> bytes:
    """The sample clip's sound. Its words are in Slack's transcript."""
    with wave.open(content := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, SAMPLES_A_SECOND, 0, "NONE", ""))
        sound.writeframes(bytes(2 * SAMPLES_A_SECOND * SECONDS))
    return content.getvalue()


STORY = Story(
    "A voice clip (silent, with Slack's transcript), answered with a chart",
    steps=[Spoken(WORDS, [[Call("show_chart", CHART)], [Say("Sales rose by 15 a month.")]])],
)
