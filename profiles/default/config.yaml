# Snakemake applies this profile by itself.
__use_yte__: true
__definitions__:
  - |
    def count_gpus():
        import os, subprocess
        if "CUDA_VISIBLE_DEVICES" in os.environ:
            return os.environ["CUDA_VISIBLE_DEVICES"].count(",") + 1
        return max(subprocess.getoutput("nvidia-smi --list-gpus").count("UUID: GPU-"), 1)

# One job for each GPU. A run on the CPU never requests this resource.
resources:
  gpu: ?count_gpus()
# A killed run resumes. The Snakefile takes its own lock, which is released when its process exits.
rerun-incomplete: true
nolock: true
# Print the cause of a failed download or an invalid file.
show-failed-logs: true
scheduler: greedy
# In effect no limit. Each finished job wakes the scheduler once in every span from then on, which
# over a short span takes a growing fraction of a core.
max-jobs-per-timespan: 1000000/1d
# Each rule has a hash of its code among its params. Snakemake's own triggers would re-run jobs for
# an edit of a rule, and for the change of environment that comes with a GPU.
rerun-triggers: [mtime, params, input]
