"""The registry of methods, the paper's 17 baselines, and the other geometries."""

from ggn.embeddings.registry import register_kind

register_kind("classic", "ggn.baselines.classic:ClassicModel")
