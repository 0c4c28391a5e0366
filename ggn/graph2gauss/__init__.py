"""Graph2Gauss: an encoder from a node's attributes to its Gaussian."""
