"""Draws an approval card, in any state, from its call.

What will be sent always stands inside a quote, and the card's own words never do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grokdesk.agent.store.cards import is_denied
from grokdesk.records import Button, Call, CallState, Json, Outcome
from grokdesk.slack import blocks
from grokdesk.slack.blocks import Content, when
from grokdesk.slack.markdown import slices
from grokdesk.slack.markup import escape, link, visible
from grokdesk.slack.preview import preview, with_names

REPLACES = "This replaces an earlier card, which can no longer be approved."
MAX_NAMED = 8


@dataclass(frozen=True)
class Copy:
    """Who reads one copy of a card. By default it is the one in the call's own thread."""

    is_direct: bool = False  # it is in an approver's direct messages or App Home
    reader: str = ""  # that approver, unless an edit has since passed the call to others
    thread_link: str = ""  # given only to a reader who may see the thread
    names: Mapping[str, str] = field(default_factory=dict)  # of those whom the text mentions

    @property
    def sees_thread(self) -> bool:
        return not self.is_direct or bool(self.thread_link)


def card(call: Call, copy: Copy | None = None) -> list[Content]:
    """Return the card's messages. Only the last one says where it stands, and has the buttons."""
    copy = copy or Copy()
    opening = sentence(call, copy)
    body = [
        {"type": "section", "text": blocks.plain(part)}
        for part in slices(opening, blocks.MAX_TEXT_BYTES)
    ]
    body += blocks.small_print(asked_by(call))
    for label, value in _fields(call, copy):
        body += [*blocks.small_print(escape(label)), *value]
    *earlier, last = blocks.messages(body)
    last += [*blocks.small_print(status(call, copy)), *_reason(call, copy), *_buttons(call, copy)]
    return [Content(opening, part) for part in (*earlier, last)]


def compact_card(call: Call, copy: Copy) -> list[Json]:
    """The whole card in three blocks, since App Home takes few."""

    def line(text: str, **style: bool) -> Json:
        element = {"type": "text", "text": text, "style": style}
        return {"type": "rich_text_section", "elements": [element]}

    elements = [line(sentence(call, copy), bold=True)]
    for label, value in _fields(call, copy):
        elements += [line(label, italic=True), *(e for block in value for e in block["elements"])]
    return [
        {"type": "rich_text", "elements": elements},
        *blocks.small_print(f"{asked_by(call)}. {status(call, copy)}"),
        *_buttons(call, copy),
    ]


def asked_by(call: Call) -> str:
    if call.is_unasked:
        return f"I suggest this unasked, while keeping watch for <@{call.user}>"
    return f"Asked by <@{call.user}>"


def sentence(call: Call, copy: Copy) -> str:
    """The card's opening, as one line of plain text. An erased call has none of its own."""
    own = call.sentence if copy.sees_thread else call.public_sentence or call.sentence
    opening = own or f"{blocks.action_title(call.name)}?"
    return _one_line(with_names(opening, copy.names))


def status(call: Call, copy: Copy) -> str:
    """Where the card stands, in mrkdwn."""
    is_open = call.state is CallState.AWAITING
    lines = [
        REPLACES if call.replaces and is_open else "",
        f"Edited by <@{call.edited_by}>." if call.edited_by else "",
        _waiting(call) if is_open else _verdict(call, copy),
        "It no longer needs your decision." if is_open and not _may_click(call, copy) else "",
        link(copy.thread_link, "Open the thread") if copy.thread_link else "",
    ]
    return " ".join(filter(None, lines))


