# snakemake --profile profiles/slurm; docs/how-to/clusters.md says what to change.
executor: slurm
# Works without Slurm's accounting too. With it, sacct is more reliable.
slurm-status-command: squeue
jobs: 100
# The most that one job, or one group of small jobs, may take.
cores: 4
local-cores: 2
latency-wait: 60
# Each retry asks for more memory and time.
retries: 2
# GPUs belong to single jobs, and are no budget for the whole cluster. The Snakefile also recognizes
# a cluster by this setting.
set-resource-scopes:
  gpu: local
# Submitting a job takes longer than these run.
groups:
  extract_go: graphs
  split_go: graphs
  read_graph: graphs
  prepare: graphs
  describe_graph: graphs
  score: scores
group-components:
  graphs: 3
  scores: 8
default-resources:
  mem_mb: 2000 * attempt
  runtime: 20 * attempt
  # slurm_account: my-account
  # slurm_partition: my-partition
