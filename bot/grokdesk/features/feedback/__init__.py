"""Thumbs under each answer, and what admins learn from them."""
