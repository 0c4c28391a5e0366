"""Snakemake without the cost of starting Python, which is most of what a tiny run takes.

A launch is forked from a server that has imported the libraries, and its jobs' scripts run one
after another in one worker. The server must not import ggn: each project has its own copy.
"""

import gc
import inspect
import json
import multiprocessing
import os
import runpy
import subprocess
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path

# Preloaded by the fork server, which skips any that is not installed.
LIBRARIES = [
    *("snakemake.cli", "snakemake.workflow", "snakemake.script", "snakemake.report.html_reporter"),
    *("snakemake.benchmark", "yte", "nbformat", "jinja2", "pydantic.main", "diskcache"),
    *("numba.np.arraymath", "numba.np.npyimpl", "numba.cpython.unicode", "numba.typed.typeddict"),
    *("seaborn", "matplotlib.backends.backend_pdf", "fontTools.subset", "sklearn.linear_model"),
    *("gensim", "torch._dynamo"),
]


def launch_snakemake(arguments, directory, environment, output):
    """Start Snakemake in a process group of its own. It prints to the file `output`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(LIBRARIES)
    process = context.Process(
        target=_run_snakemake, args=(arguments, directory, environment, output)
    )
    process.start()
    return process


def _run_snakemake(arguments, directory, environment, output):
    from snakemake.benchmark import benchmarked
    from snakemake.cli import main
    from snakemake.script import PythonScript

    gc.freeze()  # or collecting would copy every page of the server
    os.setsid()
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = environment["PYTHONPATH"].split(os.pathsep)
    sys.dont_write_bytecode = False
    with output.open("w") as stream:
        os.dup2(stream.fileno(), 1)
        os.dup2(stream.fileno(), 2)

    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as worker:
        pid = worker.submit(os.getpid).result()  # forks it now, before Snakemake has threads
        sources_by_hash = _record_hashed_sources()

        def execute_script(self, path, edit=False):
            with benchmarked(pid, self.bench_record) if self.bench_record else nullcontext():
                status, executed = worker.submit(_run_script, path, dict(os.environ)).result()
            if hashed := sources_by_hash.get(self.params.get("code")):
                with (directory / "unhashed.jsonl").open("a") as stream:
                    print(json.dumps([self.rulename, sorted(executed - hashed)]), file=stream)
            if status:
                raise subprocess.CalledProcessError(status, path)

        PythonScript.execute_script = execute_script
        try:
            main(arguments)
        except SystemExit as stop:
            status = stop.code
    sys.stdout.flush()
    os._exit(status)  # without waiting for the timers of Snakemake's rate limit


def _record_hashed_sources():
    """Return a dict that fills with the files behind each hash that the rules compute."""
    from ggn.benchmark.workflow import source_code

    sources_by_hash, hash_files = {}, source_code.hash_files

    def hash_and_record(paths):
        paths = list(paths)
        sources_by_hash[hash_files(paths)] = {str(path) for path in paths}
        return hash_files(paths)

    source_code.hash_files = hash_and_record
    return sources_by_hash


def _run_script(path, environment):
    """Return the exit status, and the files of ggn whose functions ran."""
    os.environ.update(environment)
    search_path, executed, status = list(sys.path), set(), 0
    monitoring, tool, package = sys.monitoring, sys.monitoring.PROFILER_ID, f"{Path.cwd()}/ggn/"

    def record_call(code, offset):
        is_function = code.co_flags & inspect.CO_OPTIMIZED and "<" not in code.co_name
        if is_function and code.co_filename.startswith(package):
            frames = traceback.walk_stack(inspect.currentframe())
            # Numba calls the operator overloads of earlier jobs whenever it compiles a kernel.
            if any(x.f_code.co_name in ("_find_and_load", "compile_extra") for x, _ in frames):
                return None  # called by an import or by the compiler
            executed.add(code.co_filename)
        return monitoring.DISABLE

    monitoring.use_tool_id(tool, "ggn")
    monitoring.register_callback(tool, monitoring.events.PY_START, record_call)
    monitoring.set_events(tool, monitoring.events.PY_START)
    monitoring.restart_events()
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as stop:
        status = stop.code
    finally:
        monitoring.free_tool_id(tool)
        sys.path[:] = search_path
    return status, executed
