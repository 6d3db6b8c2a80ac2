"""Connections, transactions and migrations. Tables are declared by the packages that own them."""
