from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    from ggn.benchmark.workflow.provenance import build_provenance
    from ggn.core.io.files import write_json

    inputs = snakemake.input
    record = build_provenance(inputs.files, inputs.graphs, inputs.release)
    write_json(snakemake.output[0], record | snakemake.params.run)
