"""Graphs, models, files and dense reference formulas for the tests of all packages."""

import os
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.distributions import MultivariateNormal, kl_divergence

import ggn
from ggn.gaussians.objectives import PairBatch, compute_node_losses, estimate_max_path_length
from ggn.gaussians.parameters import Parameters
from ggn.ontology.network import AttributedGraph

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "cases"
_NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=[pytest.mark.cuda, _NEEDS_CUDA])]
_NEEDS_INTERPRETER = pytest.mark.skipif(torch.cuda.is_available(), reason="runs on the GPU instead")
TRITON_DEVICES = [pytest.param("cpu", marks=_NEEDS_INTERPRETER), DEVICES[1]]
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # which Triton reads when it is imported


def to_go_id(number):
    """Return an id of the ontologies in CASES."""
    return f"GO:990000{number}"


def make_random_dag(n, seed, roots=1, isolated=0):
    """Ids are shuffled, so the node order is independent of depth."""
    rng = np.random.default_rng(seed)
    ids = [f"n{k:05}" for k in rng.permutation(n + isolated)]
    edges = {
        (ids[child], ids[parent])
        for child in range(roots, n)
        for parent in rng.integers(child, size=rng.integers(1, 3))
    }
    return ggn.Graph.from_edges(edges, ids)


def select_most_specific(graph, terms):
    """Return `terms` without roots, and without ancestors of other terms."""
    ancestors = {ancestor for term in terms for ancestor in graph.ancestors(term)}
    return [term for term in terms if term not in ancestors and graph.parents(term)]


def make_chain(n):
    return ggn.Graph.from_edges((f"{k + 1:06}", f"{k:06}") for k in range(n - 1))


def make_random_parameters(n, dim, rank, seed=0, spherical=False, spread=0.5):
    rng = np.random.default_rng(seed)
    diag = np.broadcast_to(rng.uniform(0.5, 2, (n, 1 if spherical else dim)), (n, dim))
    parts = rng.normal(0, spread, (n, dim)), diag, rng.normal(0, spread, (n, dim, rank))
    return Parameters(*(part.astype(np.float32) for part in parts))


def get_edge_set(graph):
    children, parents = graph.adjacency.nonzero()
    return set(zip(graph.ids[children].tolist(), graph.ids[parents].tolist(), strict=True))


def write_edges(graph, path):
    edges = sorted(get_edge_set(graph))
    path.write_text("".join(f"{child}\t{parent}\n" for child, parent in edges))
    return path


def make_citation_network(n=90, seed=0, symmetric=False):
    """Return a network with three classes, which correlate with its edges and attributes."""
    rng, labels = np.random.default_rng(seed), np.arange(n) % 3
    edges = rng.random((n, n)) < np.where(labels[:, None] == labels, 9, 0.6) / n
    edges = (edges | (symmetric & edges.T)) & ~np.eye(n, dtype=bool)
    words = rng.random((n, 30)) < np.where(labels[:, None] == np.arange(30) % 3, 0.5, 0.05)
    matrices = (csr_array(matrix, dtype=np.float32) for matrix in (edges, words))
    return AttributedGraph(np.arange(n).astype(str), *matrices, labels)


def write_citation_network(network, path):
    """Use the Graph2Gauss authors' format, including a pickled array that must not be loaded."""
    arrays = {
        f"{prefix}_{name}": getattr(matrix, name)
        for prefix, matrix in (("adj", network.edges), ("attr", network.attributes))
        for name in ("data", "indices", "indptr", "shape")
    }
    np.savez(path, **arrays, labels=network.labels, idx_to_node=np.array({0: "a"}))


def compute_dense_energies(mean, diag, factor):
    """Return E[i,j] = KL(N_j ‖ N_i), computed by torch.distributions."""
    # `clamp` has no gradient at its bound, where the fast recipe projects a variance to.
    covariance = torch.diag_embed(diag.where(diag >= np.float32(0.01), 0.01)) + factor @ factor.mT
    rows = MultivariateNormal(mean[:, None], covariance[:, None])
    return kl_divergence(MultivariateNormal(mean[None], covariance[None]), rows)


def compute_dense_losses(graph, settings, energy):
    """Return each node's loss, from the objective on all pairs."""
    up = torch.tensor(graph.path_lengths.toarray(), dtype=energy.dtype)
    unrelated = (up + up.T + torch.eye(len(up)) == 0).to(energy.dtype)
    pairs = PairBatch(energy, up, up.T, unrelated, estimate_max_path_length(graph))
    return compute_node_losses(pairs, settings)


TISSUES = ("valve", "wall", "muscle", "nerve", "vein", "duct")
ORGANS = ("heart", "lung", "liver", "kidney", "spleen", "stomach", "eye", "ear", "brain", "skin")


def make_anatomy(without=(), missing_edges=()):
    """Return each term's parents by name.

    Names determine the edges: for example, "lung vein" is a "lung" and a "vein".
    """
    terms = {"body": [], "organ": ["body"], "tissue": ["body"]}
    terms |= {organ: ["organ"] for organ in ORGANS} | {kind: ["tissue"] for kind in TISSUES}
    terms |= {f"{organ} {kind}": [organ, kind] for organ in ORGANS for kind in TISSUES}
    return {
        name: [parent for parent in parents if (name, parent) not in missing_edges]
        for name, parents in terms.items()
        if name not in without
    }


def to_anatomy_id(name):
    """Hash `name`, so that the order of the ids does not leak the edges."""
    return f"AN:{zlib.crc32(name.encode()) % 10**7:07}"


def write_obo(path, terms, date="2020-01-01", extra=""):
    stanzas = (
        f"[Term]\nid: {to_anatomy_id(name)}\nname: {name}\n"
        + "".join(f"is_a: {to_anatomy_id(parent)}\n" for parent in parents)
        for name, parents in terms.items()
    )
    version = f"data-version: releases/{date}\n" if date else ""
    path.write_text("\n".join([f"format-version: 1.2\n{version}", *stanzas, extra]))
    return path
