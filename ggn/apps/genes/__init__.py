"""Similarity measures for terms and for sets of terms, and the function `genes`."""
