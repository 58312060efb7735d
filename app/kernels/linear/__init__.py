"""Loops of the item-to-item regressions."""
