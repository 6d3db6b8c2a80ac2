"""Chooses which of a turn's search results are listed under its answer."""

from collections.abc import Iterable
from itertools import chain, zip_longest

from grokdesk.links import urls_in
from grokdesk.records import Call, Citation

MAX_UNUSED = 3


def cited(calls: Iterable[Call], answer: str) -> tuple[Citation, ...]:
    """The results that the answer links to or names. If there are none, each search's best."""
    ranks = zip_longest(*(call.citations for call in calls))
    found = list(dict.fromkeys(filter(None, chain.from_iterable(ranks))))
    urls = urls_in(answer)
    used = [each for each in found if each.url in urls or (each.name and each.name in answer)]
    return tuple(used or [each for each in found if not each.is_context][:MAX_UNUSED])
