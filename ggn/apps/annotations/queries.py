"""Reading the queries of `match`: terms given directly, one patient's list, or many patients."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from os import PathLike
from pathlib import Path

from ggn.apps.annotations.features import FeatureMatcher
from ggn.apps.annotations.formats import TERM_ALIASES
from ggn.apps.annotations.matrix import AnnotationMatrix, EvidenceFilter, build_annotation_matrix
from ggn.apps.annotations.phenopackets import has_phenopackets, read_phenopackets
from ggn.apps.annotations.read import ReaderOptions, read_annotations
from ggn.apps.annotations.records import Annotations
from ggn.apps.annotations.specific import PHENOTYPE_ROOT
from ggn.core.errors import GgnError
from ggn.core.io.files import add_path_to_errors
from ggn.core.io.input import InputFile
from ggn.core.io.schema import Schema, match_table
from ggn.core.io.table import Table, TableSource, open_table, to_strings
from ggn.ontology.resolver import TermResolver

_MAX_LIST_LENGTH = 5_000
_TERM_LIST = Schema({"terms": f"({TERM_ALIASES}|id|x|name|label|description)+"})


def read_queries(
    source: TableSource, resolver: TermResolver, skip_unknown: bool = False, progress: bool = False
) -> AnnotationMatrix:
    """Return a row for each query. Its absent terms are in `frequencies`."""
    matcher = FeatureMatcher(resolver)
    name: str | InputFile = "the queries"
    if isinstance(source, str | PathLike):
        source = name = InputFile.from_source(source)
    if isinstance(source, InputFile) and has_phenopackets(source):
        annotations = read_phenopackets(source)
    else:
        default_id = isinstance(source, InputFile) and Path(source).name.partition(".")[0]
        if not isinstance(source, Mapping):
            with add_path_to_errors(table := open_table(source, str(name))):
                lines = _read_term_list(table, matcher)
            source = {default_id or "query": lines} if lines else table
        options = ReaderOptions(taxon="all")
        annotations = read_annotations(source, resolver, options, default_id or "query")
    if annotations.noun in ("gene", "query"):
        annotations.noun = "patient" if PHENOTYPE_ROOT in resolver.index_by_id else "query"
    with add_path_to_errors(name):
        matcher.validate_terms(annotations.terms, skip_unknown)
    queries = build_annotation_matrix(annotations, resolver, name, EvidenceFilter())
    queries.log_summary(name, progress, "get no rows")
    return queries


def build_term_query(
    terms: object, resolver: TermResolver, skip_unknown: bool = False
) -> AnnotationMatrix:
    """Return one query, named by its terms. A mapping gives each term's presence."""
    matcher = FeatureMatcher(resolver)
    values = terms if isinstance(terms, Mapping) else to_strings(terms)
    rows = Annotations.from_mapping({"query": values}, matcher).rows[1:]
    if not (label := ",".join(f"NOT {term}" if reason else term for _, term, _, reason in rows)):
        raise GgnError("give at least one term")
    annotations = Annotations([(label, *row[1:]) for row in rows])
    matcher.validate_terms(annotations.terms, skip_unknown)
    query = build_annotation_matrix(annotations, resolver, "the terms", EvidenceFilter())
    query.log_summary("the terms", progress=False)
    return query


def resolve_terms(texts: Iterable[str], resolver: TermResolver, skip_unknown: bool) -> list[int]:
    """Return the indices of the terms in `texts`, whatever their markers."""
    matcher = FeatureMatcher(resolver)
    terms = [term for text in texts for term, _ in matcher.parse_terms(text)]
    matcher.validate_terms(terms, skip_unknown)
    return [resolver.index_by_id[x] for x in map(resolver.resolve_id, terms) if isinstance(x, str)]


def _read_term_list(table: Table, matcher: FeatureMatcher) -> list[str]:
    """Return the lines of `table` if most of them contain only features, or else none."""
    rows = list(islice(table.split_at_tabs(), _MAX_LIST_LENGTH))
    # In a list with plus signs, a dash is a minus sign and not a bullet.
    dash = r"(?<=^-)" if any(cells[0].startswith("+") for _, cells in rows) else "^-"
    bullet = rf"({dash}|^[*•]|^\d+[.)])\s+"
    texts = {k: re.sub(bullet, "", "\t".join(x).replace('"', "").strip()) for k, x in rows}
    parsed = {
        text: [bool(matcher.parse_feature(x)) for x, _ in matcher.parse_terms(text)]
        for text in texts.values()
    }
    for text, flags in parsed.items() if len(rows) == 1 else ():
        # The first word of a single line is an id only if it has a digit, or a tab follows it.
        if flags[:1] == [True] or not re.match(r"[^,;|]*[\d\t]", text):
            return [text]
    lines = Table(str(table), ((number, [text]) for number, text in texts.items()))
    records = match_table(lines, _TERM_LIST, lambda cells: any(parsed[cells[0]]))
    items = [text for _, (text,) in records.rows]
    other_lines = [text for text in items if not all(parsed[text])]
    has_columns = any("\t" in text for text in other_lines)
    has_ids = 2 * len(other_lines) > len(items) and re.search(r"[\d,;|]", "".join(other_lines))
    if len(rows) == _MAX_LIST_LENGTH or has_columns or has_ids:
        return []
    if sum(len(parsed[text]) > 1 and all(parsed[text]) for text in items) > 1:
        raise GgnError(
            "has several lines of several terms, which may be one query or one on each line; "
            "put each term on a separate line, or start each line with an id"
        )
    return items
