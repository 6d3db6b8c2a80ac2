"""Logs that hold neither secrets nor anybody's words."""

import logging
import re
import sys
import traceback
from collections.abc import Callable

from grokdesk.extras import without

with without("rich", "greenlet"):  # 6 MB
    import structlog
    from structlog.typing import EventDict, WrappedLogger


def configure(redact: Callable[[str], str]) -> None:
    """Send our log and the libraries' to standard error, as JSON unless it is a terminal."""
    render = (
        structlog.dev.ConsoleRenderer()
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.contextvars.merge_contextvars,
                structlog.stdlib.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                _trace_without_message,
                lambda logger, level, event: redact(str(render(logger, level, event))),
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("grokdesk").setLevel(logging.INFO)
    logging.getLogger("asyncio").addFilter(_without_values)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


def _without_values(record: logging.LogRecord) -> bool:
    # After its first words, asyncio quotes a callback's arguments or a task's exception.
    record.msg, record.args = re.split(r"[(<\n]", record.getMessage())[0], ()
    return True


def _trace_without_message(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    # An exception's message often quotes the text that caused it.
    info = event.pop("exc_info", None)
    error = info[1] if isinstance(info, tuple) else sys.exception() if info is True else info
    if isinstance(error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)
        event["error"] = type(error).__name__
        event["trace"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    return event
