"""Measures of a scorer on a graph, and their confidence intervals."""
