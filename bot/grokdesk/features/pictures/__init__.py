"""Draws and changes pictures with xAI's image models."""
