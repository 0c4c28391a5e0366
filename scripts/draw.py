from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    import pkgutil

    from ggn.benchmark.report.inputs import ReportInputs

    build, write = map(pkgutil.resolve_name, snakemake.params.functions)
    inputs = ReportInputs(dict(snakemake.input.items()), **snakemake.params.settings)
    write(build, inputs, dict(snakemake.output.items()))
