"""Each file format, read into one kind of table."""
