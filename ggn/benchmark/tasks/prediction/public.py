"""Read a graph of the config, which may be WordNet's database."""

import io
import tarfile
from collections.abc import Iterable
from typing import Any

import numpy as np

from ggn.core.errors import GgnError
from ggn.core.io.files import add_path_to_errors
from ggn.ontology.graph import Graph
from ggn.ontology.labels import NodeLabels
from ggn.ontology.load import read_graph

_HYPERNYMS = ("@", "@i")  # of a class, and of an instance


def read_graph_source(path: str, public: str | None = None, **options: Any) -> Graph:
    if public != "wordnet":
        return read_graph(path, **options)
    graph = _read_wordnet_archive(path) if path.endswith(".tar.gz") else read_graph(path)
    # An id's number is a byte offset, which is close for siblings, so the names omit it.
    names = [name.rsplit(".", 2)[0].replace("_", " ") for name in graph.ids.tolist()]
    graph.labels, graph.release = NodeLabels(np.array(names)), "WordNet 3.0"
    return graph


def _read_wordnet_archive(path: str) -> Graph:
    with add_path_to_errors(path):
        try:
            with tarfile.open(path) as archive:
                nouns = archive.extractfile("dict/data.noun")
                assert nouns
                return _parse_synsets(io.TextIOWrapper(nouns, encoding="utf-8"))
        except (tarfile.TarError, KeyError, IndexError):
            raise GgnError("is not WordNet's database: it has no valid dict/data.noun") from None


def _parse_synsets(lines: Iterable[str]) -> Graph:
    """A line is: offset, file, type, the number of words, word and sense, …, then the pointers."""
    ids, edges = {}, []
    for fields in (line.partition("|")[0].split() for line in lines if line[:1].isdigit()):
        ids[fields[0]] = f"{fields[4]}.n.{fields[0]}"
        pointers = fields[5 + 2 * int(fields[3], 16) :]
        links = zip(pointers[::4], pointers[1::4], strict=True)
        edges += [(fields[0], target) for symbol, target in links if symbol in _HYPERNYMS]
    return Graph.from_edges((ids[child], ids[parent]) for child, parent in edges)
