"""The objective `parents`: Gaussians that rank direct parents, encoded from edges or names."""
