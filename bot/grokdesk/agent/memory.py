"""What an action remembers between calls. Each action has its own keys."""

from dataclasses import dataclass

from grokdesk.agent.store.claims import Claims
from grokdesk.records import Call


@dataclass(frozen=True)
class CallMemory:
    claims: Claims
    call: Call

    async def claim(self, key: str, seconds: float) -> bool:
        return await self.claims.take(f"{self.call.name}:{key}", self.call.id, seconds)

    async def release(self, key: str) -> None:
        await self.claims.release(f"{self.call.name}:{key}", self.call.id)
