"""What an operator sees: health, metrics, traces, and a log line for each turn."""

from grokdesk.monitoring.health import Health
from grokdesk.monitoring.listener import serving
from grokdesk.monitoring.metrics import Metrics
from grokdesk.monitoring.scraping import Levels
from grokdesk.monitoring.taps import WatchedModel, watched_chat
from grokdesk.monitoring.tracing import open_tracer
from grokdesk.monitoring.turns import Watcher

__all__ = [
    "Health",
    "Levels",
    "Metrics",
    "WatchedModel",
    "Watcher",
    "open_tracer",
    "serving",
    "watched_chat",
]
