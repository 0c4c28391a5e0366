"""The annotation formats as data: each is known by its header, or by the cells of its rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice

from ggn.apps.annotations.cells import GO_ID, PREFIXED_ID
from ggn.apps.annotations.evidence import EVIDENCE
from ggn.core.io.schema import Records, Schema, match_table
from ggn.core.io.table import Table

TERM_ALIASES = (
    "(go|hpo?|terms?|class|annotations?|phenotypes?|features?|symptoms?|findings?)"
    "(terms?)?(ids?|accession|codes?)?s?"
)
_TERM_HEADER = Schema(required={"terms": TERM_ALIASES})
_SAMPLE_ROW_COUNT = 60


@dataclass(frozen=True)
class AnnotationFormat:
    """Either `schema` maps its header to fields, or `signature` and `columns` its rows."""

    name: str  # as `--format` takes it
    schema: Schema | None = None
    signature: Mapping[int, str] = field(default_factory=dict)  # a cell's pattern by column
    columns: str = ""  # the field of each column, or - if it is not read
    term_pattern: re.Pattern[str] | None = None  # finds the terms in a cell with other text
    min_width: int = 0  # if set, each row has that many columns, one gene and one term
    name_separator: str = r"\|"  # between symbols or synonyms
    has_prefixed_ids: bool = False  # whether DB:ID is also found as ID
    has_blank_ids: bool = False  # whether rows without a gene are skipped, and not refused

    def matches_row(self, cells: list[str]) -> bool:
        return len(cells) > max(self.signature) and all(
            re.fullmatch(pattern, cells[k], re.I) for k, pattern in self.signature.items()
        )

    def match_sample(self, sample: Table, is_declared: bool) -> Records | None:
        """Most rows must have the signature, or any one if the format `is_declared`."""
        if self.schema:
            records = match_table(sample, self.schema)
            return records if records.indices else None
        rows = [cells for _, cells in islice(sample, _SAMPLE_ROW_COUNT) if any(cells[1:])]
        match_count = sum(map(self.matches_row, rows))
        if not match_count or (2 * match_count < len(rows) and not is_declared):
            return None
        records = match_table(sample, _TERM_HEADER, self.matches_row)
        records.indices = {x: [k] for k, x in enumerate(self.columns.split()) if x != "-"}
        return records


_ID, _HP, _NUMBER, _ECO = PREFIXED_ID.pattern, r"HP:\d+", r"\d+", r"ECO[:_]\d+"
_DECIMAL = r"[\d.,]+(e[-+]?\d+)?"
_SYMBOL = r".*\D.*"
_EVIDENCE = EVIDENCE.pattern
_GAF_COLUMNS = "database gene symbol qualifier terms - evidence - - - synonyms - taxon"
_HPO_OPTIONAL = {name: name for name in ("evidence", "qualifier", "frequency", "aspect")}
_BIOMART_NAMES = "genename externalgenename associatedgenename hgncsymbol mgisymbol"
_BIOMART_GENES = (
    f"(genestable|ensemblgene)id (genestable|ensemblgene)idversion {_BIOMART_NAMES} "
    "(transcriptstable|ensembltranscript)id (proteinstable|ensemblpeptide)id"
)
_BIOMART_OPTIONAL = {"evidence": "gotermevidencecode golinkagetype", "symbol": _BIOMART_NAMES}

# In the order in which they are tried.
ANNOTATION_FORMATS = (
    AnnotationFormat(  # version 2
        "gpad",
        signature={1: "(not)?", 3: _ID, 5: _ECO},
        columns="gene qualifier - terms - evidence - - - - - properties",
        min_width=6,
        has_prefixed_ids=True,
    ),
    AnnotationFormat(  # version 1
        "gpad",
        signature={1: "(?!not$).+", 3: _ID, 5: _ECO},
        columns="database gene qualifier terms - evidence - - - - - properties",
        min_width=6,
    ),
    AnnotationFormat(
        "hpo",
        Schema(
            {"gene": "databaseid", "terms": "hpo(term)?id"},
            {"symbol": "diseasename", **_HPO_OPTIONAL},
        ),
    ),
    AnnotationFormat(
        "hpo",
        Schema(
            {"gene": "(ncbi|entrez)geneid", "terms": "hpo(term)?id"},
            {"symbol": "(entrez)?genesymbol", **_HPO_OPTIONAL},
        ),
    ),
    AnnotationFormat(  # phenotype.hpoa
        "hpo",
        signature={0: ".+:.+", 3: _HP, 10: "."},
        columns="gene symbol qualifier terms - evidence - frequency - - aspect",
    ),
    AnnotationFormat(  # phenotype_annotation.tab, whose reference is the disease's whole id
        "hpo",
        signature={4: _HP, 10: "."},
        columns="- - symbol qualifier terms gene evidence - frequency - aspect",
    ),
    AnnotationFormat(  # genes_to_phenotype.txt
        "hpo",
        signature={0: _NUMBER, 1: _SYMBOL, 2: _HP, 3: ".*"},
        columns="gene symbol terms - frequency",
    ),
    AnnotationFormat(  # genes_to_phenotype.txt with the term's name first
        "hpo",
        signature={0: _NUMBER, 1: _SYMBOL, 3: _HP},
        columns="gene symbol - terms",
    ),
    AnnotationFormat(  # phenotype_to_genes.txt
        "hpo",
        signature={0: _HP, 2: _NUMBER, 3: _SYMBOL},
        columns="terms - gene symbol",
    ),
    AnnotationFormat(
        "gaf", signature={4: _ID, 5: ".*:.*", 6: _EVIDENCE}, columns=_GAF_COLUMNS, min_width=7
    ),
    AnnotationFormat(  # with another ontology's ids or evidence codes
        "gaf", signature={4: r"\S+", 8: "[a-z]", 14: ".*"}, columns=_GAF_COLUMNS, min_width=7
    ),
    AnnotationFormat(
        "gene2go",
        Schema(
            {"gene": "geneid", "terms": "goid", "taxon": "taxid"},
            {"evidence": "evidence", "qualifier": "qualifier"},
        ),
    ),
    AnnotationFormat(
        "gene2go",
        signature={0: _NUMBER, 1: _NUMBER, 2: _ID, 3: f"{_EVIDENCE}|-", 4: ".*"},
        columns="taxon gene terms evidence qualifier",
    ),
    AnnotationFormat(
        "eggnog",
        Schema(
            {"gene": "query(name)?", "terms": "gos goterms", "seed": "seed(eggnog)?ortholog"},
            {"symbol": "preferredname predictedgenename"},
        ),
        term_pattern=GO_ID,
    ),
    AnnotationFormat(  # since version 2.1
        "eggnog",
        signature={1: r"\d+\.\S+", 2: _DECIMAL, 3: _DECIMAL, 9: ".*"},
        columns="gene - - - - - - - symbol terms",
        term_pattern=GO_ID,
    ),
    AnnotationFormat(
        "interproscan",
        signature={2: _NUMBER, 6: _NUMBER, 7: _NUMBER, 9: "T(rue)?", 10: ".*"},
        columns="gene - - - - - - - - - - - - terms",
        term_pattern=GO_ID,
    ),
    AnnotationFormat(
        "trinotate",
        Schema(
            {"gene": "geneid", "terms": "geneontology.*", "transcript": "transcriptid"},
            repeated={"terms"},
        ),
        term_pattern=GO_ID,
    ),
    AnnotationFormat(
        "uniprot",
        Schema(
            {"gene": "entry", "terms": "geneontology.*"},
            {"symbol": "genenamesprimary genenames", "synonyms": "genenames.* entryname.* from"},
            repeated={"terms", "synonyms"},
        ),
        term_pattern=GO_ID,
        name_separator="[ ;]+",
    ),
    AnnotationFormat(  # from the web site
        "biomart",
        Schema({"gene": _BIOMART_GENES, "terms": "gotermaccession"}, _BIOMART_OPTIONAL),
        has_blank_ids=True,
    ),
    AnnotationFormat(  # from biomaRt
        "biomart",
        Schema({"gene": "ensemblgeneid ensembl.*id.*", "terms": "goid"}, _BIOMART_OPTIONAL),
        has_blank_ids=True,
    ),
    AnnotationFormat(
        "amigo",
        Schema(
            {"gene": "bioentity bioentityinternalid bioentitylabel", "terms": "annotationclass"},
            {"evidence": "evidencetype", "qualifier": "qualifier", "symbol": "bioentitylabel"},
        ),
    ),
    AnnotationFormat(  # its default columns
        "amigo",
        signature={3: _ID, 6: r"NCBITaxon:\d+", 7: _EVIDENCE},
        columns="gene - qualifier terms - - taxon evidence",
        has_prefixed_ids=True,
    ),
)