def reminder(call: Call, copy: Copy, card_link: str) -> Content:
    text = f"Reminder: {sentence(call, copy)}"[: blocks.MAX_TEXT_BYTES // 4]
    details = (
        f"{asked_by(call)}. It waits for you until {when(call.expires_at)}, "
        f"and then expires. {link(card_link, 'Open the card')}"
    )
    opening = {"type": "section", "text": blocks.plain(text)}
    return Content(text, [opening, *blocks.small_print(details)])


def withdraw_button(call: Call) -> list[Button]:
    """A requester who cannot decide, or has done their part, can still take the call back."""
    waits_for_others = call.user not in call.waits_for and (
        call.approvers or call.approval != "requester"
    )
    return [Button("Withdraw", "withdraw", call.card)] if waits_for_others else []


def _one_line(text: str) -> str:
    return " ".join(visible(text).split())


def _fields(call: Call, copy: Copy) -> list[tuple[str, list[Json]]]:
    """Each label, with the quotes that show its value."""
    fields = []
    for name, text in call.shown.items():
        if name in call.thread_only and not copy.sees_thread:
            continue
        # A card with no sentence was stored with its arguments' names for labels.
        label = _one_line(name if call.sentence else name.replace("_", " ").capitalize()) or "Value"
        styled = preview(text, copy.names) if name in call.markdown else None
        value = styled or blocks.literal(visible(text), "quote")
        fields.append((label if text.strip() else f"{label} (empty)", value))
    return fields


def _waiting(call: Call) -> str:
    approvers = _anyone_of(call.approvers) or (
        "an admin" if call.approval == "admin" else f"<@{call.user}>"
    )
    until = f"until {when(call.expires_at)}"
    if call.is_held and call.user not in call.approvers:
        waiting = (
            "This thread holds your own data, so only you can see this card. "
            f"If you approve, all of it is shown to {approvers} to decide. Waiting for you"
        )
    elif call.needs_requester and call.approved_by:
        waiting = f"<@{call.approved_by}> agrees. Waiting for <@{call.user}> to approve the edit,"
    elif call.needs_requester and call.approvers != (call.user,):
        waiting = f"Waiting for <@{call.user}> to approve the edit, and for {approvers},"
    else:
        waiting = f"Waiting for {approvers}"
    return f"{waiting} {until}. Nothing has been done yet."


def _anyone_of(people: Sequence[str]) -> str:
    names = [f"<@{person}>" for person in people[:MAX_NAMED]]
    if len(people) > MAX_NAMED:
        names[-1] = f"one of {len(people) - MAX_NAMED + 1} others"
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _verdict(call: Call, copy: Copy) -> str:
    at = f" ({when(call.decided_at)})" if call.decided_at else ""
    by = f" by <@{call.decided_by}>{at}" if call.decided_by else at
    if call.replaced_by:
        return f"Replaced by a newer card{at}. Nothing was done."
    if call.approved:
        also = call.approved_by not in ("", call.decided_by)
        by = by.replace(" by ", f" by <@{call.approved_by}> and ", 1) if also else by
        return f"Approved{by}{_result(call, copy)}"
    if is_denied(call):
        return f"Denied{by}. Nothing was sent."
    if call.outcome is Outcome.EXPIRED:
        return f"Expired ({when(call.expires_at)}). Nothing was done. Ask again if you need it."
    if call.outcome is Outcome.REFUSED and call.detail:
        why = escape(call.detail) if copy.sees_thread else "Nothing was done."
        return f"Closed, because who approves it has changed. {why}"
    if call.outcome in (Outcome.FAILED, Outcome.REFUSED):
        return "This could not go ahead. Nothing was done."
    return f"Withdrawn{by}. Nothing was done."


def _result(call: Call, copy: Copy) -> str:
    """What came of an approval, as the end of the sentence that says who gave it."""
    match call.outcome:
        case None:
            return ". Working on it."
        case Outcome.DONE if not call.done and blocks.what_was_done(call).startswith("Started "):
            return "."  # background work shows its own progress, below the card
        case Outcome.DONE if copy.sees_thread:
            see = f" {link(call.link, 'See it')}" if call.link else ""
            return f". {escape(blocks.what_was_done(call))}.{see}"
        case Outcome.DONE:
            return ". It went ahead."
        case Outcome.UNKNOWN:
            return ", but I cannot tell whether it went through. Check before asking again."
        case Outcome.WITHDRAWN:
            return ", then withdrawn. Nothing was done."
        case Outcome.FAILED if call.is_effect:
            return ", but it failed."
        case _:
            return ", but it could not go ahead. Nothing was sent."


def _reason(call: Call, copy: Copy) -> list[Json]:
    # A requester's own reason may speak of the thread.
    if not call.reason or (call.decided_by == call.user and not copy.sees_thread):
        return []
    return [*blocks.small_print("Reason"), *blocks.literal(visible(call.reason), "quote")]


def _may_click(call: Call, copy: Copy) -> bool:
    return not copy.is_direct or (bool(copy.reader) and not call.approved_by)


def _buttons(call: Call, copy: Copy) -> list[Json]:
    if call.state is CallState.AWAITING and _may_click(call, copy):
        row = [
            Button("Approve", "approve", call.card, "primary"),
            Button("Edit", "edit", call.card),
            Button("Deny", "deny", call.card),
        ]
        return blocks.buttons(row if copy.is_direct else row + withdraw_button(call))
    is_deciders = not copy.is_direct or copy.reader == call.decided_by
    if is_denied(call) and is_deciders and call.arguments and not call.reason:
        return blocks.buttons([Button("Add a reason", "reason", call.card)])
    return []
