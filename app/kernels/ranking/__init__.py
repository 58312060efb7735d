"""Loops that turn scores into replies."""
