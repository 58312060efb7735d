"""Loops of the blends."""
