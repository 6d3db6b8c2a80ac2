"""Reads YAML so that each value is what was typed. No tag builds an object."""

import re
from typing import Any

import yaml

CUT_BY_COMMENT = "YAML takes ` #` for a comment, so put this text in quotes"
# As in JSON. YAML 1.1 would also convert `no`, `9:30`, `007`, `1.50` and dates.
PLAIN_VALUES = {
    "bool": "true|false|True|False",
    "null": "null|~|",
    "int": "0|-?[1-9][0-9]*",
    "float": r"-?(0|[1-9][0-9]*)\.[0-9]*[1-9]",
    "merge": "<<",
}


class BadYaml(Exception):
    """Why a text is not valid YAML."""

    def __init__(self, cause: str, line: int) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(None, None, "a key must be text", key.start_mark)
            if key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is here twice", key.start_mark)
            seen.add(key.value)
        return node

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        # One entry a key, or merges of merges would double in size with each line.
        node.value = list({key.value: (key, value) for key, value in node.value}.values())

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


def parse_yaml(text: str | bytes) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadYaml(", ".join(filter(None, [error.context, error.problem])), line) from None
    except yaml.reader.ReaderError as error:
        line = len(text[: error.position + 1].splitlines())
        raise BadYaml("this is not plain UTF-8 text. Save it as UTF-8", line) from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise BadYaml(f"something from here on cannot be read ({error})", 1) from None
