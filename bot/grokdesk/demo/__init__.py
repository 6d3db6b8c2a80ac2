"""The real bot between the two stand-ins, for trying it with no account."""
