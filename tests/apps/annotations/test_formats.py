"""Each annotation format as its tool writes it, and ambiguous plain tables."""
# ruff: noqa: E501 (a format's row is easier to read on one line)

import gzip
import json

import pytest
from helpers import CASES, to_go_id

import ggn
from ggn.apps.annotations import read
from ggn.apps.annotations.phenopackets import read_phenopackets
from ggn.apps.annotations.read import ReaderOptions, read_annotations
from ggn.core.io.input import InputFile
from ggn.ontology.resolver import TermResolver

FUNCTIONS, PHENOTYPES = CASES / "30_functions.obo", CASES / "30_phenotypes.obo"
CLEAN = {"PA": {3, 6}, "PB": {4}, "PC": {7}}
LONG = [("PA", 3, "ion binding"), ("PA", 6, "kinase activity"), ("PB", 4, "sugar binding")]
LONG.append(("PC", 7, "hydrolase activity"))


def read_term_sets(path, ontology=FUNCTIONS, **options):
    resolver = TermResolver(ggn.read_graph(ontology))
    result = read_annotations(path, resolver, ReaderOptions(**options))
    sets = {gene: set() for gene in result.genes}
    for gene, term, _, reason in result.rows:
        sets[gene] |= {int(term[-1])} if term and not reason else set()
    return sets, result


def format_rows(layout, head="", tail=""):
    """A bar stands for a tab, and ¦ for a bar."""
    lines = (
        layout.format(g=gene, t=to_go_id(k), n=name, k=row)
        for row, (gene, k, name) in enumerate(LONG)
    )
    return "\n".join(filter(None, [head, *lines, tail])).replace("|", "\t").replace("¦", "|") + "\n"


