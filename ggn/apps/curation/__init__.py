"""`suggest`: likely parents for terms and new names."""

from ggn.embeddings.registry import register_kind

register_kind("suggester", "ggn.apps.curation.model:Suggester")
register_kind("heuristic", "ggn.apps.curation.methods.heuristics:Heuristic")
register_kind("text map", "ggn.apps.curation.methods.text_map.model:TextMap")
