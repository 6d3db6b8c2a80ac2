"""What `grokdesk init` makes, and the checks that it shares with `grokdesk doctor`."""
