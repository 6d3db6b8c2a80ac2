"""The manual's examples and links work as written."""

import inspect
import json
import re
import shlex
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from docs import manifest_page
from grokdesk.cli import main
from grokdesk.config import parsing
from grokdesk.declare.loading import load_actions
from grokdesk.errors import SetupError

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "examples/README.md"])
MARKDOWN = MarkdownIt().enable("table")
# The command itself, the operations page's `bot` function, and the image's entry point.
PROGRAM = r"(?:\S*bin/)?grokdesk|bot|docker compose (?:run --rm|exec grokdesk) grokdesk"
COMMAND = re.compile(rf"(?:^|[;&|(])\s*(?:\$ |\w+=\S+ )*(?:{PROGRAM}) +([^|;&<>)#]+)")


@cache
def tokens(page):
    outer = MARKDOWN.parse(page.read_text(encoding="utf-8"))
    return [each for token in outer for each in (token, *(token.children or ()))]


def blocks(page, *languages):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info in languages]


def shell_lines(page):
    return "".join(blocks(page, "sh", "bash", "console")).replace("\\\n", " ").splitlines()


def anchors(page):
    found = tokens(page)
    titles = [found[at + 1].content for at, t in enumerate(found) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def link_faults(page):
    for token in tokens(page):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and not (url := urlsplit(link)).scheme:
            target = page.parent / unquote(url.path) if url.path else page
            if not target.exists() or (url.fragment and url.fragment not in anchors(target)):
                yield link


def make_faults(page):
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text(encoding="utf-8"))
    code = [*shell_lines(page), *(t.content for t in tokens(page) if t.type == "code_inline")]
    named = re.findall(r"(?m)(?:^|&& |sudo )make ([a-z][\w-]*)", "\n".join(code))
    return [name for name in named if name not in targets]


def parse(command, words):
    """Parse as click would, but open no file and run nothing."""
    context = click.Context(command)
    values, rest, _ = command.make_parser(context).parse_args(list(words))
    if {"--help", "--version"} & set(words[:1]):
        return
    if isinstance(command, click.Group):
        _, subcommand, rest = command.resolve_command(context, rest)
        parse(subcommand, rest)
        return
    if rest:
        raise click.UsageError(f"unexpected {rest}")
    for parameter in command.params:
        value = values.get(parameter.name)
        if parameter.required and not isinstance(value, str | list | tuple):
            raise click.MissingParameter(param=parameter)
        if isinstance(value, str) and not isinstance(parameter.type, click.Path | click.File):
            parameter.type.convert(value, parameter, context)


def command_faults(page):
    for line in shell_lines(page):
        for arguments in COMMAND.findall(line):
            try:
                parse(main, shlex.split(arguments))
            except click.UsageError as error:
                yield f"{line}: {error.format_message()}"


def manifest_faults(page):
    shipped = load_actions(page.parent / "actions").actions
    for block in blocks(page, "json"):
        try:
            raw = parsing.decode(block.encode())
            if page.parent.name == "examples":  # its blocks are entries of `actions`
                raw = {"actions": raw}
            variables = dict.fromkeys(parsing.VARIABLE.findall(block), "value")
            for name, rule in parsing.validate(raw, variables).actions.items():
                if name in shipped and rule.enabled:
                    shipped[name].parse_options(rule.options)
        except (SetupError, ValueError) as error:
            yield str(error)


@pytest.mark.parametrize("check", [link_faults, make_faults, command_faults, manifest_faults])
def test_every_page_is_right(check):
    faults = {str(page.relative_to(ROOT)): list(check(page)) for page in PAGES}
    assert {page: found for page, found in faults.items() if found} == {}


@pytest.mark.parametrize(
    ("check", "text"),
    [
        (link_faults, "[a](absent.md)"),
        (link_faults, "![a](absent.png)"),
        (link_faults, "# Here\n[a](#there) [b](#here)"),
        (make_faults, "`make tea`, `make test`"),
        (command_faults, "```sh\n.venv/bin/grokdesk fly\n```"),
        (command_faults, "```sh\ngrokdesk batch list \\\n --all-of-them\n```"),
        (command_faults, "```sh\ngrokdesk audit --format yaml\n```"),
        (command_faults, "```sh\ngrokdesk backup\n```"),
        (command_faults, "```sh\ncd /srv && PORT=1 bot fly\n```"),
        (manifest_faults, '```json\n{"limit": {}}\n```'),
        (manifest_faults, '```json\n{"actions": {"send_alert": {"enabled": true}}}\n```'),
    ],
)
def test_a_mistake_in_a_page_is_found(check, text, tmp_path):
    (page := tmp_path / "page.md").write_text(text)
    assert len(list(check(page))) == 1


def test_the_readme_lists_every_page():
    linked = {token.attrs.get("href") for token in tokens(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - linked == set()


def test_the_manifest_reference_is_what_make_schema_writes():
    assert manifest_page.PAGE.read_text(encoding="utf-8") == manifest_page.page()


def python_examples():
    """Each Python block's test, with the page's other blocks as the project's action files."""
    for page in PAGES:
        found = blocks(page, "python")
        tests = [(block, name) for block in found for name in re.findall(r"def (test_\w+)", block)]
        files = [block for block in found if "def test_" not in block]
        for block, name in tests or [("", None)] * bool(files):
            yield pytest.param(page, files, block, name, id=f"{page.stem}-{name}")


@pytest.mark.parametrize(("page", "files", "block", "name"), list(python_examples()))
async def test_python_examples_load_and_pass(office, request, page, files, block, name):
    (folder := office.folder / "actions").mkdir(exist_ok=True)
    for number, source in enumerate(files):
        (folder / f"example_{number}.py").write_text(source, encoding="utf-8")
    assert load_actions(folder).problems == []
    for fragment in blocks(page, "json"):
        office.configure(**json.loads(fragment))
    await office.restart()

    if name:
        exec(block, example := {})
        fixtures = inspect.signature(example[name]).parameters
        await example[name](**{each: request.getfixturevalue(each) for each in fixtures})
