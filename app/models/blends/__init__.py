"""The defaults: weighted combinations of the other models."""
