# From the tasks' records to tables and figures.


rule table:
    """Write a table in every format."""
    input:
        unpack(get_report_inputs),
    output:
        tsv=add_to_report(RUN.get_path("tables/{name}.tsv")),
        md=RUN.get_path("tables/{name}.md"),
        tex=RUN.get_path("tables/{name}.tex"),
        html=add_to_report(RUN.get_path("tables/{name}.html")),
    log:
        RUN.get_path("logs/table/{name}.log"),
    wildcard_constraints:
        name=build_pattern(TABLES),
    localrule: True
    conda:
        CONDA_ENV
    params:
        checksums=lambda w: RUN.hash_inputs(list_report_inputs(RUN, w.name)["data"]),
        settings=lambda w: get_report_settings(RUN, w.name),
        functions=lambda w: get_output_functions(w.name),
        code=lambda w: hash_sources("draw", get_modules(w.name)),
    script:
        "../scripts/draw.py"


use rule table as figure with:
    output:
        png=add_to_report(RUN.get_path("figures/{name}.png")),
        pdf=RUN.get_path("figures/{name}.pdf"),
    log:
        RUN.get_path("logs/figure/{name}.log"),
    wildcard_constraints:
        name=build_pattern(FIGURES),


# The leaderboard and its tables, on one page.
use rule table as prediction_page with:
    input:
        unpack(get_report_inputs),
        figure=RUN.get_path("figures/leaderboard.png"),
    output:
        html=RUN.get_path("{name}.html"),
    log:
        RUN.get_path("logs/{name}_page.log"),
    wildcard_constraints:
        name="prediction",
    params:
        settings=lambda w: get_report_settings(RUN, w.name)
        | {"figure_caption": OUTPUTS["leaderboard"].caption},
        functions=lambda w: get_output_functions(w.name),
        code=lambda w: hash_sources("draw", get_modules(w.name)),


rule provenance:
    """Record the configuration, data, packages and commit."""
    input:
        files=ignore_external_mtimes(list_provenance_files(RUN)),
        release=RUN.release_records if RUN.go_graphs else [],
        graphs=expand(RUN.get_path("graphs/{graph}.json"), graph=CONFIG["graphs"]),
    output:
        report(
            RUN.get_path("provenance.json"),
            category="Data and methods",
            labels={"output": "provenance", "format": "json"},
        ),
    log:
        RUN.get_path("logs/provenance.log"),
    localrule: True
    conda:
        CONDA_ENV
    params:
        checksums=lambda w: RUN.hash_inputs(list_provenance_files(RUN)),
        run={"snakemake": snakemake_package.__version__, "config": RUN.config},
        code=hash_library(),
    script:
        "../scripts/provenance.py"
