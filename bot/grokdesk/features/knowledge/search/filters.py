"""Reads the optional arguments of a search. Each error tells the model what to send instead."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from grokdesk.agent.access import refusals_as_action_errors
from grokdesk.errors import ActionError
from grokdesk.features.knowledge.records import Query
from grokdesk.features.knowledge.search.rights import Scope
from grokdesk.ports import Directory
from grokdesk.records import Channel, Person

SLACK = "slack"  # as a `source`: every channel
NOTES = "notes"  # as a `source`: only what the finders have
MAX_NAMES_LISTED = 20

_CHANNEL_ID = re.compile(r"(?:<#|/archives/)([A-Z0-9]+)")


class Filters(NamedTuple):
    """A search's optional arguments, as the model wrote them."""

    channel: str = ""
    person: str = ""
    source: str = ""
    since: str = ""
    until: str = ""

    def fit_documents(self, scope: Scope) -> bool:
        """Whether a document in the scope could pass these filters."""
        is_named = (self.source.casefold() in ("", name.casefold()) for name in scope.sources)
        return any(is_named) and not (self.channel or self.person)

    def fit_note(self, query: Query, channel: str, author: str, at: float) -> bool:
        """Whether a note passes these filters, which `query` has in their resolved form."""
        return (
            self.source.casefold() in ("", NOTES)
            and (not self.channel or channel in (query.channels or ()))
            and (query.users is None or author in query.users)
            and (query.since is None or at >= query.since)
            and (query.until is None or at < query.until)
        )


def narrow(scope: Scope, channel: str, source: str) -> Scope:
    """Narrow a scope to a channel, a source or both.

    Names are looked up only in the scope, so what is closed looks like what does not exist.
    """
    if not (channel or source):
        return scope
    channels = _channels_named(scope, channel) if channel else {}
    sources = {n: each for n, each in scope.sources.items() if n.casefold() == source.casefold()}
    if source.casefold() == SLACK and scope.channels and not sources:
        return Scope(channels or scope.channels, {})
    if source.casefold() not in ("", NOTES) and not sources:
        names = [*([SLACK] if scope.channels else []), *scope.sources]
        raise ActionError(
            f"No source of that name can be searched here. {_advice('source', names)}"
        )
    return Scope(channels, sources)


def _channels_named(scope: Scope, reference: str) -> dict[str, Channel]:
    name = match[1] if (match := _CHANNEL_ID.search(reference)) else reference.removeprefix("#")
    channels = scope.channels.values()
    if found := {c.id: c for c in channels if name == c.id or name.casefold() == c.name}:
        return found
    # The model may repeat these, so it is not told the names of private channels.
    names = (str(each) for each in channels if not each.is_private)
    raise ActionError(
        "No channel of that name can be searched here. I search the channels that I was invited "
        "to, and a private one only from there or from a member's direct messages. "
        + _advice("channel", names)
    )


def _advice(argument: str, names: Iterable[str]) -> str:
    some = ", ".join(sorted(names)[:MAX_NAMES_LISTED])
    return f"Leave `{argument}` out" + (f", or use one such as: {some}." if some else ".")


async def authors(directory: Directory, asker: Person, reference: str) -> list[str] | None:
    """The ids of everyone whom a name may mean, or None for anybody."""
    if not reference:
        return None
    if reference.casefold() == "me":
        return [asker.id]
    with refusals_as_action_errors():
        people = await directory.find_people(reference)
    if not people:
        raise ActionError("I know nobody by that name. Leave `person` out, and put it in `query`.")
    return [person.id for person in people]


def period(asker: Person, since: str, until: str) -> tuple[float | None, float | None]:
    start = _moment(asker, "since", since) if since else None
    end = _moment(asker, "until", until) if until else None
    if start is not None and end is not None and start >= end:
        raise ActionError("`since` must be before `until`.")
    return start, end


def _moment(asker: Person, argument: str, text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
        if argument == "until" and len(text) <= len("2026-03-02"):
            moment += timedelta(days=1)
        return moment.replace(tzinfo=moment.tzinfo or asker.zone).timestamp()
    except (ValueError, OverflowError):
        raise ActionError(
            f"`{argument}` must be a date such as 2026-03-02, or a time such as 2026-03-02T09:00."
        ) from None
