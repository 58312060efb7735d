"""Nextpick: a REST recommendation service."""
