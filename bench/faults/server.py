"""A throw-away PostgreSQL with its own folder and port, which can be crashed."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from grokdesk.testing.ports import reserved_port


class Server:
    def __init__(self, folder: Path, port: int) -> None:
        search = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
        if not (initdb := shutil.which("initdb", path=os.pathsep.join(search))):
            raise RuntimeError("This needs PostgreSQL's initdb. On Debian: apt install postgresql")
        self._programs = Path(initdb).parent
        self._folder = folder
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._port = port
        self._password = uuid4().hex
        self.url = f"postgresql://postgres:{self._password}@127.0.0.1:{self._port}"

    def create(self) -> None:
        (self._folder / "password").write_text(self._password)
        if self._user:
            shutil.chown(self._folder, self._user)
            shutil.chown(self._folder / "password", self._user)
        self._run(
            "initdb", "-Upostgres", "--pwfile=password", "-Amd5", "-EUTF8", "--no-locale", "-N"
        )

    def start(self) -> None:
        self._run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k '' -F")

    def crash(self) -> None:
        """Stop at once, with no checkpoint."""
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-m", "immediate")

    def _run(self, program: str, *arguments: str) -> None:
        # Not subprocess's own `user`, which needs a full fork, and gRPC's threads can crash that.
        as_user = ["runuser", "-u", self._user, "--"] if self._user else []
        subprocess.run(
            [*as_user, self._programs / program, "-D", "data", *arguments],
            cwd=self._folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )


@contextmanager
def throw_away_server() -> Iterator[Server]:
    """Its `url` is the superuser's, and names no database."""
    with TemporaryDirectory(prefix="grokdesk-postgres-") as folder, reserved_port() as port:
        server = Server(Path(folder), port)
        server.create()
        try:
            server.start()
            yield server
        finally:
            server.crash()
