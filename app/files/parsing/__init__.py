"""From a table of cells to valid rows."""
