"""The Model and Scorer protocols, vector and shape embeddings, their files, and `evaluate`."""

from ggn.embeddings.registry import register_kind

register_kind("vectors", "ggn.embeddings.vectors:VectorEmbedding", "vectors")
register_kind("shapes", "ggn.embeddings.shapes:ShapeEmbedding")
