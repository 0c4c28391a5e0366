"""The experiments of the Graph2Gauss poster."""
