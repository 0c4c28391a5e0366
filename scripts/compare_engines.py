from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    from ggn.baselines.goatools_engine import compare_engines
    from ggn.core.io.files import write_json
    from ggn.ontology.readers.matrix import read_matrix

    write_json(snakemake.output[0], compare_engines(read_matrix(snakemake.input[0])))
