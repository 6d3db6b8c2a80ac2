"""The code that a person carries from the page after sign-in to Slack, and how it is recognised."""

import re
import secrets

# Letters and digits alternate, so that a code is unlike a word, an id or a hash. None of them
# looks like another.
LETTERS, DIGITS, PAIRS = "GJKMNRTW", "2345679", 4
_GAP = r"[\s\-\u2010-\u2015_.*`~]{0,5}"
_CODE = re.compile(
    rf"(?<![a-z0-9]){_GAP.join([f'[{LETTERS}]', f'[{DIGITS}]'] * PAIRS)}(?![a-z0-9])", re.I
)
# Found in every code, and in most slips of one.
HINT = re.compile(_GAP.join(["[a-z]", r"\d"] * 2), re.I)
_LIKE_A_CODE = re.compile(r"(?=.*[A-Z]\d[A-Z]\d)[A-Z\d]{6,10}")


def new_code() -> str:
    """Such as "K7M3-R9W2"."""
    code = "".join(secrets.choice(LETTERS) + secrets.choice(DIGITS) for _ in range(PAIRS))
    return f"{code[:PAIRS]}-{code[PAIRS:]}"


def normalise(text: str) -> str:
    return re.sub(r"[\W_]", "", text).upper()


def find_code(text: str) -> str:
    """The first code in a text, in any letter case and spacing, normalised. Otherwise ""."""
    found = _CODE.search(text)
    return normalise(found[0]) if found else ""


def is_like_a_code(text: str) -> bool:
    """Whether all of a text could be a code with a slip of the finger."""
    return bool(_LIKE_A_CODE.fullmatch(normalise(text)))
