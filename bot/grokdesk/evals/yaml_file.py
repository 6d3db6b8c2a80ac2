"""Reads a file of cases, and names the case in which it is not valid YAML."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from grokdesk.errors import SetupError
from grokdesk.yaml_text import BadYaml, parse_yaml


def read_yaml(file: Path) -> Any:
    try:
        content = file.read_bytes()
        return parse_yaml(content)
    except OSError as error:
        raise SetupError(f"{file} cannot be read: {error.strerror}.") from None
    except BadYaml as error:
        raise SetupError(f"{file}{_case_at(content, error.line)}, {error}.") from None


def _case_at(content: bytes, line: int) -> str:
    """Name the last case that begins by this line, in a file that may not parse."""
    names: list[Any] = []
    previous = None
    with suppress(yaml.YAMLError, ValueError, OverflowError):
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
