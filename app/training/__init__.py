"""The schedule, the worker and the training run."""
