"""One linear map from a term's texts, with a head of Gaussians, of points or of boxes."""
