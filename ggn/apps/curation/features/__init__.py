"""The features by which candidate parents are ranked."""
