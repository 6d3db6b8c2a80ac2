"""What a JSONL file of requests will cost, judged by paying for a few of its lines."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

from grokdesk.budget.estimates import Estimator, prompt_tokens
from grokdesk.grok.batch_file import checked
from grokdesk.grok.batch_prompts import prompt_in
from grokdesk.records import Prompt

SAMPLE_LINES = 6  # of each kind


@dataclass
class Kind:
    """The lines that have the same model and tools, and so cost much the same."""

    estimator: Estimator
    numbers: list[int] = field(default_factory=list)
    ticks: int = 0  # by the price list, until there is a sample
    input_ticks: int = 0

    @property
    def sampled(self) -> set[int]:
        """Spread from the first line to the last."""
        step = (len(self.numbers) - 1) / (SAMPLE_LINES - 1)
        return {self.numbers[round(index * step)] for index in range(SAMPLE_LINES)}

    def input_cost(self, prompt: Prompt) -> int:
        return self.estimator.tokens(prompt_tokens(prompt), 0)

    def learn(self, paid: list[tuple[Prompt, int]]) -> None:
        if paid:
            count = len(self.numbers)
            longer = self.input_ticks - count * mean(self.input_cost(each) for each, _ in paid)
            self.ticks = math.ceil(count * mean(ticks for _, ticks in paid) + max(0, longer))


def kinds_in(path: Path, estimator_for: Callable[[str], Estimator]) -> dict[tuple[str, ...], Kind]:
    """Check every line, and price it by the list. A key is the model, then the tools."""
    kinds: dict[tuple[str, ...], Kind] = {}
    for number, prompt in enumerate(_prompts(path)):
        key = (prompt.model, *sorted({tool.name for tool in prompt.tools}))
        kind = kinds[key] = kinds.get(key) or Kind(estimator_for(prompt.model))
        kind.numbers.append(number)
        kind.ticks += kind.estimator.expected(prompt)
        kind.input_ticks += kind.input_cost(prompt)
    return kinds


async def sample(
    path: Path, kinds: Collection[Kind], pay: Callable[[int, Prompt], Awaitable[int | None]]
) -> None:
    """Reprice each kind. `pay` gives a line's cost, or None if it could not be run."""
    wanted = {number for kind in kinds for number in kind.sampled}
    prompts = {number: prompt for number, prompt in enumerate(_prompts(path)) if number in wanted}
    for kind in kinds:
        # Every request is settled before an error from one of them ends the sample.
        numbers = sorted(kind.sampled)
        costs = await asyncio.gather(*(pay(n, prompts[n]) for n in numbers), return_exceptions=True)
        paid = []
        for number, cost in zip(numbers, costs, strict=True):
            if isinstance(cost, BaseException):
                raise cost
            if cost is not None:
                paid.append((prompts[number], cost))
        kind.learn(paid)


def _prompts(path: Path) -> Iterator[Prompt]:
    with path.open("rb") as lines:
        yield from map(prompt_in, checked(lines))
