import shlex
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from grokdesk.extras import install_command

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("extra", ["mcp", "openai", "otel", "postgres", "testing"])
def test_the_advice_names_this_python_and_the_extras_own_libraries(extra):
    words = shlex.split(install_command(extra))

    assert words[:4] == [sys.executable, "-m", "pip", "install"]
    wanted = PROJECT["optional-dependencies"][extra]
    assert set(map(Requirement, words[4:])) == set(map(Requirement, wanted))
