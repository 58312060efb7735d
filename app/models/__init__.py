"""One file per model, and the few scorers that they share."""
