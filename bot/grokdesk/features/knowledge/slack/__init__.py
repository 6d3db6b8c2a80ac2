"""Keeps the index in step with the channels that the bot is in."""
