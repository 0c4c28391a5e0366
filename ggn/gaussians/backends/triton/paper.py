"""The buffers of the Triton back end, and the launches of a step."""

from typing import Any

import numpy as np
import torch
import triton
from torch import Tensor
from torch.nn.functional import pad

from ggn.gaussians.backends.torch.base import TorchBackend
from ggn.gaussians.backends.triton.columns import initialize_columns, update_columns
from ggn.gaussians.backends.triton.pairs import accumulate_pairs
from ggn.gaussians.backends.triton.rows import backpropagate_rows, prepare_rows, sum_tiles
from ggn.gaussians.objectives import compute_margin_lines
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.schedule import compute_paper_steps, shuffle_nodes
from ggn.gaussians.settings import BATCH_SIZE, TrainingSettings
from ggn.ontology.graph import Graph
from ggn.ontology.paths import RelatedPairIndex, build_related_pair_index

# The terms of an energy cancel, so it needs float32's 24 bits, from six bfloat16 products. Three
# give the gradients 16 bits. TF32 has 11, and three TF32 products exceed the shared memory.
GPU_CONSTANTS = {"ENERGY_PRECISION": "bf16x6", "GRADIENT_PRECISION": "bf16x3", "BLOCK": 8}
_INTERPRETER_CONSTANTS = {"ENERGY_PRECISION": "ieee", "GRADIENT_PRECISION": "ieee", "BLOCK": 128}
_TILE, _CHUNK = 64, 16  # the columns of a program, and the features of one product
_PAIR_OPTIONS = {"num_warps": 8, "num_stages": 2}
_COLUMN_FLOATS_PER_WARP = 128
_MAX_SCATTER_PARTS = 8


