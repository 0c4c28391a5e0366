import errno
import fcntl
import os
import subprocess
import sys
import tempfile

import pytest
from helpers import ROOT

from ggn.benchmark.workflow.locks import try_lock


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_still_excludes_a_second_run(monkeypatch, tmp_path, code):
    def fail_on_lustre(stream, operation, flock=fcntl.flock):
        if "lustre" in stream.name:
            raise OSError(code, os.strerror(code))
        flock(stream, operation)

    monkeypatch.setattr(fcntl, "flock", fail_on_lustre)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    acquired = [try_lock(tmp_path / "lustre" / run) for run in ("quick", "quick", "full")]
    assert acquired == [True, False, True]


def test_two_jobs_never_share_a_gpu(tmp_path):
    job = (
        "import os; from ggn.benchmark.workflow.gpus import acquire_gpu; acquire_gpu();"
        "print(os.environ['CUDA_VISIBLE_DEVICES'], flush=True); input()"
    )

    def start_job():
        environment = {"CUDA_VISIBLE_DEVICES": "0,1", "PYTHONPATH": str(ROOT)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", job], cwd=tmp_path, env=environment, **pipes)

    with start_job() as first, start_job() as second:
        gpus = first.stdout.readline(), second.stdout.readline()
        first.kill()
        with start_job() as third:
            assert sorted(gpus) == ["0\n", "1\n"] and third.stdout.readline() == gpus[0]
