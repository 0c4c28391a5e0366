"""Embed the nodes of a hierarchy as low-rank Gaussians.

The names in ``__all__`` are the public API. Every submodule is private and may change.
"""

import re
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

# These register their kinds of model, and need the standard library only.
import ggn.apps.curation
import ggn.baselines
import ggn.gaussians  # noqa: F401
from ggn.core.version import VERSION

if TYPE_CHECKING:
    from ggn.apps.curation.suggest import suggest as suggest
    from ggn.apps.diagnosis.match import match as match
    from ggn.apps.enrichment.enrich import enrich as enrich
    from ggn.apps.enrichment.summarise import summarise as summarise
    from ggn.apps.genes.genes import gene_similarity as gene_similarity
    from ggn.apps.genes.genes import genes as genes
    from ggn.apps.genes.result import GeneScores as GeneScores
    from ggn.benchmark.leaderboard import leaderboard as leaderboard
    from ggn.core.errors import GgnError as GgnError
    from ggn.embeddings.evaluate import evaluate as evaluate
    from ggn.embeddings.vectors import VectorEmbedding as VectorEmbedding
    from ggn.gaussians.embedding import GaussianEmbedding as GaussianEmbedding
    from ggn.gaussians.load import load as load
    from ggn.gaussians.plot import plot as plot
    from ggn.gaussians.term_encoder import TermEncoder as TermEncoder
    from ggn.gaussians.train import train as train
    from ggn.graph2gauss.model import Graph2Gauss as Graph2Gauss
    from ggn.graph2gauss.train import train_graph2gauss as train_graph2gauss
    from ggn.ontology.graph import Graph as Graph
    from ggn.ontology.load import read_graph as read_graph
    from ggn.ontology.search import search as search
    from ggn.ontology.statistics import info as info

__version__ = VERSION
# The imports above are the one list of public names, and each runs on first use. lazy-loader does
# the same, but the Snakefile imports this package where only Snakemake is installed.
_IMPORTS = re.findall(r"from (ggn\S+) import \(?\s*(\w+) as", Path(__file__).read_text("utf-8"))
_MODULES = {name: module for module, name in _IMPORTS}
__all__ = sorted(_MODULES)


@cache
def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'ggn' has no attribute {name!r}")
    if name == "leaderboard":  # its published rows include the applications' methods
        import_module("ggn.apps.registry").register_applications()
    value = getattr(import_module(_MODULES[name]), name)
    if not isinstance(value, type):
        value = import_module("ggn.core.argument_types").report_argument_types(value)
        value.__module__ = __name__  # where pickle finds it
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
