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
empty=$(du -sk venv | cut -f1)
venv/bin/pip install --quiet -c "$checkout/constraints.txt" dist/grokdesk-*.whl
whole=$(du -sk venv | cut -f1)
echo "The environment takes $((whole / 1024)) MB, of which $((empty / 1024)) MB was there before."
# pip's own size differs between Pythons, and is not ours.
[ $((whole - empty)) -lt $((200 * 1024)) ] || { echo "A default install must be under 200 MB." >&2; exit 1; }

bare() { env -i PATH=/usr/bin:/bin HOME="$away" LANG=C.UTF-8 COLUMNS=200 "$@" </dev/null; }
shows() { grep -q -- "$1" out || { cat out; echo "The wheel's output lacks: $1" >&2; exit 1; }; }

bare venv/bin/grokdesk demo >out
shows "Approved by"
shows "This story needs the mcp extra"
bare venv/bin/grokdesk init bot --non-interactive >out
shows "pip install 'pytest"
shows "playbooks/incident-review/template.md"
bare venv/bin/python -c 'import openpyxl, mammoth
from grokdesk_actions._report.rendering import render
for text, made in ("Café ✅ שלום", "pdf"), ("東京", "docx"):  # which needs the fonts extra
    assert render("Q3", text, [], [], "pdf", str).format == made
from importlib.resources import files
assert files("grokdesk").joinpath("demo/playground/static/index.html").is_file()'
echo "The wheel installs, and plays the demo."
