"""The format names, in a module that the command line can import without NumPy."""

FORMATS = {
    "gaf": "GAF",
    "gpad": "GPAD",
    "gene2go": "NCBI's gene2go",
    "hpo": "HPO's annotations",
    "eggnog": "eggNOG-mapper's output",
    "interproscan": "InterProScan's output",
    "trinotate": "Trinotate's report",
    "uniprot": "a UniProt export",
    "biomart": "a BioMart export",
    "gmt": "GMT",
    "amigo": "an AmiGO export",
    "table": "a plain table",
}
