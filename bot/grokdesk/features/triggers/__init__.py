"""Triggers: work that a message, a reaction or a webhook sets off."""
