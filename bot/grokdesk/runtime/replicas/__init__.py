"""Several bots on one PostgreSQL, which share its queue."""
