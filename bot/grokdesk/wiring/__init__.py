"""Connects the core's handlers, commands and panels."""
