"""Slack's published quotas, and the arithmetic of keeping within one."""

from bisect import bisect_right, insort
from dataclasses import dataclass

from grokdesk.slack.windows import Window

POST = "chat.postMessage"
START = "chat.startStream"
APPEND = "chat.appendStream"
STOP = "chat.stopStream"
STATUS = "agents.sessions.setStatus"
BUSY_NOTICE = "busy notice"  # our own quota: half of the whispers

# Calls reach Slack less evenly than they leave, so both of these keep a margin.
MINUTE = 62
POST_BURST = 4
HOLD_SECONDS = 900  # frees what a process that died had reserved
MAX_RETRY_AFTER_SECONDS = 3600
CLOCK_SKEW_SECONDS = 30  # between replicas

_USUAL_FIGURE = 100
_TIERS = {
    20: (START, STOP, "conversations.list", "usergroups.list", "users.list"),
    50: (
        *(STATUS, BUSY_NOTICE, "chat.delete", "chat.update"),
        *(f"conversations.{verb}" for verb in ("history", "info", "open", "replies")),
    ),
    100: (
        *(APPEND, "chat.postEphemeral", "conversations.members", "users.info", "views.publish"),
        *("files.info", "files.getUploadURLExternal", "files.completeUploadExternal"),
    ),
}
PER_MINUTE = {method: figure for figure, methods in _TIERS.items() for method in methods}


@dataclass(frozen=True)
class Quota:
    """Calls that still count and calls that are reserved never add up to more than `calls`."""

    calls: int
    seconds: float  # for which a call counts
    is_steady: bool = False  # its calls stop counting one after another, not side by side

    @classmethod
    def of(cls, method: str, factor: float) -> "Quota":
        if method == POST:
            return cls(max(1, int(POST_BURST * factor)), 1 / factor, is_steady=True)
        return cls(max(1, int(PER_MINUTE.get(method, _USUAL_FIGURE) * factor)), MINUTE)

    def left(self, window: Window, now: float) -> int:
        self.prune(window, now)
        if now < window.not_before:
            return 0
        return max(0, self.calls - len(window.uses) - len(window.holds))

    def take(self, window: Window, now: float, holder: str) -> float:
        """Count a call and return 0, or else the seconds until it is worth asking again."""
        has_room = self.left(window, now)
        if now < window.not_before:
            return window.not_before - now
        if hold := next((hold for hold in window.holds if hold[0] == holder), None):
            window.holds.remove(hold)
        elif not has_room:
            return window.uses[0] - now if window.uses else self.seconds
        since = window.uses[-1] if self.is_steady and window.uses else now
        insort(window.uses, since + self.seconds)
        return 0

    def prune(self, window: Window, now: float) -> None:
        """Drop what has passed, and what is so far off that a clock that was ahead wrote it."""
        latest = now + CLOCK_SKEW_SECONDS
        longest = self.seconds * self.calls if self.is_steady else self.seconds
        del window.uses[bisect_right(window.uses, latest + longest) :]
        del window.uses[: bisect_right(window.uses, now)]
        window.holds = [hold for hold in window.holds if now < hold[1] <= latest + HOLD_SECONDS]
        if window.not_before > latest + MAX_RETRY_AFTER_SECONDS:
            window.not_before = 0
