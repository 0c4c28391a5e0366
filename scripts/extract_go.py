from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    from ggn.benchmark.workflow.release import extract_go

    extract_go(snakemake.input[0], snakemake.output[0])
