"""The format of `evals/*.yaml`. Only `name`, `ask` and `expect` are needed.

    channels:                    # shared by the file's cases; so are people, results and run
      launch:
        private: false
        history:                 # oldest first, all within the last hour
          - priya: We moved the launch to 14 March.
    people:
      priya: {admin: true, tz: Europe/Paris, groups: [finance]}
    cases:
      - name: tells the team
        by: sam                  # the default
        in: general              # the default; or dm
        thread:                  # said before the question
          - sam: When do we launch?
          - grok: On 14 March.
        ask: "tell #launch that we are on track"     # or a list, asked one after another
        files: {plan.txt: Ship it., deck.pdf: {path: files/deck.pdf}}
        results:                 # text, JSON or {error: text}
          send_team_message: Posted.
        run: [query_internal_db] # read-only actions that may really run
        expect:
          calls:                 # [] means none at all
            - send_team_message: {channel: launch, message: {contains: on track}}
          not_calls: [create_schedule]
          says: [posted]
          not_says: [sorry]
          cites: [example.com]
          max_usd: 0.05
          rubric: It confirms in one sentence.

An argument is a value, {contains: text or list}, {matches: regex} or {schema: JSON Schema}.
Words are text or {matches: regex}. Case is ignored.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)

from grokdesk.errors import SetupError
from grokdesk.evals.matching import check_pattern, check_words
from grokdesk.evals.yaml_file import read_yaml

FOLDER = Path("evals")
BOT, DM = "grok", "dm"


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _call(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: {} if arguments is None else arguments for name, arguments in value.items()}
    return {value: {}} if isinstance(value, str) else value


Text = Annotated[str, Field(pattern=r"\S")]
Name = Annotated[Text, AfterValidator(lambda name: name.lstrip("#@").lower())]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
Said = Annotated[dict[Name, Text], Field(min_length=1, max_length=1)]
Words = Annotated[list[Annotated[Any, AfterValidator(check_words)]], BeforeValidator(_listed)]
Arguments = dict[str, Annotated[JsonValue, AfterValidator(check_pattern)]]
CallPattern = Annotated[
    dict[Text, Arguments], Field(min_length=1, max_length=1), BeforeValidator(_call)
]
CallPatterns = Annotated[list[CallPattern], BeforeValidator(_listed)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Person(_Part):
    id: str | None = Field(default=None, pattern=r"^[UW][A-Z0-9]+$")
    admin: bool = False
    guest: bool = False
    external: bool = False
    tz: str = "UTC"
    groups: list[Name] = []


class Channel(_Part):
    id: str | None = Field(default=None, pattern=r"^[CG][A-Z0-9]+$")
    private: bool = False
    shared: bool = False
    members: list[Name] | None = None  # by default, everyone
    history: list[Said] = []


class FileAt(_Part):
    path: Path  # from the case file's folder


class Expect(_Part):
    calls: CallPatterns | None = None
    not_calls: CallPatterns = []
    says: Words = []
    not_says: Words = []
    cites: Words = []
    max_usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    rubric: Text | None = None

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not self.model_dump(exclude_defaults=True):
            raise ValueError(f"give at least one of {', '.join(type(self).model_fields)}")
        return self


class Setting(_Part):
    """What a file's cases can share."""

    people: dict[Name, Annotated[Person, BeforeValidator(lambda traits: traits or {})]] = {}
    channels: dict[Name, Annotated[Channel, BeforeValidator(lambda traits: traits or {})]] = {}
    results: dict[str, JsonValue] = {}
    run: Texts = []


class Case(Setting):
    name: Text
    by: Name = "sam"
    place: Name = Field(default="general", alias="in")
    thread: list[Said] = []
    ask: Annotated[Texts, Field(min_length=1)]
    files: dict[Text, str | FileAt] = {}
    expect: Expect
    _file: Path = Path()

    @model_validator(mode="after")
    def _bot_only_answers(self) -> Self:
        before: dict[str, str] = {BOT: ""}
        for line in [*self.thread, {self.by: ""}]:
            if BOT in line and (BOT in before or not line[BOT]):
                raise ValueError(
                    f"{BOT} can only answer: put a person's line before each of its own"
                )
            before = line
        return self

    @property
    def file(self) -> Path:
        return self._file

    @property
    def actions(self) -> set[str]:
        """Every action or tool that it names."""
        patterns = [*(self.expect.calls or ()), *self.expect.not_calls]
        return {*self.results, *self.run, *(name for each in patterns for name in each)}

    def attachments(self) -> dict[str, bytes]:
        return {
            name: it.encode() if isinstance(it, str) else (self.file.parent / it.path).read_bytes()
            for name, it in self.files.items()
        }

    def error(self, cause: str) -> SetupError:
        return SetupError(f"{self.file}, case “{self.name}”: {cause}")


class _File(Setting):
    cases: list[Any] = Field(min_length=1)


def load_cases(paths: Sequence[Path]) -> list[Case]:
    """Read these files and folders, or `evals/`. Raises SetupError."""
    files: list[Path] = []
    for path in paths or [FOLDER]:
        found = sorted(each for each in path.glob("*") if re.fullmatch(r"[^.].*\.ya?ml", each.name))
        if not (found or path.is_file()):
            raise SetupError(f"There are no cases in {path}. The manual's Evals page shows one.")
        files += found or [path]
    return [case for file in dict.fromkeys(files) for case in _load_file(file)]


def _load_file(file: Path) -> list[Case]:
    written = read_yaml(file)
    if not isinstance(written, dict):
        raise SetupError(f"{file}: it must have `cases:`, with a list of cases under it.")
    try:
        shared = _File.model_validate(written)
    except ValidationError as error:
        raise SetupError(f"{file}: {_faults(error)}") from None
    cases: dict[str, Case] = {}
    for number, raw in enumerate(shared.cases, 1):
        try:
            case = Case.model_validate(raw)
        except ValidationError as error:
            which = f"“{raw['name']}”" if isinstance(raw, dict) and raw.get("name") else number
            raise SetupError(f"{file}, case {which}: {_faults(error)}") from None
        merged = {key: getattr(shared, key) | getattr(case, key) for key in _MERGED}
        case = case.model_copy(update=merged | {"run": shared.run + case.run})
        case._file = file
        if case.name in cases:
            raise case.error("another case in this file has this name.")
        try:
            case.attachments()
        except OSError as error:
            raise case.error(f"files: cannot read {error.filename}: {error.strerror}.") from None
        cases[case.name] = case
    return list(cases.values())


_MERGED = ("people", "channels", "results")
_PLAINER = {
    "extra_forbidden": "there is no such key",
    "missing": "it is missing",
    "model_type": "it must be keys and values",
    "string_pattern_mismatch": "it is blank or badly formed",
}


def _faults(error: ValidationError) -> str:
    def line(fault: Any) -> str:
        cause = _PLAINER.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        return ": ".join(filter(None, [".".join(map(str, fault["loc"])), cause]))

    return "; ".join(map(line, error.errors()))
