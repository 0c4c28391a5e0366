"""Published cases, the candidate diseases, and perturbations of the cases' terms."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ggn.apps.annotations.frequencies import Frequencies
from ggn.apps.annotations.matrix import AnnotationMatrix, read_annotation_matrix
from ggn.apps.annotations.specific import find_uninformative_terms
from ggn.core.io.files import StrPath, add_path_to_errors, read_json
from ggn.core.io.schema import Schema, read_table
from ggn.embeddings.metrics.ranks import compute_midrank
from ggn.ontology.graph import Graph
from ggn.ontology.resolver import TermResolver

_CASES = Schema(
    {x: x for x in ("disease", "observed")}, {x: x for x in ("excluded", "paper", "gene")}
)
_REFERENCES = Schema({"database_id": "databaseid", "aspect": "aspect", "reference": "reference"})


class PatientCase(NamedTuple):
    terms: list[str]
    diagnoses: list[str]  # each counts as correct
    absent: Sequence[str] = ()
    paper: str = ""
    gene: str = ""


def read_cases(path: StrPath) -> list[PatientCase]:
    return [
        PatientCase(observed.split(","), [disease], excluded.split(","), paper, gene)
        for disease, observed, excluded, paper, gene in _read_fields(path, _CASES)
    ]


def read_cited_papers(annotations: StrPath) -> dict[str, set[str]]:
    """Map each disease to the references of its phenotypes. A case from another paper is new."""
    papers = defaultdict(set)
    for disease, aspect, references in _read_fields(annotations, _REFERENCES):
        if aspect == "P":
            papers[disease].update(references.split(";"))
    return papers


def _read_fields(path: StrPath, schema: Schema) -> Iterable[tuple[str, ...]]:
    with add_path_to_errors(path):
        records = read_table(path, schema)
        return zip(*map(records.get_values, [*schema.required, *schema.optional]), strict=True)


def read_phenobrain_cases(path: StrPath) -> list[PatientCase]:
    return [PatientCase(*case) for case in read_json(path)]


def read_phenobrain_diseases(
    hierarchy: StrPath, annotations: StrPath, codes: StrPath
) -> AnnotationMatrix:
    """Follow its paper: omit DECIPHER's diseases, and merge the others by its table of `codes`."""
    edges = ((x, y) for x, entry in read_json(hierarchy).items() for y in entry.get("IS_A", []))
    terms = {key: ids for key, ids in read_json(annotations).items() if "DECIPHER" not in key}
    matrix = read_annotation_matrix(terms, TermResolver(Graph.from_edges(edges)))
    groups = (entry["SOURCE_CODES"] for entry in read_json(codes).values())
    return matrix.merge_genes(filter(None, ([x for x in ids if x in terms] for ids in groups)))


def select_diseases(matrix: AnnotationMatrix, mask: np.ndarray) -> AnnotationMatrix:
    genes, terms, texts = (column[mask[matrix.frequencies.genes]] for column in matrix.frequencies)
    names = replace(matrix.names, genes=np.compress(mask, matrix.genes).tolist())
    frequencies = Frequencies((mask.cumsum() - 1)[genes], terms, texts)
    return replace(matrix, names=names, links=matrix.links[mask], frequencies=frequencies)


def build_queries(cases: Sequence[PatientCase], resolver: TermResolver) -> AnnotationMatrix:
    """Return a row for each case, in order, filtered as by `match --skip-unknown terms`."""
    return read_annotation_matrix({f"{k:09}": x.terms for k, x in enumerate(cases)}, resolver)


def get_diagnosis_rows(case: PatientCase, matrix: AnnotationMatrix) -> list[int]:
    """Return the rows of the diagnoses of `case` that have terms."""
    keys = (key for code in case.diagnoses for key in matrix.names.find_genes(code))
    return [
        x for x in map(matrix.names.index_by_gene.__getitem__, keys) if len(matrix.get_terms(x))
    ]


def compute_diagnosis_rank(scores: np.ndarray, rows: list[int]) -> float:
    """Return the best midrank of `rows`, or infinity if all are NaN. Scores tie at 9 decimals."""
    scores = scores.round(9)
    ranked = [k for k in rows if not np.isnan(scores[k])]
    return min((compute_midrank(scores[k], np.delete(scores, k)) for k in ranked), default=np.inf)


def add_noise_terms(
    cases: Iterable[PatientCase], matrix: AnnotationMatrix, rng: np.random.Generator
) -> list[PatientCase]:
    """Add 50% more terms, sampled in proportion to the number of diseases that have them.

    None is a term of the true disease, or an ancestor or descendant of one.
    """
    graph, links, noisy = matrix.graph, matrix.links, []
    for case in cases:
        true_terms = links[get_diagnosis_rows(case, matrix)].indices
        ancestors = {*true_terms.tolist(), *graph.path_lengths[true_terms].indices.tolist()}
        sampled = rng.choice(links.indices, 10 * len(case.terms))
        sampled = sampled[graph.path_lengths[sampled][:, true_terms].sum(1) == 0]
        added = [str(graph.ids[x]) for x in dict.fromkeys(sampled) if x not in ancestors]
        noisy.append(case._replace(terms=case.terms + added[: (len(case.terms) + 1) // 2]))
    return noisy


def generalize_terms(
    cases: Iterable[PatientCase], matrix: AnnotationMatrix, rng: np.random.Generator
) -> list[PatientCase]:
    """Replace each term by a random parent, unless it has only a root as its parent."""
    graph, roots = matrix.graph, find_uninformative_terms(matrix.graph)

    def sample_parent(term: str) -> str:
        parents = [x for x in graph.parents(term) if x not in roots] if term in graph else []
        return str(rng.choice(parents or [term]))

    return [case._replace(terms=list(map(sample_parent, case.terms))) for case in cases]
