"""Run each case with only the action that it expects on offer, to judge its arguments alone.

python evals/small-model/alone.py evals/held-out.yaml
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

suite = yaml.safe_load(Path(sys.argv[1]).read_bytes())
manifest = json.loads(Path(__file__).with_name("manifest.json").read_bytes())
for action, rule in manifest["actions"].items():
    cases = [c for c in suite["cases"] if any(action in call for call in c["expect"]["calls"])]
    alone = manifest | {"actions": {action: rule}}
    if action != "search_knowledge":
        del alone["knowledge"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "manifest.json").write_text(json.dumps(alone), encoding="utf-8")
        runs = [each for each in suite["run"] if each == action]
        written = yaml.safe_dump(suite | {"cases": cases, "run": runs})
        Path(folder, "cases.yaml").write_text(written, encoding="utf-8")
        subprocess.run(
            [sys.executable, "-m", "grokdesk", "eval", "cases.yaml", "--quick"],
            cwd=folder,
            env=os.environ | {"GROKDESK_MANIFEST": "manifest.json"},
        )
