"""Ridge regressions from the items of a history to the items to recommend."""
