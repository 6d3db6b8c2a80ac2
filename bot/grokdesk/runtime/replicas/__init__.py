"""Several bots on one PostgreSQL, with procrastinate as their queue."""
