"""Checks against the real services, for `grokdesk doctor --live` and `make test-live`."""
