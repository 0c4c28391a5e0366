from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    from ggn.benchmark.workflow.score import write_record

    for path, request in zip(snakemake.output, snakemake.params.requests, strict=True):
        write_record(path, **request)
