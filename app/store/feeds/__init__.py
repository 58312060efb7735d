"""Reads and writes that span tables: the change log, histories, summaries and dumps."""
