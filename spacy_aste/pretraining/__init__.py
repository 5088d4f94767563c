"""Multi-task pre-training of an encoder on reviews with ratings."""
