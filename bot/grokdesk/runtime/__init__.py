"""The journal, the queues, events and background tasks."""
