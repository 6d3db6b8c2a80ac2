"""Measures the search of Slack and documents: its quality, and its speed at scale."""
