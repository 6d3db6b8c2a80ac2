"""What came of each run, and of each case."""

from dataclasses import dataclass, field
from typing import Any, Literal

from grokdesk.evals.cases import Case
from grokdesk.records import usd

Verdict = Literal["passed", "failed", "flaky", "error", "better", "worse", "same"]


@dataclass(frozen=True)
class MadeCall:
    name: str
    arguments: Any
    result: str = ""
    is_accepted: bool = True  # its arguments and policy let it through


@dataclass(frozen=True)
class Check:
    label: str
    passed: bool
    detail: str = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.label, self.detail]))


@dataclass
class Run:
    """One try at a case."""

    said: list[tuple[str, str]] = field(default_factory=list)  # the thread, by speaker
    answer: str = ""  # the model's words after the last question
    calls: list[MadeCall] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    ticks: int = 0  # without the judge's
    seconds: float = 0
    checks: list[Check] = field(default_factory=list)
    error: str = ""  # why it says nothing about the bot's quality

    @property
    def passed(self) -> bool:
        return not self.faults

    @property
    def faults(self) -> list[str]:
        return [self.error] if self.error else [str(c) for c in self.checks if not c.passed]


@dataclass
class Result:
    """A case's runs. `baseline` has those on the manifest that it is compared with."""

    case: Case
    runs: list[Run]
    baseline: list[Run]

    @property
    def verdict(self) -> Verdict:
        if any(run.error for run in self.runs + self.baseline):
            return "error"
        now, before = passes(self.runs), passes(self.baseline)
        if self.baseline:
            return "better" if now > before else "worse" if now < before else "same"
        return "passed" if now == len(self.runs) else "flaky" if now else "failed"

    @property
    def figures(self) -> str:
        return "; against ".join(", ".join(spread(r)) for r in (self.runs, self.baseline) if r)

    @property
    def is_regression(self) -> bool:
        return self.verdict in ("failed", "flaky", "worse")

    @property
    def faults(self) -> list[str]:
        runs = self.runs + [run for run in self.baseline if run.error]
        return list(dict.fromkeys(fault for run in runs for fault in run.faults))


def passes(runs: list[Run]) -> int:
    return sum(run.passed for run in runs)


def spread(runs: list[Run]) -> tuple[str, str, str]:
    """How many passed, and the range of their costs and times."""
    costs = [usd(pick(run.ticks for run in runs)) for pick in (min, max)]
    times = [f"{pick(run.seconds for run in runs):.1f} s" for pick in (min, max)]
    cost, time = (" to ".join(dict.fromkeys(ends)) for ends in (costs, times))
    return f"{passes(runs)}/{len(runs)} passed", cost, time
