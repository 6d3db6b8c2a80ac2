"""Reads YAML so that what was typed is what is tested."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from grokdesk.errors import SetupError

CUT_BY_COMMENT = "YAML takes ` #` for a comment, so put this text in quotes"
# As in JSON. YAML 1.1 would also convert `no`, `9:30`, `007`, `1.50` and dates.
PLAIN_VALUES = {
    "bool": "true|false|True|False",
    "null": "null|~|",
    "int": "0|-?[1-9][0-9]*",
    "float": r"-?(0|[1-9][0-9]*)\.[0-9]*[1-9]",
    "merge": "<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is here twice", key.start_mark)
            seen.add(str(key.value))
        return node

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, KeyError, AttributeError):
            raise yaml.MarkedYAMLError(
                None, None, "it misfits its !!tag", node.start_mark
            ) from None

    def scan_plain(self) -> Any:
        token: Any = super().scan_plain()
        is_same_line = self.line == token.end_mark.line
        if is_same_line and self.peek() == "#" and self.peek(1).isalnum():
            raise yaml.MarkedYAMLError(None, None, CUT_BY_COMMENT, token.end_mark)
        return token


for _kind, _pattern in PLAIN_VALUES.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"({_pattern})$"), None)


def read_yaml(file: Path) -> Any:
    try:
        content = file.read_bytes()
        return yaml.load(content, _Loader)
    except OSError as error:
        raise SetupError(f"{file} cannot be read: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise SetupError(f"{file}{_case_at(content, line)}, line {line}: {cause}.") from None
    except yaml.YAMLError:
        raise SetupError(f"{file} is not plain UTF-8 text. Save it as UTF-8.") from None


def _case_at(content: bytes, line: int) -> str:
    """Name the last case that begins by this line, in a file that may not parse."""
    names: list[Any] = []
    previous = None
    with suppress(yaml.YAMLError):
        tokens: Any = yaml.scan(content)
        for token in tokens:
            if token.start_mark.line >= line:
                break
            if isinstance(token, yaml.ScalarToken):
                if previous == "name":
                    names.append(token)
                previous = token.value
    # An argument can be called `name` too, but is indented further.
    own = [each for each in names if each.start_mark.column <= names[0].start_mark.column]
    return f", case “{own[-1].value}”" if own else ""
