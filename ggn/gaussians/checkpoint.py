"""The files that a run writes beside its model: the history, and a checkpoint to resume from."""

import math
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ggn.core.errors import GgnError, logger
from ggn.core.io.archive import Archive, write_arrays
from ggn.core.io.files import StrPath, add_path_to_errors, write_text
from ggn.gaussians.backends.base import Backend

MIN_SAVE_INTERVAL = 10.0  # seconds
# A large model is saved less often, so that saving takes at most this fraction of the run.
_MAX_SAVE_FRACTION = 0.03


def get_history_path(output: StrPath) -> Path:
    return Path(f"{str(output).removesuffix('.npz')}.history.tsv")


def get_checkpoint_path(output: StrPath) -> Path:
    return Path(f"{output}.checkpoint")


@dataclass
class TrainingHistory:
    loss_kind: str  # "exact" or "sampled"
    epochs: list[tuple[float, float, float]] = field(default_factory=list)  # loss, wall s, CPU s

    def sum_seconds(self) -> tuple[float, float]:
        """Return the wall time and the CPU time of all epochs."""
        return sum(row[1] for row in self.epochs), sum(row[2] for row in self.epochs)

    def save(self, path: StrPath) -> None:
        lines = [
            f"{number}\t{loss:.7g}\t{self.loss_kind}\t{seconds:.6f}\t{cpu_seconds:.6f}\n"
            for number, (loss, seconds, cpu_seconds) in enumerate(self.epochs, start=1)
        ]
        write_text(path, "epoch\tloss\tloss_kind\tseconds\tcpu_seconds\n" + "".join(lines))


class Checkpoint:
    """`run_hash` covers all that determines the model. Only a run with an equal hash resumes."""

    def __init__(self, output: StrPath, run_hash: str) -> None:
        self.output, self.path, self._run_hash = output, get_checkpoint_path(output), run_hash
        self._next_save_time = time.monotonic() + MIN_SAVE_INTERVAL
        self.can_resume = self.path.exists() and self._read_run_hash() == run_hash

    def _read_run_hash(self) -> str:
        try:
            with add_path_to_errors(self.path):
                return Archive(self.path).read_meta()["run"]
        except (GgnError, KeyError):
            raise GgnError(f"{self.path}: not a readable checkpoint; move or delete it") from None

    def resume(self, backend: Backend, history: TrainingHistory) -> None:
        if self.can_resume:
            with add_path_to_errors(self.path):
                archive = Archive(self.path)
                history.epochs = [tuple(row) for row in archive["history"].tolist()]
                backend.set_state({name: archive[name] for name in backend.get_state()})
            logger.warning("resuming from %s after epoch %d", self.path, len(history.epochs))
        elif self.path.exists():
            logger.warning("%s has other settings, graph or code; starting at epoch 1", self.path)

    def save_if_due(self, backend: Backend, history: TrainingHistory) -> None:
        if (start := time.monotonic()) < self._next_save_time:
            return
        arrays = {**backend.get_state(), "history": np.array(history.epochs)}
        meta = {"kind": "checkpoint", "run": self._run_hash}
        try:
            write_arrays(self.path, arrays, meta, compress=False)
            interval = max(MIN_SAVE_INTERVAL, (time.monotonic() - start) / _MAX_SAVE_FRACTION)
        except GgnError as error:
            logger.warning("%s; continuing without checkpoints", error)
            interval = math.inf
        self._next_save_time = start + interval
