"""The cluster profile against a real one-node Slurm on loopback. Needs root."""

import os
import re
import shutil
import socket
import stat
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from workflow_helpers import WorkflowProject

pytestmark = pytest.mark.slurm
CONFIG_DIRECTORY = Path("/etc/slurm")


def format_cluster_config(directory):
    host = socket.gethostname().partition(".")[0]
    assert socket.gethostbyname(host).startswith("127."), f"{host} must resolve to loopback"
    return f"""ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={directory}/munge.sock
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/ctld.pid
SlurmdPidFile={directory}/d.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
MinJobAge=3600
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000 Gres=gpu:1
PartitionName=main Nodes=ALL Default=YES
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the cluster did not start"
        time.sleep(0.5)


@pytest.fixture(scope="module")
def cluster():
    assert os.geteuid() == 0, "starting Slurm needs root"
    assert shutil.which("slurmctld"), "install slurmctld, slurmd, slurm-client and munge"
    # The executor drops SLURM_CONF, so the files have to be in Slurm's own directory.
    files = CONFIG_DIRECTORY / "slurm.conf", CONFIG_DIRECTORY / "gres.conf"
    assert not any(file.exists() for file in files), (
        f"will not replace the files in {CONFIG_DIRECTORY}"
    )
    with ExitStack() as stack:

        def start_daemon(*command):
            daemon = stack.enter_context(subprocess.Popen(command))
            stack.callback(daemon.terminate)

        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        directory.chmod(0o755)
        for name in ("state", "spool"):
            (directory / name).mkdir()
        os.mknod(directory / "gpu0", stat.S_IFCHR | 0o600, os.makedev(1, 3))  # a mock GPU
        (directory / "key").touch(0o600)
        (directory / "key").write_bytes(os.urandom(128))
        texts = format_cluster_config(directory), f"Name=gpu File={directory}/gpu0\n"
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
            stack.callback(file.unlink)
        paths = [f"--{kind}-file={directory}/{kind}" for kind in ("key", "pid", "log", "seed")]
        start_daemon("munged", "--foreground", f"--socket={directory}/munge.sock", *paths)
        wait_until((directory / "munge.sock").exists)
        start_daemon("slurmctld", "-D")
        start_daemon("slurmd", "-D")
        wait_until(lambda: subprocess.getoutput("sinfo --noheader --format=%T") == "idle")
        stack.callback(subprocess.run, ["scancel", "--user=root"])
        yield


def list_jobs():
    lines = subprocess.check_output(["scontrol", "--oneliner", "show", "job"], text=True)
    return {
        re.match(r"JobId=(\d+)", line)[1]: line for line in lines.splitlines() if "JobId" in line
    }


def test_a_small_config_runs(cluster, tmp_path):
    project = WorkflowProject(tmp_path, methods=["diagonal", "rank1"], baselines=[])
    options = ["--profile", "profiles/slurm", "--latency-wait", "5"]
    options += [
        "--slurm-init-seconds-before-status-checks",
        "2",
        "--seconds-between-status-checks",
        "2",
    ]
    old_jobs = list_jobs()
    project.run("table5", *options, in_subprocess=True)
    submitted = [line for job, line in list_jobs().items() if job not in old_jobs]
    assert project.read_table("table5")["method"].tolist() == ["diagonal", "rank1"]
    # Two trainings, one group for the graph's four jobs, and one for the two evaluations.
    assert len(submitted) == 4
    assert all(
        "JobState=COMPLETED" in line and "gpu" not in line.replace(str(tmp_path), "")
        for line in submitted
    )

    # The mock GPU cannot train, so the job fails, and is retried with more memory.
    old_jobs = list_jobs()
    model = "results/quick/models/cc/rank2-d10/seed0.npz"
    options += ["--retries", "1", "--config", "device=cuda"]
    project.run(model, *options, should_succeed=False, in_subprocess=True)
    first, second = (line for job, line in list_jobs().items() if job not in old_jobs)
    assert re.search(r"TresPerJob=gres.gpu:1", first)
    memory = [int(re.search(r"MinMemoryNode=(\d+)M", line)[1]) for line in (first, second)]
    assert memory[1] == 2 * memory[0]
    log = project.results / "logs/fit/cc/rank2-d10/seed0.log"
    assert "device cuda was requested" in log.read_text()
