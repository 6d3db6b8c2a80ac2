"""What an operator sees: health, metrics, traces, and a log line for each turn."""
