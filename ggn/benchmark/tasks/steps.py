"""The arguments of a task's prepare and score functions."""

from collections.abc import Mapping
from typing import NamedTuple


class PrepareContext(NamedTuple):
    split: str  # what follows the + in the data set's name
    graph: str
    sources: list[str]
    output: str


class ScoreContext(NamedTuple):
    variant: str  # the method, with its dimension and ablation
    models: list[str]
    training: list[str]  # the training file of each model
    truth: list[str]
    geometry: str | None = None  # of a user's file: a geometry, "auto" or "ranking"
    id_maps: Mapping[str, str] = {}  # by model file
