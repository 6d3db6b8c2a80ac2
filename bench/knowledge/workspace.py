"""A folder with a manifest and a database, driven through `grokdesk knowledge`."""

import json
import os
import subprocess
import sys
import time
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from grokdesk.records import Json

SOURCE = "docs"


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    cpu_seconds: float
    peak_mb: float


class Workspace:
    def __init__(
        self, folder: Path, database: str = "", embedding_model: str | None = None
    ) -> None:
        self.folder = folder
        self.database = database or str(folder / "grokdesk.db")
        self.documents = folder / SOURCE
        self.documents.mkdir(parents=True)
        knowledge = {
            "slack": {"enabled": True},
            "sources": {SOURCE: {"path": SOURCE}},
            "embedding_model": embedding_model,
        }
        (folder / "manifest.json").write_text(json.dumps({"knowledge": knowledge}))

    def run(self, *arguments: str, lines: Iterable[str] = ()) -> Run:
        """Run `grokdesk knowledge ...` with no tokens, and these lines as its input."""
        own = ("GROKDESK_", "SLACK_", "XAI_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        env["GROKDESK_DATABASE"] = self.database
        command = [sys.executable, "-m", "grokdesk", "knowledge", *arguments]
        given, printed = self.folder / "input.txt", self.folder / "output.txt"
        given.write_text("".join(" ".join(line.split()) + "\n" for line in lines))
        started = time.monotonic()
        with given.open() as stdin, printed.open("w") as stdout:
            process = subprocess.Popen(
                command, cwd=self.folder, env=env, stdin=stdin, stdout=stdout
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        seconds, cpu_seconds = time.monotonic() - started, usage.ru_utime + usage.ru_stime
        return Run(printed.read_text(), seconds, cpu_seconds, usage.ru_maxrss / 1024)

    def import_export(
        self,
        channels: Mapping[str, str],
        users: Mapping[str, str],
        histories: Iterable[tuple[str, Sequence[Json]]],
    ) -> Run:
        """Write an export as Slack does, and import it. The mappings give each name's id."""
        with zipfile.ZipFile(self.folder / "export.zip", "w", zipfile.ZIP_DEFLATED) as export:
            listed = [{"id": id, "name": name} for name, id in channels.items()]
            people = [{"id": id, "name": name, "real_name": name} for name, id in users.items()]
            export.writestr("channels.json", json.dumps(listed))
            export.writestr("users.json", json.dumps(people))
            for channel, messages in histories:
                days = defaultdict(list)
                for message in messages:
                    days[time.strftime("%F", time.gmtime(float(message["ts"])))].append(message)
                for day, posted in days.items():
                    export.writestr(f"{channel}/{day}.json", json.dumps(posted))
        return self.run("import", "export.zip")
