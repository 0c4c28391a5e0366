# The run's settings, and the adapters between Snakemake and ggn.benchmark.workflow.

import os
import re
import sys
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import snakemake as snakemake_package
from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

ROOT = Path(workflow.basedir)
sys.path.insert(0, str(ROOT))

from ggn.apps.registry import register_applications
from ggn.benchmark.tasks.registry import TASKS
from ggn.benchmark.workflow import batches, fencing, forecast, gpus
from ggn.benchmark.workflow.config import resolve_config
from ggn.benchmark.workflow.outputs import FIGURES, OUTPUTS, TABLES, get_modules, list_outputs
from ggn.benchmark.workflow.outputs import get_output_functions
from ggn.benchmark.workflow.report_jobs import finish_run, get_report_settings, list_report_inputs
from ggn.benchmark.workflow.report_jobs import list_prediction_files
from ggn.benchmark.workflow.report_jobs import list_provenance_files, list_target_files
from ggn.benchmark.workflow.run import WorkflowRun
from ggn.benchmark.workflow.source_code import hash_sources
from ggn.benchmark.workflow.task_jobs import FitPlan, JobCost, PreparePlan, ScorePlan
from ggn.core.digest import hash_library
from ggn.core.errors import GgnError


@contextmanager
def convert_errors(prefix=""):
    try:
        yield
    except GgnError as error:
        raise WorkflowError(f"{prefix}{error}") from None


def get_slurm_partition():
    settings = workflow.resource_settings
    for resources in (settings.overwrite_resources.get("fit"), settings.default_resources):
        if resources and "slurm_partition" in resources.keys():
            return str(resources["slurm_partition"].raw).strip("'\"")


register_applications()
with convert_errors("Bad configuration: "):
    CONFIG = resolve_config(config, os.environ.get("GGN_PRESET") or "full")

# The executor is not known yet, but only a cluster's profile makes GPUs a resource of single jobs.
if not workflow.remote_exec:
    gpu_scope = workflow.resource_settings.overwrite_resource_scopes.get("gpu")
    os.environ["GGN_ON_CLUSTER"] = str(gpu_scope == "local")
ON_CLUSTER = os.environ["GGN_ON_CLUSTER"] == "True"
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
CONDA_ENV = str(ROOT / "envs/ggn.yaml")
CORE_COUNT = None if ON_CLUSTER else workflow.resource_settings.cores or 1
HARDWARE = gpus.detect_hardware(
    CONFIG["device"], CORE_COUNT, get_slurm_partition(), None if IN_CONDA else sys.executable
)
RUN = WorkflowRun(CONFIG, HARDWARE)
SHORT_FITS = {} if ON_CLUSTER else batches.find_short_fits(RUN)
# For jobs that others depend on. Any other's priority is its estimated seconds: longest first.
TOP_PRIORITY = 10**9

if workflow.remote_exec:
    # A queued job of an interrupted run must stop here, before Snakemake deletes its outputs.
    with convert_errors():
        fencing.validate_token()
else:
    fencing.create_token(CONFIG["run"])


# A cluster's jobs read the Snakefile again. `make` sets GGN_PRESET.
envvars:
    fencing.TOKEN_VARIABLE,
    gpus.GPU_COUNT_VARIABLE,
    "GGN_ON_CLUSTER",
    *({"GGN_PRESET"} & os.environ.keys()),


def build_pattern(names):
    return "|".join(map(re.escape, names)) or "(?!)"


SPLIT_PATTERN = "|".join(task.split for task in TASKS.values() if task.split)
DATA_PATTERN = rf"{build_pattern(RUN.graphs)}|[^/+]+\+(?:{SPLIT_PATTERN})"


wildcard_constraints:
    graph=build_pattern(RUN.graphs),
    data=DATA_PATTERN,
    subject=r"[^/+]+",
    variant=r"[^/]+",
    seed=r"\d+",


def ignore_external_mtimes(paths):
    """For inputs whose checksums are in the rule's param `checksums`."""
    return [ancient(path) if RUN.is_external(path) else path for path in paths]


def get_fit_plan(wildcards, fit_rule):
    return FitPlan(RUN, wildcards.data, wildcards.variant, len(fit_rule.seeds))


def get_score_plan(wildcards, score_rule):
    return ScorePlan(RUN, [record.format(**wildcards) for record in score_rule.records])


def from_plan(get_plan, get_value):
    return lambda wildcards: get_value(get_plan(wildcards))


def select_limit(get_plan, get_limit):
    """With `input`, Snakemake calls this once the input exists, and so the graph's true size."""
    return lambda wildcards, input, attempt: get_limit(get_plan(wildcards).cost, attempt)


def get_report_inputs(wildcards):
    inputs = list_report_inputs(RUN, wildcards.name)
    return {key: ignore_external_mtimes(paths) for key, paths in inputs.items()}


def add_to_report(path):
    return report(
        path,
        caption=str(ROOT / "rules/caption.rst"),
        category=lambda wildcards: OUTPUTS[wildcards.name].category,
        labels={"output": "{name}", "format": Path(path).suffix[1:]},
    )


def start_run(logs):
    jobs = list(workflow.dag.needrun_jobs())
    with convert_errors():
        fencing.acquire_run()
        RUN.validate_downloads({str(path) for job in jobs for path in (*job.input, *job.output)})
    # Under conda, torch can only be probed now that its environment exists.
    if IN_CONDA and HARDWARE.device == "auto" and HARDWARE.gpu_count and not ON_CLUSTER:
        fit_job = next((job for job in jobs if job.rule.name.startswith("fit")), None)
        if fit_job and not gpus.can_use_gpu(f"{fit_job.conda_env.address}/bin/python"):
            gpus.restart_without_gpus()
    if logs:
        logger.info(f"Each job is listed in {os.path.relpath(logs[-1])}.")
    seconds = [job.priority if job.priority < TOP_PRIORITY else 0 for job in jobs]
    logger.warning(forecast.format_forecast(seconds, CORE_COUNT, IN_CONDA))
    if all(job.rule.name != "obtain_go" for job in jobs) and RUN.read_release_warning():
        logger.warning(RUN.read_release_warning())


def cancel_timers_at_exit():
    """Snakemake would wait a whole span of its rate limit, which profiles/default makes long."""
    threading.main_thread().join()
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()


threading.Thread(target=cancel_timers_at_exit, daemon=True).start()
