import json
import subprocess
import sys

PROGRAM = """
import logging, structlog
from grokdesk import logs

logs.configure(lambda line: line.replace("hunter2", "[secret]"))
logging.getLogger("library").warning("token hunter2 refused")
try:
    int("what Dana wrote")
except ValueError:
    structlog.get_logger().exception("request failed")
"""


def test_logs_say_where_a_fault_is_but_hold_no_secret_and_no_quoted_text():
    log = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True).stderr
    library, fault = map(json.loads, log.splitlines())
    assert library["event"] == "token [secret] refused"
    assert (fault["error"], len(fault["trace"])) == ("ValueError", 1)
    assert b"Dana" not in log
