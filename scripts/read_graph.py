from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    from ggn.benchmark.tasks.prediction.public import read_graph_source
    from ggn.ontology.readers.matrix import write_matrix

    options = {key: value for key, value in snakemake.params.source.items() if key != "path"}
    graph = read_graph_source(snakemake.input[0], **options)
    write_matrix(graph, snakemake.output[0], with_paths=False)
