"""Loops of the matrix factorization models."""