def write_file(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    return tmp_path / "a.txt"


CASE_RESULTS = [
    ("31_genes_to_phenotype.txt", "hpo", {"11": {4}, "12": {6}, "13": {3}}),
    ("32_phenotype.hpoa", "hpo", {"OMIM:1": {4}, "OMIM:2": {6}, "OMIM:3": {3}}),
    ("36_amigo_export.tsv", "table", CLEAN),
    ("37_gene_sets.gmt", "gmt", CLEAN | {"PD": {4, 6}}),
    ("38_trinotate.tsv", "trinotate", CLEAN),
    ("39_interproscan.tsv", "interproscan", CLEAN),
    ("40_eggnog_no_header.annotations", "eggnog", CLEAN | {"PZ": set()}),
    ("41_gene2go_no_header.tsv", "gene2go", {"11": {3, 6}, "12": {4}, "13": {7}}),
]


@pytest.mark.parametrize(("case", "name", "expected"), CASE_RESULTS)
def test_formats_in_each_encoding(tmp_path, case, name, expected):
    ontology, text = PHENOTYPES if name == "hpo" else FUNCTIONS, (CASES / case).read_text()
    sets, result = read_term_sets(CASES / case, ontology)
    assert sets == expected and result.source.startswith(read.FORMATS[name])
    assert read_term_sets(CASES / case, ontology, format=name.upper())[0] == expected
    lines = text.splitlines()
    quoted = (",".join(f'"{cell}"' for cell in line.split("\t")) for line in lines)
    without_header = (x for x in lines if x[0] != "#" and any(map(str.isdigit, x)))
    for variant in (
        "\ufeff" + "\r\n\r\n".join(lines),
        "My export\n" + text,
        "\n".join(quoted),
        *(["\n".join(without_header)] if name != "trinotate" else []),
    ):
        (tmp_path / "a.gz").write_bytes(gzip.compress(variant.encode()))
        assert read_term_sets(tmp_path / "a.gz", ontology)[0] == expected, variant


def test_amigo_format_accepts_custom_columns():
    assert read_term_sets(CASES / "36_amigo_export.tsv", format="amigo")[0] == CLEAN


def test_scores_and_format_log_message(cli, tmp_path, caplog):
    options = (
        "--ontology",
        FUNCTIONS,
        "--measure",
        "lin",
        "--ic",
        "intrinsic",
        "-o",
        tmp_path / "out.tsv",
    )
    assert cli("genes", CASES / "40_eggnog_no_header.annotations", *options).exit_code == 0
    assert (tmp_path / "out.tsv").read_text().splitlines()[2:] == [
        "PB\t0.290283\t1\t0\tNaN",
        "PC\t0.290283\t0\t1\tNaN",
        "PZ\tNaN\tNaN\tNaN\tNaN",
    ]
    assert "was read as eggNOG-mapper's output: genes in column 1, terms in 10" in caplog.text


AMIGO = "{g}|a protein||{t}||SGD|NCBITaxon:4932|IC|GO:9900005||protein||PMID:1|20200101"
MD5 = "a" * 32


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("gpad", format_rows("DB|{g}|enables|{t}|R:1|ECO:0000305|GO:9900005||2020|X||", "!gpa-version: 1.1", f"DB|PB|NOT¦enables|{to_go_id(7)}|R:1|ECO:0000314|")),
        ("gpad", format_rows("{g}||RO:0002327|{t}|R:1|ECO:0000314|||2020-01-01|X||", "", f"PB|NOT|RO:0002327|{to_go_id(7)}|R:1|ECO:0000314|")),
        ("gene2go", format_rows("1|{g}|{t}|IDA|enables|{n}|-|Function", "#tax_id|GeneID|GO_ID|Evidence|Qualifier|GO_term|PubMed|Category", f"1|PB|{to_go_id(7)}|IDA|NOT enables")),
        ("eggnog", format_rows("{g}|1.X|1e-9|20|Bacteria|abc|{t}|like GO:9900005", "## emapper\n#query_name|seed_eggNOG_ortholog|e|s|best_tax_level|Preferred_name|GOs|text", "## 3 queries")),
        ("eggnog", format_rows("{g}|1.X|1e-9|20|x|x|S|binds as GO:9900005 does|abc|{t}|-")),
        ("interproscan", format_rows(f"{{g}}|{MD5}|9|Pfam|PF1|x|1|9|-|T|01-01-2030|IPR1|not GO:9900005|{{t}}(InterPro)", f"PB|{MD5}|9|Coils|Coil|x|1|9|-|T|01-01-2030")),
        ("uniprot", format_rows("{g}|X_YEAST|abc def|{n} [{t}]|as GO:9900005", "Entry|Entry Name|Gene Names|Gene Ontology (molecular function)|Function [CC]")),
        ("biomart", format_rows("T{k}|{g}|{t}|GO:9900005|See GO:9900005.|IDA", "Transcript stable ID|Gene stable ID|GO term accession|GOSlim GOA Accession(s)|GO term definition|GO term evidence code")),
        ("biomart", format_rows('"{k}" "{g}" "{t}" "GO:9900005"', '"ensembl_gene_id" "go_id" "goslim_goa_accession"')),
        ("amigo", format_rows(AMIGO, "", AMIGO.replace("||{t}", "|not|{t}").format(g="PB", t=to_go_id(7)))),
        ("amigo", format_rows("{t}|{g}|GO:9900005", "annotation_class|bioentity|evidence_with")),
        ("gmt", f"x (GO:9900003)\t\tPA,1.0\nX%GOMF%{to_go_id(6)}\tx\tPA\tPA\nY\t{to_go_id(4)}\tPB\nZ_SET\thttp://x/{to_go_id(7)}\tPC\n".replace("\tx\t", "\tna\t")),
        ("table", format_rows("{g}|{t}|{n}")),
        ("table", format_rows("{t}|{n}|{g}")),
        ("table", format_rows("{g}|{t}|GO:9900005", "gene|term|parent")),
        ("table", format_rows("{g}|S{k}|{t}|GO:9900005|ECO:0000314", "GENE PRODUCT ID|SYMBOL|GO TERM|WITH/FROM|ECO ID")),
        ("table", f"gene\tBP\tMF\nPA\t{to_go_id(3)}\t{to_go_id(6)}\nPB\tNA\t{to_go_id(4)}\nPC\t{to_go_id(7)}\t\nTotal\t2\t2\n"),
    ],
)  # fmt: skip
def test_format_variants(tmp_path, name, text):
    sets, result = read_term_sets(write_file(tmp_path, text))
    assert sets == CLEAN and result.source.startswith(read.FORMATS[name])


