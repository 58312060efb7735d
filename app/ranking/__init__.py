"""From scores to answers: filters, ties, clipping and fallbacks."""
