"""Models that read the items' text."""
