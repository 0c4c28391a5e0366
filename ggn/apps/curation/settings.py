"""The settings of `suggest`. The rules import this module, so it has no dependencies."""

from typing import Any

# The signals that can be omitted. "names" stands for every signal that reads names.
SIGNALS = ("names", "gaussians", "links", "likeness", "votes", "analogy")
# Used once it has been downloaded. benchmarks/definitions.py measures what it adds.
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MAX_THREADS = 4  # each keeps a fold or a block of queries in memory
# Selected by benchmarks/tuning.py. `misplaced` is the weight of a lifted or moved node.
RANKER_SETTINGS: dict[str, Any] = {
    "width": 96,
    "epochs": 5,
    "learning_rate": 0.002,
    "dropout": 0.3,
    "misplaced": 0.5,
}
# By query type, the slope and intercept from log odds on corrupted copies of a graph to those of
# real edits, which are harder to predict. benchmarks/calibration.py fits them.
REAL_EDIT_CALIBRATION = {"lacking": (0.72, -1.0), "new": (0.74, -0.56), "open": (0.42, -3.02)}
