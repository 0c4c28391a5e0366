# From downloads and files to graphs.


rule download:
    """Fetch a dated release of the Gene Ontology, or a public data set."""
    output:
        # Snakemake would delete an existing file, which may be the user's, before the job.
        update("results/downloads/{file}"),
    log:
        "results/downloads/logs/{file}.log",
    wildcard_constraints:
        file=build_pattern(CONFIG["downloads"]["files"]) + r"|go-\d{4}-\d{2}-\d{2}\.obo",
    priority: TOP_PRIORITY
    localrule: True
    conda:
        CONDA_ENV
    resources:
        attempts=CONFIG["downloads"]["attempts"],
    params:
        # With `output`, Snakemake does not track the param: only the file's content matters.
        source=lambda w, output: RUN.get_download_source(w.file),
    script:
        "../scripts/download.py"


rule extract_go:
    """Parse the OBO file once for all three graphs."""
    input:
        ignore_external_mtimes([RUN.go_obo]),
    output:
        RUN.get_path("go.json.xz"),
    log:
        RUN.get_path("logs/extract_go.log"),
    priority: TOP_PRIORITY
    conda:
        CONDA_ENV
    params:
        checksums=lambda w: RUN.hash_inputs([RUN.go_obo]),
        code=hash_sources("extract_go"),
    script:
        "../scripts/extract_go.py"


if RUN.release_records:

    rule obtain_go:
        """Fetch and parse the paper's release. If every URL fails, use the bundled release."""
        output:
            RUN.get_path("go.json.xz"),
            RUN.release_records,
        log:
            RUN.get_path("logs/obtain_go.log"),
        priority: TOP_PRIORITY
        localrule: True
        conda:
            CONDA_ENV
        resources:
            attempts=CONFIG["downloads"]["attempts"],
        params:
            source=RUN.get_download_source(RUN.go_obo),
            obo=RUN.go_obo,
            code=hash_sources("obtain_go"),
        script:
            "../scripts/obtain_go.py"

    ruleorder: obtain_go > extract_go


rule split_go:
    """Extract one namespace of the Gene Ontology."""
    input:
        ignore_external_mtimes([RUN.go_extract]),
    output:
        RUN.get_path("graphs/{graph}/adjacency.npz"),
    log:
        RUN.get_path("logs/split_go/{graph}.log"),
    wildcard_constraints:
        graph=build_pattern(name for name in RUN.graphs if not RUN.graphs[name]),
    priority: TOP_PRIORITY
    conda:
        CONDA_ENV
    params:
        checksums=lambda w: RUN.hash_inputs([RUN.go_extract]),
        code=hash_sources("split_go"),
    script:
        "../scripts/split_go.py"


rule read_graph:
    """Read a user's own graph, or a public one."""
    input:
        lambda w: ignore_external_mtimes([RUN.get_graph_file(w.graph)]),
    output:
        RUN.get_path("graphs/{graph}/adjacency.npz"),
    log:
        RUN.get_path("logs/read_graph/{graph}.log"),
    wildcard_constraints:
        graph=build_pattern(name for name in RUN.graphs if RUN.graphs[name]),
    priority: TOP_PRIORITY
    conda:
        CONDA_ENV
    params:
        source=lambda w: RUN.graphs[w.graph],
        checksums=lambda w: RUN.hash_inputs([RUN.get_graph_file(w.graph)]),
        code=hash_sources("read_graph"),
    script:
        "../scripts/read_graph.py"


use rule extract_go as extract_later_go with:
    input:
        ignore_external_mtimes([RUN.later_obo]),
    output:
        RUN.get_path("go-later.json.xz"),
    log:
        RUN.get_path("logs/extract_later_go.log"),
    params:
        checksums=lambda w: RUN.hash_inputs([RUN.later_obo]),
        code=hash_sources("extract_go"),


use rule split_go as split_later_go with:
    input:
        ignore_external_mtimes([RUN.later_extract]),
    output:
        RUN.get_path("graphs/{graph}/later.npz"),
    log:
        RUN.get_path("logs/split_later_go/{graph}.log"),
    params:
        checksums=lambda w: RUN.hash_inputs([RUN.later_extract]),
        code=hash_sources("split_go"),


use rule read_graph as read_later_graph with:
    input:
        lambda w: ignore_external_mtimes([CONFIG["later"][w.graph]]),
    output:
        RUN.get_path("graphs/{graph}/later.npz"),
    log:
        RUN.get_path("logs/read_later_graph/{graph}.log"),
    params:
        source=lambda w: RUN.graphs[w.graph],
        checksums=lambda w: RUN.hash_inputs([CONFIG["later"][w.graph]]),
        code=hash_sources("read_graph"),


rule describe_graph:
    """Compute the statistics of Table 3."""
    input:
        RUN.get_path("graphs/{graph}/paths.npz"),
    output:
        RUN.get_path("graphs/{graph}.json"),
    log:
        RUN.get_path("logs/describe_graph/{graph}.log"),
    priority: TOP_PRIORITY
    conda:
        CONDA_ENV
    params:
        code=hash_sources("describe_graph"),
    script:
        "../scripts/describe_graph.py"


rule compare_engines:
    """Compare goatools' scores with those of the sparse formulas."""
    input:
        RUN.get_path("graphs/{graph}/paths.npz"),
    output:
        RUN.get_path("engines/{graph}.json"),
    log:
        RUN.get_path("logs/compare_engines/{graph}.log"),
    priority: TOP_PRIORITY
    conda:
        CONDA_ENV
    params:
        code=hash_sources("compare_engines"),
    script:
        "../scripts/compare_engines.py"
