"""The agent's SQL."""
