"""Validated records, sparse interactions and features."""
