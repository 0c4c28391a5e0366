from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    from ggn.benchmark.workflow.release import obtain_go

    arguments = {"path": snakemake.params.obo, "attempts": snakemake.resources.attempts}
    obtain_go(arguments | snakemake.params.source, *snakemake.output)
