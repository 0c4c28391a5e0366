"""Compare the three geometries with a peer library or their paper, on WordNet's nouns.

The boxes are only checked after `pip install --no-deps box-embeddings`.
"""

import logging
from importlib.util import find_spec

import numpy as np
import torch
from common import create_parser, print_header, print_row, select_size
from gensim.models.poincare import PoincareModel
from scipy.sparse import csr_array

import ggn
from ggn.baselines.shapes import fit_shapes
from ggn.embeddings.shapes import ShapeEmbedding
from ggn.ontology.holdout import replace_edges
from ggn.ontology.sparse import expand_row_indices

ORDER_PAPER = 0.906  # Vendrov et al. 2016: accuracy on 4,000 withheld ancestor pairs
PASSES = select_size(50, 1)


def select_mammals(nouns):
    root = np.flatnonzero(np.char.startswith(nouns.ids, "mammal.n."))[0]
    retained = np.sort([root, *nouns.path_lengths[:, [root]].nonzero()[0]])
    return replace_edges(nouns, *nouns.adjacency[retained][:, retained].nonzero(), retained)


def compare_poincare(graph):
    """Both at d = 10 with as many passes over the closure, and both scored by distance alone."""
    pairs = graph.ids[np.transpose(graph.path_lengths.nonzero())].tolist()
    peer = PoincareModel(list(map(tuple, pairs)), size=10, seed=0)
    peer.train(epochs=PASSES, print_every=10**9)
    theirs = ShapeEmbedding(peer.kv.index_to_key, peer.kv.vectors, "poincare")
    recipe = {"samples_per_node": PASSES * len(pairs) // len(graph), "learning_rate": 0.5}
    ours = fit_shapes(graph, 0, "cpu", "poincare", parameters=10, fade=1.0, near=0.0, **recipe)
    return [ggn.evaluate(graph, model)["map"] for model in (ours, theirs)]


def compare_order(graph):
    """The paper's protocol: each withheld pair gets a negative with one endpoint replaced."""
    rng, paths = np.random.default_rng(0), graph.path_lengths
    withheld = rng.choice(paths.nnz, 8000, replace=False)
    retained = paths.copy()
    retained.data[withheld] = 0
    retained.eliminate_zeros()
    recipe = {
        "samples_per_node": select_size(100, 1),
        "learning_rate": 1.0,
        "fade": 1.0,
        "near": 0.0,
    }
    model = fit_shapes(
        graph, 0, "cpu", "order", 50, **recipe, loss="own", paths=csr_array(retained)
    )
    positives = np.stack([expand_row_indices(paths)[withheld], paths.indices[withheld]])
    negatives = positives.copy()
    negatives[rng.integers(2, size=8000), np.arange(8000)] = rng.integers(len(graph), size=8000)
    scorer = model.scorer(graph)
    energies = np.stack(
        [scorer.score(*pairs).reshape(2, -1) for pairs in (positives, negatives)], 1
    )

    def compute_accuracy(split, threshold):
        return (
            (energies[split, 0] <= threshold).mean() + (energies[split, 1] > threshold).mean()
        ) / 2

    return compute_accuracy(
        1, max(energies[0, 0], key=lambda x: compute_accuracy(0, x))
    ), ORDER_PAPER


def compare_boxes(graph):
    """The mean energy of trained boxes, and the largest difference from the peer's."""
    from box_embeddings.modules.intersection import GumbelIntersection
    from box_embeddings.modules.volume import BesselApproxVolume
    from box_embeddings.parameterizations import BoxTensor

    recipe = {"samples_per_node": 100, "learning_rate": 2.0, "fade": 1.0, "near": 0.0}
    model = fit_shapes(graph, 0, "cpu", "box", parameters=20, knob=0.1, **recipe, loss="own")
    pairs = graph.path_lengths.nonzero()
    corners = torch.tensor(model.coordinates, dtype=torch.float64).unflatten(1, (2, -1))
    child, parent = (BoxTensor(corners[endpoints]) for endpoints in pairs)
    volume = BesselApproxVolume(volume_temperature=1.0, intersection_temperature=0.1)
    theirs = volume(child) - volume(GumbelIntersection(intersection_temperature=0.1)(child, parent))
    ours = model.scorer(graph).score(*pairs)
    return ours.mean(), theirs.mean().item(), np.abs(ours - theirs.numpy()).max()


if __name__ == "__main__":
    data = create_parser(__doc__, needs_data=True).parse_args().data
    logging.disable(logging.WARNING)
    nouns = ggn.read_graph(data / "wordnet/wordnet30-noun-hypernyms.tsv.gz")
    print_header("Check", "Ours", "Peer or paper", "Largest difference")
    if find_spec("box_embeddings"):
        print_row(
            "Boxes: mean energy of ancestors",
            *(f"{x:.5f}" for x in compare_boxes(select_mammals(nouns))),
        )
    print_row(
        "Poincaré: map on mammals",
        *(f"{x:.3f}" for x in compare_poincare(select_mammals(nouns))),
        "",
    )
    print_row("Order: accuracy on nouns", *(f"{x:.3f}" for x in compare_order(nouns)), "")
