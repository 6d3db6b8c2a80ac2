"""A PostgreSQL URL: how to connect to it, and how to speak of it without its password."""

import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from grokdesk.config.secrets import Secrets
from grokdesk.errors import SetupError

# Notice a dead peer within seconds, and never settle on a standby. The URL may say otherwise.
_DEFAULTS = {
    "application_name": "grokdesk",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 1,
    "keepalives_count": 3,
    "tcp_user_timeout": 8000,
    "target_session_attrs": "read-write",
}
_MALFORMED = (
    "The PostgreSQL URL is malformed. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
    "and percent-encode any @, /, % or space in the password."
)


class Address:
    def __init__(self, url: str) -> None:
        # libpq's own complaints quote the text, and a stray @ or / makes a host of the password.
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            raise SetupError(_MALFORMED) from None
        host, port, name = (str(given.get(part, "")) for part in ("host", "port", "dbname"))
        if "@" in host + name or not re.fullmatch(r"[\d,]*", port):
            raise SetupError(_MALFORMED)
        self.parameters: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        self._name = f"postgresql://{host}{port and ':'}{port}/{name}"
        self._secrets = Secrets({"URL": url})

    def __str__(self) -> str:
        return self._secrets.redact(self._name)

    def explain(self, error: BaseException) -> str:
        """Only the first line: the others can quote a row."""
        return self._secrets.redact(str(error).partition("\n")[0])