class PaperTritonBackend(TorchBackend):
    """A step is five kernels, and an epoch is one CUDA graph. Sums have a fixed order.

    On the device `cpu`, the kernels need Triton's interpreter (TRITON_INTERPRET=1).
    """

    loss_kind = "exact"

    def __init__(
        self, graph: Graph, settings: TrainingSettings, initial: Parameters, device: str
    ) -> None:
        super().__init__(graph, settings, initial, device)
        dim, rank, node_count = settings.dim, settings.rank, self._node_count
        linear = dim * (dim + 1) // 2 if rank else dim
        width = triton.cdiv(linear + dim + 2, _CHUNK) * _CHUNK
        stride = triton.cdiv(node_count, BATCH_SIZE) * BATCH_SIZE
        tile_count = stride // _TILE
        if stride * max(width * BATCH_SIZE // _TILE, BATCH_SIZE) >= 2**31:
            raise OverflowError("the features of this model exceed the kernels' 32-bit indices")

        def allocate(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(shape, dtype=dtype, device=device)

        relations = build_related_pair_index(graph)
        coefficients, denominators = _build_ranking_tables(
            relations, settings, self._max_path_length
        )
        length_type = np.int8 if relations.length.max(initial=0) < 128 else np.int32
        relative_lengths = self._to_tensor(relations.get_signed_lengths().astype(length_type))
        padded_state = pad(self._state, (0, stride - node_count))
        self._state = padded_state[..., :node_count]
        self._order = allocate(stride, dtype=torch.int32)
        self._cuda_graph: torch.cuda.CUDAGraph | None = None
        # `_launch` passes each kernel the entries that its parameters name.
        self._arguments: dict[str, Any] = {
            "state": padded_state,
            "relative_starts": self._to_tensor(relations.start),
            "relative_nodes": self._to_tensor(relations.node),
            "relative_lengths": relative_lengths,
            "node_coefficients": self._to_tensor(coefficients),
            "node_denominators": self._to_tensor(denominators),
            "positions": allocate(stride, dtype=torch.int32),  # of each node in the epoch's order
            "adam_steps": allocate(stride // BATCH_SIZE, 2),
            "node_losses": allocate(node_count),
            "u": allocate(BATCH_SIZE, width),
            "v": allocate(width, stride),
            "lengths": allocate(BATCH_SIZE, stride, dtype=relative_lengths.dtype),
            "coefficients": allocate(2, 3, BATCH_SIZE),
            "denominators": allocate(2, BATCH_SIZE, dtype=torch.int32),
            "tile_grad_u": allocate(BATCH_SIZE, tile_count, width),
            # Σ error · ratio for each side, and the loss.
            "tile_sums": allocate(BATCH_SIZE, tile_count, 4),
            "grad_u": allocate(BATCH_SIZE, width),
            "grad_v": allocate(width, stride),
            "grad_denominators": allocate(2, BATCH_SIZE),
            "grad_rows": allocate((rank + 2) * dim, BATCH_SIZE),
            "entailment_weight": float("entailment" in settings.components),
            "node_count": node_count,
            "tile_count": tile_count,
            "stride": stride,
            "DIM": dim,
            "RANK": rank,
            "VARIANCES": self._variance_count,
            "PADDED_DIM": max(triton.next_power_of_2(dim), 16),
            "LINEAR": linear,
            "WIDTH": width,
            "IS_MARGIN": settings.objective == "margin",
            "TILE": _TILE,
            "CHUNK": _CHUNK,
            **(GPU_CONSTANTS if device == "cuda" else _INTERPRETER_CONSTANTS),
        }
        self._arguments["v"][linear + dim] = self._arguments["u"][:, linear + dim + 1] = 1

    def run_epoch(self, index: int) -> float:
        order = shuffle_nodes(self._settings.seed, index, self._node_count)
        self._upload_schedule(order, index * triton.cdiv(self._node_count, BATCH_SIZE))
        self._launch_epoch()
        return self._arguments["node_losses"].sum(dtype=torch.float64).item() / self._node_count

    def run_steps(self, nodes: np.ndarray, completed_steps: int) -> float:
        """Take a step for each batch of `nodes`, and return the sum of their losses."""
        self._upload_schedule(nodes, completed_steps)
        self._launch_steps(len(nodes))
        return self._arguments["node_losses"][self._to_tensor(nodes)].sum().item()

    def _upload_schedule(self, nodes: np.ndarray, completed_steps: int) -> None:
        positions = np.full(len(self._order), -1, np.int32)
        positions[nodes] = np.arange(len(nodes))
        steps = compute_paper_steps(self._settings, nodes, completed_steps)
        adam_steps = torch.tensor([(step.learning_rate, step.correction) for step in steps])
        self._order[: len(nodes)].copy_(torch.from_numpy(nodes.astype(np.int32)))
        self._arguments["positions"].copy_(torch.from_numpy(positions))
        self._arguments["adam_steps"][: len(adam_steps)].copy_(adam_steps)

    def _launch_epoch(self) -> None:
        """A launch from Python takes longer than its kernel, so later epochs are replayed."""
        if self._cuda_graph is not None:
            self._cuda_graph.replay()
            return
        self._launch_steps(self._node_count)
        if self._device == "cuda":
            self._cuda_graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._cuda_graph):  # which records, and runs nothing
                self._launch_steps(self._node_count)

    def _launch_steps(self, node_count: int) -> None:
        arguments = self._arguments
        column_grid = (arguments["stride"] // arguments["BLOCK"],)
        column_warps = arguments["PADDED_DIM"] * GPU_CONSTANTS["BLOCK"] // _COLUMN_FLOATS_PER_WARP
        scatter_parts = min(triton.cdiv(self._node_count, 2048), _MAX_SCATTER_PARTS)
        self._launch(initialize_columns, column_grid, {}, num_warps=column_warps)
        for step_index, start in enumerate(range(0, node_count, BATCH_SIZE)):
            row_count = min(BATCH_SIZE, node_count - start)
            step = {"batch": self._order[start:], "row_count": row_count, "step_index": step_index}
            self._launch(prepare_rows, (row_count, 1 + scatter_parts), step)
            self._launch(accumulate_pairs, (arguments["tile_count"],), step, **_PAIR_OPTIONS)
            self._launch(sum_tiles, (row_count, arguments["WIDTH"] // _CHUNK), step)
            self._launch(backpropagate_rows, (row_count, 3), step)
            self._launch(update_columns, column_grid, step, num_warps=column_warps)

    def _launch(
        self, kernel: Any, grid: tuple[int, ...], step: dict[str, Any], **options: int
    ) -> None:
        arguments = self._arguments | step
        kernel[grid](*(arguments[name] for name in kernel.arg_names), **options)


def _build_ranking_tables(
    relations: RelatedPairIndex, settings: TrainingSettings, max_path_length: float
) -> tuple[np.ndarray, np.ndarray]:
    """By node and side: (scale, offset, slope), and the denominator node or −1. See `rows`."""
    node_count = len(relations.split)
    coefficients = np.zeros((node_count, 2, 3), np.float32)
    denominators = np.full((node_count, 2), -1, np.int32)
    counts = relations.split - relations.start[:-1], relations.start[1:] - relations.split
    for side, component in enumerate(("ancestors", "descendants")):
        if component not in settings.components:
            continue
        if settings.objective == "margin":
            line = compute_margin_lines(max_path_length)[side]
            coefficients[:, side] = line.weight**0.5 * np.array([1, line.offset, line.per_step])
        else:
            nodes = np.flatnonzero(counts[side])
            slots = relations.farthest[nodes, side]
            coefficients[nodes, side, 0] = 1
            coefficients[nodes, side, 2] = 1 / relations.length[slots]
            denominators[nodes, side] = relations.node[slots]
    return coefficients, denominators
