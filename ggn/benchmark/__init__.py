"""The tasks, the report and the planning of jobs. Nothing here imports Snakemake."""
