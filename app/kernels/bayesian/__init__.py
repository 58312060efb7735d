"""Loops of `bayes_mf`."""
