"""What definitions and a sentence encoder add to `ggn suggest`, on data that is not reported on.

These are the validation terms of MeSH and SemEval-Food, and hidden leaves of the Sequence Ontology
and HPO. "No definition" queries the same model with the new terms' names alone, and "One
network" ranks them by the network of the graph's own terms. Both are of all the new terms.
"""

import time

import numpy as np
from common import TINY, create_parser, print_header, print_row, select_size

import ggn
from ggn.apps.curation.benchmark.entries import TAXONOMIES, list_taxonomy_files
from ggn.apps.curation.benchmark.score import predict_first_parents
from ggn.apps.curation.benchmark.taxonomies import (
    HeldOutTerms,
    Taxonomy,
    compare_parents,
)
from ggn.apps.curation.fit import fit_suggester
from ggn.apps.curation.settings import RANKER_SETTINGS
from ggn.apps.curation.texts import TermTexts
from ggn.ontology.holdout import remove_random_leaves

ONTOLOGIES = {"so": "obo/so.obo", "hpo": "hpo/hp-2025-01-16.obo.gz"}
SEED = 100  # of the hidden leaves; the tasks' seeds count up from 0


def split_graph(name, data):
    if name in TAXONOMIES:
        taxonomy = Taxonomy(
            [data / path.removeprefix("data/") for path in list_taxonomy_files(name)]
        )
        return taxonomy.seed_graph, taxonomy.get_held_out_terms("validation")
    full_graph = ggn.read_graph(data / ONTOLOGIES[name])
    training_graph = remove_random_leaves(full_graph, SEED)
    training_graph.definitions = {
        key: full_graph.definitions[key] for key in training_graph if key in full_graph.definitions
    }
    training_graph.labels.context.update(full_graph.labels.context)  # for the synonyms
    ids = np.setdiff1d(full_graph.ids, training_graph.ids).tolist()
    texts = TermTexts.from_lists(
        [full_graph.names[x] for x in ids], [full_graph.definitions.get(x, "") for x in ids]
    )
    return training_graph, HeldOutTerms(
        ids, texts, [set(full_graph.parents(x)) for x in ids], np.ones(len(ids), bool)
    )


def measure_accuracy(graph, new, **options):
    start_time = time.process_time()
    model = fit_suggester(graph, 0, **RANKER_SETTINGS | select_size({}, {"epochs": 1}), **options)
    seconds = time.process_time() - start_time
    is_correct, by_name = (
        np.array(compare_parents(predict_first_parents(model, texts), new))
        for texts in (new.texts, TermTexts.from_lists(new.texts.names))
    )
    model.new_term_ranker = None
    by_one = np.mean(compare_parents(predict_first_parents(model, new.texts), new))
    accuracies = is_correct[new.is_leaf].mean(), is_correct.mean(), by_name.mean(), by_one
    return *(f"{share:.3f}" for share in accuracies), f"{seconds:.0f}"


if __name__ == "__main__":
    arguments = create_parser(__doc__, needs_data=True)
    default_graphs = select_size([*TAXONOMIES, *ONTOLOGIES], ["semeval_food"])
    arguments.add_argument("graphs", nargs="*", default=default_graphs)
    arguments.add_argument("--encoder", help="a directory or a name on the hub; it adds a row")
    options = arguments.parse_args()
    variants = {} if TINY else {"Names": {"without": ["definitions"]}}
    variants["Definitions"] = {}
    if options.encoder:
        variants["Definitions and encoder"] = {"encoder": options.encoder}
    print_header(
        "Graph", "Terms", "Reads", "Leaves", "All", "No definition", "One network", "CPU seconds"
    )
    for name in options.graphs:
        graph, new = split_graph(name, options.data)
        for label, variant in variants.items():
            print_row(name, len(new.ids), label, *measure_accuracy(graph, new, **variant))
