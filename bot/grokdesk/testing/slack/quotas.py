"""Slack's published rate limits, with no tolerance beyond a short burst of posts."""

import math
import time
from collections import Counter, defaultdict, deque

from .faults import Fault
from .render import Json

POST_BURST = 5

_TIERS = {
    20: """canvases.create chat.startStream chat.stopStream conversations.list usergroups.list
        users.list""",
    50: """agents.sessions.setStatus chat.delete chat.update conversations.history
        conversations.info conversations.open conversations.replies users.conversations
        agents.sessions.rename reactions.add canvases.access.set canvases.delete""",
    100: """chat.appendStream chat.postEphemeral conversations.members files.completeUploadExternal
        files.getUploadURLExternal files.info users.info views.open views.publish""",
}
PER_MINUTE = {method: figure for figure, methods in _TIERS.items() for method in methods.split()}


class Quotas:
    def __init__(self) -> None:
        self.enforce_quotas = False
        self.quota_clock = time.monotonic
        self.rate_limited: Counter[str] = Counter()  # the refusals, by method
        self._accepted: defaultdict[str, deque[float]] = defaultdict(deque)
        self._posts_paid_until: dict[str, float] = {}

    def _over_quota(self, method: str, arguments: Json) -> Fault | None:
        if not self.enforce_quotas:
            return None
        now = self.quota_clock()
        if method == "chat.postMessage":
            wait = self._count_post(arguments.get("channel", ""), now)
        else:
            wait = self._count_call(method, now)
        if wait <= 0:
            return None
        self.rate_limited[method] += 1
        return Fault("ratelimited", math.ceil(wait))

    def _count_call(self, method: str, now: float) -> float:
        accepted = self._accepted[method]
        while accepted and accepted[0] + 60 <= now:
            accepted.popleft()
        if len(accepted) >= PER_MINUTE.get(method, math.inf):
            return accepted[0] + 60 - now
        accepted.append(now)
        return 0

    def _count_post(self, channel: str, now: float) -> float:
        paid_until = max(now, self._posts_paid_until.get(channel, now))
        if (wait := paid_until - now - (POST_BURST - 1)) <= 0:
            self._posts_paid_until[channel] = paid_until + 1
        return wait
