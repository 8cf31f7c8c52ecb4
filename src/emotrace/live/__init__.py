"""`emotrace live`: sources of samples, the loop that runs a model on them, and where rows go."""
