"""Slack's messages as the model should read them."""
