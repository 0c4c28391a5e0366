from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    from ggn.benchmark.workflow.fit import fit_models

    fit_models(
        snakemake.params.method,
        snakemake.params.settings,
        snakemake.input[0],
        snakemake.output.models,
        snakemake.resources.device,
        snakemake.threads,
    )
