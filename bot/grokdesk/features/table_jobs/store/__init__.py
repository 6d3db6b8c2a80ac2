"""The SQL of table jobs."""
