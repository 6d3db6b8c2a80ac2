import pytest

from grokdesk.config.parsing import decode
from grokdesk.errors import SetupError


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("{\r\n  // mine\r\n}", "line 2, column 3: JSON has no comments"),
        ("```json\n{}\n```", "line 1, column 1: remove the ```"),
        ('{"admins": [],\n}', "(remove the|trailing) comma"),  # Python 3.13 says it itself
        ("{\u201cadmins\u201d: []}", "column 2: use straight double quotes"),
    ],
)
def test_a_usual_slip_in_a_manifest_is_named(text, cause):
    with pytest.raises(SetupError, match=cause):
        decode(text.encode())
