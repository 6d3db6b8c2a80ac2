"""Switching actions and tools from Slack."""
