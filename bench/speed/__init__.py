"""The speed benchmark: the real process, and a bare bot, between the stand-ins."""
