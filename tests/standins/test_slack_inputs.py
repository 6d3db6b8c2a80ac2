"""What the Slack stand-in refuses in a modal's inputs."""

import pytest

from grokdesk.slack.blocks import plain
from grokdesk.testing.slack.inputs import check_input
from grokdesk.testing.slack.limits import Refusal


def options(count):
    return [{"text": plain(str(n)), "value": str(n)} for n in range(count)]


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("plain_text_input", {"initial_value": "x" * 3000}, {"initial_value": "x" * 3001}),
        ("plain_text_input", {"max_length": 3000}, {"max_length": 3001}),
        ("number_input", {"is_decimal_allowed": True, "min_value": "0.5"}, {"min_value": "a"}),
        (
            "number_input",
            {"is_decimal_allowed": False, "initial_value": "2"},
            {"max_value": "1"},
        ),
        ("radio_buttons", {"options": options(10)}, {"options": options(11)}),
        ("static_select", {"options": options(100)}, {"options": options(1) * 2}),
        ("multi_static_select", {"options": options(1)}, {"initial_options": options(2)}),
        ("datepicker", {"initial_date": "2027-01-02"}, {"initial_date": "2 January"}),
        ("timepicker", {"initial_time": "09:00"}, {"initial_time": "09:00:00"}),
        ("datetimepicker", {"initial_date_time": 10**9}, {"initial_date_time": 10**12}),
        ("conversations_select", {"initial_conversation": "C1"}, {"initial_conversation": "#a"}),
    ],
)
def test_an_input_beyond_slacks_limits_is_refused(kind, good, bad):
    block = {"type": "input", "label": plain("It"), "element": {"type": kind} | good}
    check_input(block)
    with pytest.raises(Refusal):
        check_input(block | {"element": block["element"] | bad})
