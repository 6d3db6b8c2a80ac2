"""Builds approval cards, which show every argument of a call as literal text."""

from grokdesk.records import Button, Call, CallState, Json, Outcome
from grokdesk.slack import blocks
from grokdesk.slack.blocks import Content
from grokdesk.slack.markup import escape, link, visible


def card(call: Call, thread_link: str) -> list[Content]:
    """Return the card's messages. Only the last one has the buttons, and is edited later."""
    body = blocks.sections(f"*`{escape(call.name)}`* for <@{call.user}>")
    for name, text in call.shown.items():
        body += blocks.small_print(escape(visible(name)) + ("" if text else " (empty)"))
        body += blocks.literal(visible(text))
    *earlier, last = blocks.messages(body)
    preview = f"Approval for {call.name}"
    return [Content(preview, part) for part in (*earlier, [*last, *_footer(call, thread_link)])]


def decision_buttons(call: Call) -> list[Json]:
    return blocks.buttons(
        [Button("Approve", "approve", call.id, "primary"), Button("Deny", "deny", call.id)]
    )


def _footer(call: Call, thread_link: str) -> list[Json]:
    if call.state is not CallState.AWAITING:
        return blocks.small_print(_verdict(call))
    who = "An admin" if call.approval == "admin" else f"<@{call.user}>"
    expiry = f"<!date^{int(call.expires_at)}^{{date_short_pretty}} at {{time}}|it expires>"
    where = f" · {link(thread_link, 'Thread')}" if call.approval == "admin" else ""
    waiting = f"Nothing has been done yet. {who} can decide until {expiry}.{where}"
    return [*blocks.small_print(waiting), *decision_buttons(call)]


def _verdict(call: Call) -> str:
    if call.approved and call.outcome is Outcome.WITHDRAWN:
        return f"Approved by <@{call.decided_by}>, then withdrawn. Nothing was done."
    if call.decided_by:
        return f"{'Approved' if call.approved else 'Denied'} by <@{call.decided_by}>"
    return f"{'Expired' if call.outcome is Outcome.EXPIRED else 'Withdrawn'}. Nothing was done."
