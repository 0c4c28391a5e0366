"""The prediction of parents that are not in the training graph."""
