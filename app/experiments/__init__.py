"""Experiments: who gets which arm, and what the outcome says."""
