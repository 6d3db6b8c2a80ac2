"""Saved reports, and finding them again."""
