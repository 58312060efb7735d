"""From valid rows to the store: staged first, then applied by a job."""
