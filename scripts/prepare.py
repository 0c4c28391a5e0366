from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    import pkgutil

    from ggn.benchmark.tasks.steps import PrepareContext

    graph, _, split = snakemake.wildcards.data.partition("+")
    context = PrepareContext(split, graph, list(snakemake.input), snakemake.output[0])
    pkgutil.resolve_name(snakemake.params.function)(context)
