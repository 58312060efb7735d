"""Loops of the neighbour models."""
