"""A strict Slack on loopback, for the real slack-bolt and slack-sdk to talk to."""

from .delivery import Delivery
from .faults import LOST_REPLY, Fault, Gate
from .inputs import Modal
from .message import File, Message, Surface, Task
from .server import SlackStandIn
from .workspace import Conversation, User

__all__ = [
    "LOST_REPLY",
    "Conversation",
    "Delivery",
    "Fault",
    "File",
    "Gate",
    "Message",
    "Modal",
    "SlackStandIn",
    "Surface",
    "Task",
    "User",
]
