"""Starts a trigger's run for an occasion."""

from grokdesk.features.triggers.records import Occasion, Trigger, run_request
from grokdesk.ports import Queue


class Firing:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue

    async def fire(self, trigger: Trigger, occasion: Occasion) -> None:
        """Journal the run. An occasion that comes again runs once."""
        if not trigger.paused:
            await self._queue.submit(run_request(trigger, occasion))
