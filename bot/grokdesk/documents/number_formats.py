"""A workbook's stored number, as near as is useful to how its cell shows it."""

import re
from datetime import datetime, time, timedelta
from functools import lru_cache

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import from_excel

_MASK = re.compile(r"0[0\- ]*0")  # postcodes and account numbers, such as 00000-0000
_LITERAL = re.compile(r'"[^"]*"|\\.')
# As in [$CHF-807], "€" or a bare $. A [$-409] names only a language.
_CURRENCY = re.compile(r'\[\$([^]-]+)|\[[^]]*]|_.|"\s*([A-Z]{3}|\w{0,2}[$€£¥₹])\s*"|([$€£¥₹])')
_is_date = lru_cache(maxsize=256)(is_date_format)


def shown(stored: str, code: str, epoch: datetime) -> str:
    """Dates are ISO 8601, and nothing is rounded for display."""
    number = float(stored)
    if _is_date(code) and 0 <= number < 2_957_000:  # Excel's calendar ends with the year 9999
        moment: object = from_excel(number, epoch, timedelta=is_timedelta_format(code))
        if isinstance(moment, timedelta):
            minutes, seconds = divmod(round(moment.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        if isinstance(moment, datetime) and moment.time() == time():
            return str(moment.date())
        return str(moment)
    if "%" in _LITERAL.sub("", code):
        return f"{number * 100:.15g}%"
    text = stored if stored.removeprefix("-").isdigit() else f"{number:.15g}"
    if sign := _currency(code):
        return f"{text} {sign}" if sign.isalpha() else f"{sign}{text}"
    mask = code.replace("\\", "")
    if text.isdigit() and _MASK.fullmatch(mask) and len(text) <= mask.count("0"):
        return mask.replace("0", "{}").format(*text.zfill(mask.count("0")))
    return text


@lru_cache(maxsize=256)
def _currency(code: str) -> str:
    return next(filter(None, map("".join, _CURRENCY.findall(code))), "")
