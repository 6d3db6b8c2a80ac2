"""The actions that ship with Grokdesk, one a file, on the public API only."""
