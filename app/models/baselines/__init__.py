"""The models that every version has, and that the others fall back to."""
