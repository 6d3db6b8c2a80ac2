"""Runs the cases in parallel, shows their progress, and writes the reports."""

import asyncio
import logging
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from grokdesk import logs
from grokdesk.config import Environment, ManifestFile
from grokdesk.errors import SetupError
from grokdesk.evals.bot import Setup
from grokdesk.evals.cases import Case, load_cases
from grokdesk.evals.preflight import likely_cost
from grokdesk.evals.reports import html_page, junit_xml, printable
from grokdesk.evals.results import Result, Run, passes
from grokdesk.evals.runner import run_case
from grokdesk.evals.spending import Allowance
from grokdesk.grok import failures
from grokdesk.records import to_ticks, usd

DEFAULT_JOBS = 4
MAX_ERRORS_IN_A_ROW = 3
NOT_RUN = "It was not run, as the evaluation stopped early."
COLOURS = {"passed": "green", "better": "green", "same": "none", "error": "yellow"}


@dataclass(frozen=True)
class Options:
    files: tuple[Path, ...]
    against: Path | None
    match: str
    repeat: int
    workers: int | None
    max_usd: float
    judge: str | None
    quick: bool
    estimate: bool
    html: Path
    junit: Path


def run_command(options: Options) -> bool:
    """Returns whether there is a regression. Raises SetupError unless every case was run."""
    cases = [c for c in load_cases(options.files) if options.match.lower() in c.name.lower()]
    if not cases:
        raise SetupError(f"No case has “{options.match}” in its name.")
    evaluation = _Evaluation(options, cases)
    logs.configure(evaluation.redact)
    logging.root.handlers[0].addFilter(_is_worth_showing)
    asyncio.run(evaluation.prepare())
    if options.estimate:
        return False
    evaluation.write_reports()  # so that a bad path is found before anything is paid for
    with suppress(KeyboardInterrupt):
        asyncio.run(evaluation.run())
    evaluation.write_reports()
    for line in (*evaluation.summary(), f"Reports: {options.html}, {options.junit}"):
        evaluation.say(line)
    runs = (run for each in evaluation.results for run in each.runs + each.baseline)
    if errors := sorted((run.error for run in runs if run.error), key=NOT_RUN.__eq__):
        raise SetupError(printable(f"Not every case could be run. {errors[0]}"))
    return any(each.is_regression for each in evaluation.results)


def _is_worth_showing(record: logging.LogRecord) -> bool:
    """Each run's bot would repeat the same warnings, but only the log says why xAI refused."""
    return record.levelno > logging.WARNING or record.name == failures.__name__


class _Evaluation:
    def __init__(self, options: Options, cases: list[Case]) -> None:
        self._options = options
        self._console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._environment = environment = Environment.load()
        if environment.xai_api_key is None:
            raise SetupError(f"Set XAI_API_KEY: {environment.where_to_get('XAI_API_KEY')}.")
        manifests = [ManifestFile.open(environment)]
        if options.against:
            manifests.append(ManifestFile(options.against, environment.variables))
        self._allowance = Allowance(to_ticks(options.max_usd))
        self._setups = [Setup(each, environment, self._allowance) for each in manifests]
        # One judge for both set-ups, or they could not be compared.
        model = manifests[0].current.model
        other = {"name": options.judge, "reasoning_effort": None} if options.judge else {}
        self._judge = model.model_copy(update=other)
        unrun = [Run(error=NOT_RUN)] * options.repeat
        self.results = [Result(c, unrun[:], unrun[:] if options.against else []) for c in cases]
        self._errors_in_a_row = 0

    def redact(self, text: str) -> str:
        for setup in self._setups:
            text = setup.manifest.secrets.redact(text)
        return text

    def say(self, line: str, style: str = "none") -> None:
        encoding = self._console.encoding
        line = printable(line).encode(encoding, "replace").decode(encoding)
        self._console.print(line, style=style)

    async def prepare(self) -> None:
        cases, repeat = [each.case for each in self.results], self._options.repeat
        ticks = repeat * await likely_cost(self._setups, cases, self._judge.name)
        limit = usd(self._allowance.limit)
        self.say(
            f"Cases: {len(cases)}. Runs: {len(cases) * repeat * len(self._setups)}, on "
            f"{' against '.join(each.label for each in self._setups)}."
        )
        self.say(f"Likely cost: about {usd(ticks)}. Limit: {limit}.")
        if self._environment.has_own_server and not self._judge.prices:
            self.say("That is at xAI's prices. Give your server's own under model.prices.")
        if any(
            rule.enabled for s in self._setups for rule in s.manifest.current.tools.mcp.values()
        ):
            self.say("The servers in tools.mcp are left out, since xAI would really call them.")
        if ticks > self._allowance.limit and not self._options.estimate:
            raise SetupError(f"That is over {limit}. Raise --max-usd, or run fewer cases.")

    async def run(self) -> None:
        default_jobs = 1 if self._environment.has_own_server else DEFAULT_JOBS
        slots = [
            (result, setup, runs, index)
            for result in self.results
            for setup, runs in zip(self._setups, (result.runs, result.baseline), strict=False)
            for index in range(len(runs))
        ]
        waiting = iter(slots)
        columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}")
        with Progress(*columns, console=self._console, transient=True) as progress:
            bar = progress.add_task("", total=len(slots))

            async def work() -> None:
                for result, setup, runs, index in waiting:
                    if self._allowance.is_used_up or self._errors_in_a_row >= MAX_ERRORS_IN_A_ROW:
                        return
                    runs[index] = await self._try(setup, result.case)
                    progress.update(bar, advance=1, description=usd(self._allowance.spent))
                    if all(run.error != NOT_RUN for run in result.runs + result.baseline):
                        self._show(result)

            await asyncio.gather(*(work() for _ in range(self._options.workers or default_jobs)))

    async def _try(self, setup: Setup, case: Case) -> Run:
        try:
            run = await run_case(setup, case, self._judge, quick=self._options.quick)
        except Exception as error:  # the other runs are paid for, so they are still reported
            run = Run(error=self.redact(str(error) or repr(error)))
        self._errors_in_a_row = self._errors_in_a_row + 1 if run.error and not run.answer else 0
        return run

    def _show(self, result: Result) -> None:
        colour = COLOURS.get(result.verdict, "red")
        self.say(f"{result.verdict:<7}{result.case.name}  ({result.figures})", colour)
        for fault in result.faults:
            self.say(" " * 9 + re.sub(r"\s+", " ", fault))

    def summary(self) -> list[str]:
        verdicts = Counter(each.verdict for each in self.results)
        lines = [f"Cases: {', '.join(f'{count} {name}' for name, count in verdicts.items())}."]
        for setup, side in zip(self._setups, ("runs", "baseline"), strict=False):
            runs = [run for each in self.results for run in getattr(each, side)]
            lines.append(f"{setup.label}: {passes(runs)} of {len(runs)} runs passed.")
        return [*lines, f"Spent {usd(self._allowance.spent)} of {usd(self._allowance.limit)}."]

    def write_reports(self) -> None:
        labels = [each.label for each in self._setups]
        for path, text in (
            (self._options.html, html_page(self.results, labels, self.summary())),
            (self._options.junit, junit_xml(self.results)),
        ):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
            except OSError as error:
                raise SetupError(f"Cannot write {path}: {error.strerror}.") from None