def test_gpad_evidence_filter(tmp_path):
    text = format_rows("DB|{g}|enables|{t}|R:1|ECO:0000314|||2020|X||")
    text += f"DB\tPB\tenables\t{to_go_id(7)}\tR:1\tECO:0007322\n"
    text += f"DB\tPB\tenables\t{to_go_id(6)}\tR:1\tECO:0099999\t\t\t\t\t\tgoEvidence=IEA\n"
    options = {"ontology": FUNCTIONS, "measure": "lin", "exclude_evidence": "IEA"}
    assert ggn.gene_similarity(write_file(tmp_path, text), **options).summary["evidence"] == 2


@pytest.mark.parametrize("eco_id", ["ECO:0008004", "http://purl.obolibrary.org/obo/ECO_0008004"])
@pytest.mark.parametrize("option", [{"exclude_evidence": "IEA"}, {"evidence": "IDA"}])
def test_unmapped_eco_id_stops_an_evidence_filter(tmp_path, eco_id, option):
    extra_rows = f"PB|{to_go_id(7)}|{eco_id}\nPC|{to_go_id(3)}|ECO:0000501"
    path = write_file(tmp_path, format_rows("{g}|{t}|IDA", "gene|term|evidence", extra_rows))

    def count_used(**options):
        return ggn.gene_similarity(path, ontology=FUNCTIONS, **options).summary["used"]

    assert count_used() == 6
    hint = "add them to --exclude-evidence .* with --evidence ECO:0008004,IDA$"
    with pytest.raises(ggn.GgnError, match=hint):
        count_used(**option)
    assert count_used(exclude_evidence="IEA,ECO:0008004") == 4
    assert count_used(evidence="ECO:0008004,IDA") == 5


def test_several_codes_in_a_cell_stop_an_evidence_filter(tmp_path):
    text = format_rows("{g}|{t}|IDA", "gene|term|evidence", f"PB|{to_go_id(7)}|IEA;IEA")
    with pytest.raises(ggn.GgnError, match="IEA;IEA; give each row one evidence code"):
        ggn.genes(write_file(tmp_path, text), ontology=FUNCTIONS, exclude_evidence="IEA")


def test_zero_frequency_negates_a_term(tmp_path):
    text = (CASES / "32_phenotype.hpoa").read_text().replace("1/2", "0/12")
    assert read_term_sets(write_file(tmp_path, text), PHENOTYPES)[0]["OMIM:3"] == set()


def test_first_term_after_the_first_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "_SAMPLE_ROW_COUNT", 2)
    blank = {f"X{k}": set() for k in range(9)}
    text = "".join(f"{gene}\t-\n" for gene in blank) + format_rows("{g}|{t}")
    assert read_term_sets(write_file(tmp_path, text))[0] == CLEAN | blank


