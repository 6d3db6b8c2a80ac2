"""Jobs in a thread: proposed on a card, followed in one message, and returned as a file."""
