"""Runs one live step, and turns its result or error into a finding."""

import asyncio
from collections.abc import Awaitable, Callable

from grokdesk.errors import (
    ChatRefused,
    ChatUnavailable,
    FileUnreadable,
    ModelError,
    OutcomeUnknown,
    SetupError,
)
from grokdesk.setup.findings import Finding, Status

STEP_SECONDS = 60

REINSTALL = "Paste the output of `grokdesk slack-manifest` into App Manifest, and reinstall."
INVITE = "Invite the bot to the channel, or name another."
FIXES = {
    "missing_scope": f"The app lacks a scope. {REINSTALL}",
    "not_in_channel": INVITE,
    "channel_not_found": INVITE,
    "is_archived": "Name a channel that is not archived.",
    "restricted_action": "Ask a Slack admin to let the app post there, or name another channel.",
    "file_uploads_disabled": "Ask a Slack admin to allow file uploads.",
    "storage_limit_reached": "Free some of the workspace's file storage.",
    "invalid_blocks": "Slack does not take this layout. Please report it, with --report.",
}
OTHER_FIX = "Look the code up at https://docs.slack.dev/reference/methods."

Step = Callable[[], Awaitable[str]]


class StepProblem(Exception):
    """A step failed, warned or was skipped. The text names the fix, or the fallback in use."""

    def __init__(self, status: Status, text: str) -> None:
        super().__init__(text)
        self.status = status


async def attempt(subject: str, step: Step) -> Finding:
    """Run a step, which returns what it proved. No finding quotes a Slack message."""
    try:
        async with asyncio.timeout(STEP_SECONDS):
            return Finding("ok", subject, await step())
    except StepProblem as problem:
        return Finding(problem.status, subject, str(problem))
    except ChatRefused as refusal:
        text = f"Slack refuses it ({refusal.code}). {FIXES.get(refusal.code, OTHER_FIX)}"
    except ChatUnavailable as error:
        text = f"Slack did not answer ({error}). Check the network and any proxy, and try again."
    except FileUnreadable as error:
        text = f"The bot cannot read the file: {error}."
    except (ModelError, OutcomeUnknown, SetupError) as error:
        text = str(error)
    except TimeoutError:
        text = f"It took over {STEP_SECONDS} s. Check the network and any proxy, and try again."
    return Finding("FAIL", subject, text)
