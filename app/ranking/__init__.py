"""From the models' scores to answers: the list pipeline, predicted ratings, and the catalogue that both read."""
