"""Connections, transactions and migrations. It knows no table."""
