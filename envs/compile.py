"""Compile the kernels, so that no first command or job waits for that: `make setup`."""

import compileall
import logging

import ggn
from ggn.apps.registry import register_applications
from ggn.baselines.registry import METHODS
from ggn.baselines.run import fit_method
from ggn.gaussians.settings import MIN_NODES_FOR_PRETRAINING

logging.disable(logging.WARNING)  # about models that have hardly been trained
compileall.compile_dir(ggn.__path__[0], quiet=1)
graph = ggn.Graph.from_edges((str(k), str(k // 2)) for k in range(1, MIN_NODES_FOR_PRETRAINING))
model = ggn.train(graph, epochs=1, device="cpu")
ggn.evaluate(graph, model)
genes = {"a": ["7", "9"], "b": ["8"]}
for options in ({"ontology": graph, "measure": "blend"}, {"embeddings": model}):
    ggn.gene_similarity(genes, **options)
    ggn.gene_similarity(genes, [("a", "b")], **options)
ggn.match(genes, ontology=graph, gene="a")

register_applications()
trees = ggn.Graph.from_edges([("oak tree", "tree"), ("elm tree", "tree"), ("red oak", "oak tree")])
for name in ("wang", "line", "verse", "poincare", "order", "box", "suggest"):
    model = fit_method(vars(METHODS[name]), trees, METHODS[name].get_settings("quick", 1e-9))
    ggn.evaluate(trees, model)
