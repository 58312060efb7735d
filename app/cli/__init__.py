"""The commands, which wire the processes together."""
