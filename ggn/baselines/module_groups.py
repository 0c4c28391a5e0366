"""Groups of modules for the field `modules` of methods, tasks and outputs.

A workflow job is stale when one of its modules changes. See benchmark/workflow/source_code.py.
"""


def qualify_modules(package: str, names: str) -> tuple[str, ...]:
    """Prefix each of the space-separated `names` with "ggn.`package`."."""
    return tuple(f"ggn.{package}.{name}" for name in names.split())


TORCH = qualify_modules("core", "torch_settings")
INFORMATION_CONTENT = qualify_modules("ontology", "information_content")
NAMES = qualify_modules("ontology", "lexicon names words")
GAUSSIAN_MODEL = qualify_modules("gaussians", "embedding energy parameters")
_GAUSSIAN_TRAINING = GAUSSIAN_MODEL + qualify_modules("gaussians", "settings training_loop")
# Without the objective's own module.
GGN_TRAINING = (
    *_GAUSSIAN_TRAINING,
    *qualify_modules("gaussians", "fit pretraining backends objectives.__init__ proposal schedule"),
    *TORCH,
)
PARENTS_TRAINING = _GAUSSIAN_TRAINING + qualify_modules("gaussians", "parents") + NAMES
GRAPH2GAUSS_SPLITS = (
    *qualify_modules("graph2gauss", "splits training_set"),
    *("ggn.ontology.network", "ggn.embeddings.metrics.statistics"),
)
GRAPH2GAUSS = ("ggn.graph2gauss", *GRAPH2GAUSS_SPLITS, *_GAUSSIAN_TRAINING, *TORCH)
# What an application's task can call.
LIBRARY = (
    *("ggn.ontology", "ggn.embeddings", "ggn.gaussians", "ggn.baselines.similarity_formulas"),
    *TORCH,
)
