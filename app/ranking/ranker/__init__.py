"""The second stage of the default list: a small network that reorders the first stage's best and what is trending."""
