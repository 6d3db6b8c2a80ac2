#!/bin/sh
# What someone with only the wheel gets: no checkout, no extras and no keys.
set -eu
python=$1
checkout=$(cd "$(dirname "$0")/.." && pwd)
away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT
cd "$away"
unset PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1

"$python" -m pip wheel --quiet --no-deps --wheel-dir dist "$checkout"
"$python" -m venv venv
venv/bin/pip install --quiet -c "$checkout/constraints.txt" dist/grokdesk-*.whl

bare() { env -i PATH=/usr/bin:/bin HOME="$away" LANG=C.UTF-8 COLUMNS=200 "$@" </dev/null; }
shows() { grep -q -- "$1" out || { cat out; echo "The wheel's output lacks: $1" >&2; exit 1; }; }

bare venv/bin/grokdesk demo >out
shows "Approved by"
shows "This story needs the mcp extra"
bare venv/bin/grokdesk init bot --non-interactive >out
shows "pip install 'pytest"
shows "playbooks/incident-review/template.md"
bare venv/bin/python -c 'import openpyxl, typst
from importlib.resources import files
assert files("grokdesk").joinpath("demo/playground/static/index.html").is_file()'
echo "The wheel installs, and plays the demo."
