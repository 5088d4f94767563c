"""The corpus reader, the curriculum, scoring and the training run."""
