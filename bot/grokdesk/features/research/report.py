"""Writes a run's short answer and its report, in which only a claim with a source is stated."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from grokdesk.features.research.claims import claims_of, plain, sources_of
from grokdesk.features.research.records import Claim, Knowledge, Run, Section, WriteUp
from grokdesk.links import disable_links
from grokdesk.records import Citation

MAX_ANSWER_CLAIMS = 5
MAX_TITLE_CHARACTERS = 150
UNVERIFIED = "Not verified"
UNVERIFIED_WARNING = "No source that the research found supports these. Do not rely on them."
NOTHING = "The research found nothing that has a source."
NOT_WRITTEN_UP = "These are the first findings, as they were found:"


@dataclass(frozen=True)
class Result:
    title: str
    answer: str
    report: str  # without its title. Empty if there is nothing to report
    is_whole: bool

    @property
    def filename(self) -> str:
        return ("-".join(re.findall(r"\w+", self.title.lower()))[:60] or "research") + ".md"


def result_of(run: Run, knowledge: Knowledge, cut_short: str) -> Result:
    """The result as it stands. `cut_short` says why any steps that are left were not taken."""
    write_up = run.write_up or WriteUp(problem=cut_short)
    answer, sections = write_up.answer, list(write_up.sections)
    if is_raw := not sources_of([*answer, *claims_of(sections)]):
        found = zip(run.web_questions, run.steps, strict=False)
        sections += [Section(plain(question), step.claims) for question, step in found]
    claims = [*answer, *claims_of(sections)]
    unread = [each for each in knowledge.sources if is_raw and not each.is_context]
    sources = list(dict.fromkeys([*sources_of(claims), *unread]))
    unverified = dict.fromkeys(c.text for c in [*claims, *claims_of(run.steps)] if not c.sources)
    gaps = _gaps(run, knowledge, write_up, cut_short)

    lead = _cited_lines(answer, sources) or _cited_lines(claims, sources)
    title = plain(run.question)[:MAX_TITLE_CHARACTERS].strip()
    short = [f"**{title}**", NOT_WRITTEN_UP if is_raw and lead else ""]
    short.append(_bullets(lead[:MAX_ANSWER_CLAIMS]) or ("" if unread else NOTHING))
    if unread:
        short.append("The report lists places in company knowledge that match, and are unread.")
    if unverified:
        short.append(f"Statements with no source, set apart in the report: {len(unverified)}.")
    if gaps:
        short.append(f"**This research is incomplete.**\n{_bullets(gaps)}")

    parts = [
        ("What is missing", _bullets(gaps)),
        ("Answer", _bullets(_cited_lines(answer, sources))),
        *((each.heading, _bullets(_cited_lines(each.claims, sources))) for each in sections),
        ("Matches in company knowledge, not yet read", _bullets(map(_link, unread))),
        (UNVERIFIED, f"{UNVERIFIED_WARNING}\n\n{_bullets(unverified)}" if unverified else ""),
        ("Sources", "\n".join(f"{n}. {_link(each)}" for n, each in enumerate(sources, 1))),
    ]
    report = "\n\n".join(f"## {heading}\n\n{body}" for heading, body in parts if body)
    trusted = {each.url for each in sources}
    return Result(
        disable_links(title, ()),
        disable_links("\n\n".join(filter(None, short)), trusted),
        disable_links(report, trusted) if sources or unverified else "",
        is_whole=not gaps,
    )


def _gaps(run: Run, knowledge: Knowledge, write_up: WriteUp, cut_short: str) -> list[str]:
    problems = [step.problem for step in run.steps]
    problems += [cut_short] * (len(run.web_questions) - len(run.steps))
    asked = zip(run.web_questions, problems, strict=True)
    gaps = [f"Not fully answered: “{question}” {why}" for question, why in asked if why]
    gaps += knowledge.problems
    if write_up.problem:
        gaps.append(f"The findings were not written up. {write_up.problem}")
    return list(map(plain, gaps))


def _cited_lines(claims: Iterable[Claim], sources: Sequence[Citation]) -> list[str]:
    def mark(source: Citation) -> str:
        number = sources.index(source) + 1
        return f"[[{number}]]({source.url})" if source.url else f"[{number}: {plain(source.label)}]"

    return [" ".join([c.text, *map(mark, c.sources)]) for c in claims if c.sources]


def _link(source: Citation) -> str:
    if source.url.partition("://")[2].startswith(source.label):  # a page, named only by its host
        return f"<{source.url}>"
    return f"[{plain(source.label)}]({source.url})" if source.url else plain(source.label)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
