"""Implementations of the training recipes, by library."""
