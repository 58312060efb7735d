"""Timings and accuracy experiments. Run `python -m benchmarks --help`."""
