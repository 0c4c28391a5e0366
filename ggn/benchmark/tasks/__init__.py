"""Each task writes a method's training data, and scores the fitted model."""
