"""The results as JUnit XML, and as one HTML page that needs nothing else."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from grokdesk.evals.matching import as_text
from grokdesk.evals.results import Result, Run, spread

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
p, ul, h3, h4 { margin: .3rem 0 } ul { padding: 0; list-style: none }
header { margin-bottom: 1.5rem } h4 { margin-top: .8rem }
details { border-top: 1px solid #8885; padding: .6rem 0 } summary { cursor: pointer }
small { opacity: .75 } summary small { display: block; margin-left: 1.1rem }
summary b { display: inline-block; width: 4rem }
.sides { display: grid; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); gap: 1rem }
article { background: #8881; border-radius: 6px; padding: .5rem .9rem; margin: .5rem 0 }
article p, pre { white-space: pre-wrap } article p b { margin-right: .5rem }
pre { font-size: 13px; margin: .3rem 0; max-height: 14rem; overflow: auto }
.passed, .better { color: light-dark(#116329, #56d364) }
.failed, .worse, .flaky { color: light-dark(#b3191f, #ff8580) }
.error { color: light-dark(#8a5a00, #e3b341) }
"""


def printable(text: str) -> str:
    """Replace what XML cannot hold, and what a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def junit_xml(results: Sequence[Result]) -> str:
    root = Element("testsuites")
    suite = SubElement(
        root,
        "testsuite",
        name="grokdesk eval",
        tests=str(len(results)),
        failures=str(sum(each.is_regression for each in results)),
        errors=str(sum(each.verdict == "error" for each in results)),
    )
    for result in results:
        case, seconds = result.case, sum(run.seconds for run in result.runs)
        names = {"classname": str(case.file.with_suffix("")), "name": case.name}
        test = SubElement(suite, "testcase", names, time=f"{seconds:.3f}")
        if result.is_regression or result.verdict == "error":
            kind = "failure" if result.is_regression else "error"
            SubElement(test, kind, message=result.faults[0]).text = "\n".join(result.faults)
        _add(test, "system-out", f"{result.verdict}: {result.figures}")
    return printable(tostring(root, encoding="unicode", xml_declaration=False)) + "\n"


def html_page(results: Sequence[Result], labels: Sequence[str], summary: Sequence[str]) -> str:
    page = Element("html", lang="en")
    head, body = SubElement(page, "head"), SubElement(page, "body")
    SubElement(head, "meta", charset="utf-8")
    SubElement(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": POLICY})
    _add(head, "title", "Grokdesk evaluation")
    _add(head, "style", STYLE)
    header = SubElement(body, "header")
    _add(header, "h1", "Grokdesk evaluation")
    for line in summary:
        _add(header, "p", line)
    for result in sorted(results, key=lambda each: (not each.is_regression, not each.faults)):
        details = SubElement(body, "details", {"open": ""} if result.is_regression else {})
        title = SubElement(details, "summary")
        _add(title, "b", result.verdict, result.verdict).tail = f" {result.case.name}"
        judged = " · model-judged" if result.case.expect.rubric else ""
        _add(title, "small", f"{result.case.file} · {result.figures}{judged}")
        sides = _add(details, "div", "", "sides")
        for label, runs in zip(labels, (result.runs, result.baseline), strict=False):
            side = SubElement(sides, "section")
            if result.baseline:
                _add(side, "h3", label)
            for run in runs:
                _add_run(SubElement(side, "article"), run)
    return f"<!doctype html>\n{printable(tostring(page, encoding='unicode', method='html'))}\n"


def _add_run(article: Element, run: Run) -> None:
    if run.error:
        _add(article, "p", run.error, "error")
    checks = SubElement(article, "ul")
    for check in run.checks:
        mark, kind = ("✓", "passed") if check.passed else ("✗", "failed")
        _add(checks, "li", f"{mark} {check}", kind)
    if run.said:
        _add(article, "h4", "Conversation")
    for name, text in run.said:
        _add(SubElement(article, "p"), "b", name).tail = f" {text}"
    if run.calls:
        _add(article, "h4", "Calls")
    for call in run.calls:
        result = f"\n→ {call.result}" if call.result else ""
        _add(article, "pre", f"{call.name} {as_text(call.arguments)}{result}")
    if run.sources:
        _add(article, "h4", "Sources")
        _add(article, "pre", "\n".join(run.sources))
    _add(article, "small", ", ".join(spread([run])[1:]))


def _add(parent: Element, tag: str, text: str, kind: str = "") -> Element:
    child = SubElement(parent, tag, {"class": kind} if kind else {})
    child.text = text
    return child
