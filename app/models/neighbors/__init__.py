"""Models that compare users or items directly."""
