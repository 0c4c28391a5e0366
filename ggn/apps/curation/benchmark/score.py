"""Score a model's or a published system's first parents for a taxonomy's test terms."""

from typing import Any, cast

import numpy as np

from ggn.apps.curation.benchmark.entries import PUBLISHED_SYSTEMS, TAXONOMY_FILES
from ggn.apps.curation.benchmark.taxonomies import Taxonomy, compare_parents, compute_leaf_f1
from ggn.apps.curation.methods.text_map.model import TextMap
from ggn.apps.curation.model import Suggester
from ggn.apps.curation.texts import TermTexts
from ggn.benchmark.tasks.steps import ScoreContext
from ggn.core.io.files import describe_file
from ggn.embeddings.load import load_model


def predict_first_parents(model: Suggester | TextMap, new: TermTexts) -> list[str]:
    """For a Suggester, these are the first rows of `ggn suggest --names`."""
    if isinstance(model, TextMap):
        return model.ids[model.score_texts(new).argmax(1)].tolist()
    new = model.prepare_terms(new)
    blocks = (model.signals.build_queries(new[x]) for x in model.signals.split_blocks(len(new)))
    first = [model.rank_parents(queries, "new").parents[:, 0] for queries in blocks]
    return model.ids[np.concatenate(first)].tolist()


def score_first_parents(job: ScoreContext) -> dict[str, Any]:
    """`job.truth` ends with the published systems' predictions, which need no model."""
    taxonomy = Taxonomy(job.truth[: len(TAXONOMY_FILES)])
    new = taxonomy.get_held_out_terms("test")
    if job.models:
        model = cast("Suggester | TextMap", load_model(job.models[0]))
        positions = [(parent, "") for parent in predict_first_parents(model, new.texts)]
    else:
        files = dict(zip(PUBLISHED_SYSTEMS, job.truth[len(TAXONOMY_FILES) :], strict=True))
        positions = taxonomy.read_predictions(files[job.variant])
    return {
        "files": list(map(describe_file, job.truth)),
        "queries": new.ids,
        "leaves": new.is_leaf.tolist(),
        "right": compare_parents([parent for parent, _ in positions], new),
        "leaf_f1": compute_leaf_f1(positions, new),
    }
