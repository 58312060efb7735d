"""Connections, transactions, the schema and what differs between the databases."""
