from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    from ggn.core.io.download import download_file

    download_file(
        path=snakemake.output[0], attempts=snakemake.resources.attempts, **snakemake.params.source
    )
