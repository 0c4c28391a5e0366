from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    from ggn.core.io.files import write_json
    from ggn.ontology.readers.matrix import read_matrix
    from ggn.ontology.statistics import info

    write_json(snakemake.output[0], info(read_matrix(snakemake.input[0])))
