"""Private: hierarchies, the labels of their nodes, and the readers of their file formats."""
