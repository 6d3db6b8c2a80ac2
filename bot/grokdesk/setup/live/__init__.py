"""First contact with the real services, for `grokdesk doctor --live` and `make test-live`."""