@pytest.mark.parametrize(
    ("text", "cause", "options"),
    [
        (
            format_rows("Q{g}|{g}|{t}"),
            r"gene: 1 \(QPA\), 2 \(PA\).*--gene-column",
            {"gene_column": 2},
        ),
        (
            format_rows("{k}|9606|{g}|{t}|PMID:{k}|0.{k}|F|2020-01-0{k}"),
            "--gene-column",
            {"gene_column": 3},
        ),
        (
            format_rows("Q{g}|{g}|{t}", "gene_a|gene_b|go"),
            "--gene-column",
            {"gene_column": "GENE_B"},
        ),
        (format_rows("{g}|GO:9900005|x|{t}"), "--term-column", {"term_column": "4"}),
        (
            format_rows("{g}|GO:9900005|{t}", "gene|old|new"),
            r"2 \(old\), 3 \(new\)",
            {"term_column": ["new"]},
        ),
    ],
)
def test_ambiguous_column_needs_an_option(tmp_path, text, cause, options):
    with pytest.raises(ggn.GgnError, match=cause):
        read_term_sets(write_file(tmp_path, text))
    assert read_term_sets(tmp_path / "a.txt", **options)[0] == CLEAN


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "interproscan"}, "does not have the columns of InterProScan"),
        ({"format": "gff"}, "format must be one of gaf"),
        ({"gene_column": "locus"}, r"no column 'locus'; its columns: 1 \(gene\), 2 \(term\)"),
        ({"format": "gaf", "gene_column": 1}, "only be chosen for a plain table"),
    ],
)
def test_invalid_reader_options(options, cause):
    with pytest.raises(ggn.GgnError, match=cause):
        read_term_sets(CASES / "30_functions_clean.tsv", **options)


def test_flag_column_beside_single_terms_is_rejected(tmp_path):
    path = write_file(tmp_path, f"gene,term,valid\nPB,{to_go_id(4)},yes\nPC,{to_go_id(7)},no\n")
    with pytest.raises(ggn.GgnError, match=r"3 \(valid\) contains yes and no.*--term-column"):
        read_term_sets(path)
    assert read_term_sets(path, term_column="term")[0] == {"PB": {4}, "PC": {7}}
    path.write_text(path.read_text().replace("valid", "present"))
    assert read_term_sets(path)[0] == {"PB": {4}, "PC": set()}


def test_phenopackets(tmp_path):
    def make_packet(key, no="excluded"):
        features = [
            {"type": {"id": "HP:1"}, "onset": {"id": "HP:9"}},
            {"type": {"id": "HP:2"}, no: True},
        ]
        return {"id": key, "phenotypicFeatures": features}

    (tmp_path / "a.json").write_text(json.dumps(make_packet("a")))
    (tmp_path / "b.json").write_text(
        json.dumps({"id": "all", "members": [make_packet("b", "negated")]})
    )
    affected = [
        row[:2] for row in read_phenopackets(InputFile(tmp_path)).rows if row[1] and not row[3]
    ]
    assert affected == [("a", "HP:1"), ("b", "HP:1")]
    (tmp_path / "c.json").write_text(json.dumps([make_packet("a")]))
    with pytest.raises(ggn.GgnError, match=r"c\.json: the id 'a' also occurs in a\.json"):
        read_phenopackets(InputFile(tmp_path))


@pytest.mark.parametrize(
    ("layout", "regular", "irregular"),
    [
        ("9606|1{k}|{t}|IDA|enables|{n}|-|Function", "IDA", "IDA."),
        ("UniProtKB|{g}|enables|{t}|PMID:1|ECO:0000314|||20200101|X||", "ECO:0000314", "ECO 314"),
        ("{g}|9606.X|1e-9|50|a|b|c|d|-|{t}", "1e-9", "low"),
    ],
)
def test_first_row_with_an_invalid_cell_is_data(tmp_path, layout, regular, irregular):
    clean = read_term_sets(write_file(tmp_path, format_rows(layout)))[0]
    assert (
        read_term_sets(write_file(tmp_path, format_rows(layout).replace(regular, irregular, 1)))[0]
        == clean
    )


@pytest.mark.parametrize("error", ["#N/A", "#VALUE!"])
def test_spreadsheet_error_is_not_a_comment(tmp_path, error):
    text = format_rows("a note|{g}|{t}", head="note|gene|term", tail="# a comment")
    assert read_term_sets(write_file(tmp_path, text.replace("a note", error, 1)))[0] == CLEAN
    assert read_term_sets(write_file(tmp_path, text.replace("a note", error)))[0] == CLEAN
    with pytest.raises(ggn.GgnError, match="line 6 lacks its id"):
        read_term_sets(
            write_file(
                tmp_path, format_rows("{g}|{t}", head="gene|term", tail=f"{error}|{to_go_id(3)}")
            )
        )
