from ggn.benchmark.workflow.job import run_job

with run_job(snakemake.log[0]):
    from ggn.core.io.files import add_path_to_errors
    from ggn.ontology import go
    from ggn.ontology.readers.extract import read_extract
    from ggn.ontology.readers.matrix import write_matrix

    namespace = go.NAMESPACES[snakemake.wildcards.graph]
    with add_path_to_errors("the ontology"):
        # A user cannot fix a release, so its cycles are merged, with a warning.
        ontology = read_extract(snakemake.input[0])
        graph = ontology.to_graph(namespace, go.BENCHMARK_RELATIONS, condense=True)
    write_matrix(graph, snakemake.output[0], with_paths=False)
