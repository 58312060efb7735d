"""One retrain: the plan, model selection, the quality gate, the final fit and publishing."""
