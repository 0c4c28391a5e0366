"""Every back end against autograd on the dense loss, in float64."""

import numpy as np
import pytest
import torch
from helpers import (
    DEVICES,
    TRITON_DEVICES,
    compute_dense_energies,
    compute_dense_losses,
    make_chain,
    make_random_dag,
    make_random_parameters,
)
from scipy import sparse
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import ggn
from ggn.gaussians.backends.numba import chunks
from ggn.gaussians.backends.numba.fast import FastNumbaBackend
from ggn.gaussians.backends.numba.paper import PaperNumbaBackend
from ggn.gaussians.backends.torch import fast
from ggn.gaussians.backends.torch.fast import FastTorchBackend
from ggn.gaussians.backends.torch.paper import PaperTorchBackend
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.schedule import FAST_BETAS, PAPER_BETAS, FastSchedule, shuffle_nodes
from ggn.gaussians.settings import COMPONENTS, OBJECTIVES, build_settings

FAST_BACKENDS = ["numba", *DEVICES]
PAPER_BACKENDS = [
    ("numba", "cpu"),
    ("torch", "cpu"),
    *(pytest.param(library, "cuda", marks=DEVICES[1].marks) for library in ("torch", "triton")),
]
# Each layout, with dimensions that do and do not fill unchunked vectors.
SHAPES = [
    ("spherical", 1, 5),
    ("diagonal", 1, 8),
    ("low-rank", 1, 1),
    ("low-rank", 2, 2),
    ("low-rank", 4, 10),
    ("low-rank", 1, 16),
    ("low-rank", 2, 27),
]


def make_inputs(graph, covariance, rank, dim, **options):
    settings = build_settings(len(graph), covariance, rank, dim, **options)
    spread = 1.5 / np.sqrt(dim)
    initial = make_random_parameters(
        len(graph), dim, settings.rank, 0, covariance == "spherical", spread
    )
    return settings, initial


def compute_reference(graph, settings, initial):
    """Return the summed loss and its gradient."""
    tensors = [torch.tensor(part, dtype=torch.float64, requires_grad=True) for part in initial]
    total = compute_dense_losses(graph, settings, compute_dense_energies(*tensors)).sum()
    mean, diag, factor = (grad.numpy() for grad in torch.autograd.grad(total, tensors))
    if settings.covariance == "spherical":
        diag = np.broadcast_to(diag.sum(1, keepdims=True), diag.shape)
    return total.item(), flatten_arrays([mean, diag, factor])


def flatten_arrays(parts):
    return np.concatenate([np.ravel(part) for part in parts]).astype(np.float64)


def get_first_gradient(backend, betas):
    """Recover it from Adam's first moment after a step. A spherical variance repeats d times."""
    moment = backend.get_state()["state"][1]
    if moment.ndim == 3:
        moment = backend._unpack_blocks(moment)
    else:
        dim, rank = backend._settings.dim, backend._settings.rank
        vectors, diag = np.split(moment, [(rank + 1) * dim])
        stacked = np.concatenate([vectors, np.broadcast_to(diag, vectors[:dim].shape)])
        moment = Parameters.from_stacked(stacked.T.reshape(-1, rank + 2, dim))
    return flatten_arrays(moment) / (1 - betas[0])


def sample_fast_gradients(name, graph, settings, initial, count):
    """Yield the summed loss and its gradient at `initial`, for the samples of `count` epochs."""
    if name == "numba":
        backend = FastNumbaBackend(graph, settings, initial, threads=1)
    else:
        backend = FastTorchBackend(graph, settings, initial, name)
    state = {key: array.copy() for key, array in backend.get_state().items()}
    for index in range(count):
        backend.set_state(state)
        total = backend.run_epoch(index) * len(graph)
        yield total, get_first_gradient(backend, FAST_BETAS)


def assert_close(actual, expected):
    assert actual[0] == pytest.approx(expected[0], rel=2e-4)
    np.testing.assert_allclose(actual[1], expected[1], atol=3e-4 * np.abs(expected[1]).max())


@pytest.mark.parametrize("backend", FAST_BACKENDS)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(
    ("graph", "without"),
    [
        (make_chain(11), ()),  # no unrelated pairs, so nothing is sampled
        (make_chain(11), ("ancestors", "descendants")),
        (make_random_dag(37, 1, roots=2, isolated=1), ("entailment",)),
        (make_random_dag(37, 2), ("entailment", "ancestors")),
        (make_random_dag(37, 3), ("entailment", "descendants")),
    ],
)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_fast_gradient(backend, shape, graph, without, objective):
    settings, initial = make_inputs(graph, *shape, without=without, objective=objective)
    (actual,) = sample_fast_gradients(backend, graph, settings, initial, 1)
    assert_close(actual, compute_reference(graph, settings, initial))


@pytest.mark.parametrize("backend", FAST_BACKENDS)
@pytest.mark.parametrize(
    ("roots", "isolated", "rank", "dim", "objective"),
    [(1, 0, 2, 4, "paper"), (3, 0, 1, 16, "paper"), (2, 3, 2, 4, "paper"), (2, 3, 2, 4, "margin")],
)
def test_sampled_repulsion_is_unbiased(backend, roots, isolated, rank, dim, objective):
    graph = make_random_dag(30, roots, roots, isolated)
    settings, initial = make_inputs(graph, "low-rank", rank, dim, epochs=1000, objective=objective)
    # Tolerances are standard errors of `count` independent epochs. The torch back end's
    # stratified samples need fewer epochs, except with the margin's rare large terms.
    count = 1500 if backend == "numba" else 800
    epochs = 233 if backend != "numba" and objective == "paper" else count
    losses, gradients = zip(
        *sample_fast_gradients(backend, graph, settings, initial, epochs), strict=True
    )
    expected = compute_reference(graph, settings, initial)
    assert 0 < np.std(losses) / np.sqrt(count) < 0.003 * expected[0]
    assert abs(np.mean(losses) - expected[0]) < 4 * np.std(losses) / np.sqrt(count)
    error = np.std(gradients, axis=0) / np.sqrt(count) + 1e-5 * np.abs(expected[1]).max()
    scores = (np.mean(gradients, axis=0) - expected[1]) / error
    assert np.abs(scores).max() < 5.5
    assert np.sqrt(np.mean(scores**2)) < 1.3


def create_paper_backend(library, device, graph, settings, initial):
    if library == "numba":
        return PaperNumbaBackend(graph, settings, initial, threads=1)
    if library == "torch":
        return PaperTorchBackend(graph, settings, initial, device)
    module = pytest.importorskip("ggn.gaussians.backends.triton.paper")
    return module.PaperTritonBackend(graph, settings, initial, device)


def check_paper_gradient(library, device, graph, shape, **options):
    """`graph` fits one batch, so Adam's first moment after an epoch is its gradient."""
    settings, initial = make_inputs(graph, *shape, recipe="paper", **options)
    backend = create_paper_backend(library, device, graph, settings, initial)
    loss = backend.run_epoch(0) * len(graph)
    gradient = get_first_gradient(backend, PAPER_BETAS) * len(graph)
    assert_close((loss, gradient), compute_reference(graph, settings, initial))


def check_paper_epochs(library, device, shape, epoch_count, **options):
    graph = make_random_dag(140, 5, roots=2)  # a full batch and a short one
    settings, initial = make_inputs(graph, *shape, recipe="paper", learning_rate=0.002, **options)
    initial.diag[:5] = 0.001  # clamped in the forward pass, so these never move
    backend = create_paper_backend(library, device, graph, settings, initial)
    variances = initial.diag[:, :1] if settings.covariance == "spherical" else initial.diag
    parts = initial.mean, variances, initial.factor
    mean, diag, factor = (torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in parts)
    optimizer = torch.optim.Adam([mean, diag, factor], 0.002)
    for index in range(epoch_count):
        expected_loss = 0
        for batch in np.split(shuffle_nodes(0, index, len(graph)), [128]):
            optimizer.zero_grad()
            energy = compute_dense_energies(mean, diag.expand_as(mean), factor)
            losses = compute_dense_losses(graph, settings, energy)[batch]
            losses.mean().backward()
            optimizer.step()
            expected_loss += losses.sum().item() / len(graph)
        assert backend.run_epoch(index) == pytest.approx(expected_loss, rel=2e-4)
    expected = flatten_arrays(
        [x.detach() for x in (mean, diag.clamp(min=0.01).expand_as(mean), factor)]
    )
    # Adam turns the rounding of a gradient that is almost zero into part of a step.
    assert np.quantile(np.abs(flatten_arrays(backend.get_parameters()) - expected), 0.998) < 3e-5


@pytest.mark.parametrize(("library", "device"), PAPER_BACKENDS)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("without", [(), *COMPONENTS])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_paper_gradient(library, device, shape, without, objective):
    graph = make_random_dag(70, 4, roots=2, isolated=1)  # two tiles of columns
    check_paper_gradient(library, device, graph, shape, without=without, objective=objective)


@pytest.mark.parametrize(("library", "device"), PAPER_BACKENDS)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_paper_epochs_are_adam_on_each_batch(library, device, shape):
    check_paper_epochs(library, device, shape, epoch_count=2)


@pytest.mark.parametrize("device", TRITON_DEVICES)
@pytest.mark.parametrize(
    ("shape", "objective", "without"),
    [
        (("spherical", 1, 10), "paper", ()),
        (("spherical", 1, 5), "margin", "ancestors"),
        (("diagonal", 1, 50), "paper", "descendants"),
        (("diagonal", 1, 10), "margin", "entailment"),
        (("low-rank", 1, 20), "paper", "ancestors"),
        (("low-rank", 2, 3), "paper", "entailment"),
        (("low-rank", 3, 10), "margin", ()),
        (("low-rank", 4, 10), "paper", ()),
        (("low-rank", 1, 1), "margin", "descendants"),
    ],
    ids=str,
)
def test_triton_gradient(device, shape, objective, without):
    graph = make_random_dag(9, 4, roots=2, isolated=1)  # the interpreter takes 50 ms for each row
    check_paper_gradient("triton", device, graph, shape, without=without, objective=objective)


@pytest.mark.parametrize("device", TRITON_DEVICES)
def test_triton_epoch_with_a_short_last_batch(device):
    check_paper_epochs("triton", device, ("low-rank", 1, 3), epoch_count=1)


@pytest.mark.parametrize(
    ("library", "device"),
    [*PAPER_BACKENDS[:2], pytest.param("triton", "cpu", marks=TRITON_DEVICES[0].marks)],
)
def test_the_loss_of_a_small_graph_by_hand(library, device):
    """The other tests' oracle calls the production objective. These numbers do not."""
    graph = ggn.Graph.from_edges([("b", "a"), ("c", "b"), ("d", "a")])
    mean, diag = np.float32([[[0], [1], [3], [-1]], [[2], [1], [1], [1]]])
    initial = Parameters(mean, diag, np.zeros((4, 1, 0), np.float32))
    # KL(j ‖ i) = ½(v_j / v_i + (μ_i − μ_j)² / v_i − 1 + ln(v_i / v_j)), for row i and column j.
    h = np.log(2) / 2
    energy = [[0, h, 2 + h, h], [1 - h, 0, 2, 2], [5 - h, 2, 0, 8], [1 - h, 2, 8, 0]]
    parents = 2 * (1 - h) ** 2 + 2**2
    children = 2 * np.exp(-h) + np.exp(-2)
    unrelated = 2 * np.exp(-2) + 2 * np.exp(-8)
    ancestors = (1 / 2 - 2 / (5 - h)) ** 2  # only c has two
    descendants = 2 * (1 / 2 - h / (2 + h)) ** 2  # only a has several
    expected = pytest.approx((parents + children + unrelated + ancestors + descendants) / 4, 1e-5)

    settings = build_settings(4, "diagonal", dim=1, recipe="paper")
    assert compute_dense_losses(graph, settings, torch.tensor(energy)).mean().item() == expected
    assert create_paper_backend(library, device, graph, settings, initial).run_epoch(0) == expected
    assert ggn.evaluate(graph, ggn.GaussianEmbedding(graph.ids, *initial))["loss"] == expected


def test_the_paper_kernels_are_independent_of_the_thread_count():
    graph = make_random_dag(2100, 8)  # several chunks
    settings, initial = make_inputs(graph, "low-rank", 2, 3, recipe="paper")
    one, three, reference = (
        *(PaperNumbaBackend(graph, settings, initial, threads) for threads in (1, 3)),
        PaperTorchBackend(graph, settings, initial, "cpu"),
    )
    loss = one.run_epoch(0)
    assert loss == three.run_epoch(0) == pytest.approx(reference.run_epoch(0), rel=1e-4)
    assert (flatten_arrays(one.get_parameters()) == flatten_arrays(three.get_parameters())).all()


@pytest.mark.parametrize("backend", FAST_BACKENDS)
def test_fast_epochs_are_nesterovs_adam_with_projection(backend):
    graph = make_chain(9)
    settings, initial = make_inputs(graph, "low-rank", 2, 3, epochs=12)
    initial.diag[0] = 0.011
    trainer = (
        FastNumbaBackend(graph, settings, initial, 1)
        if backend == "numba"
        else FastTorchBackend(graph, settings, initial, backend)
    )
    tensors = [torch.tensor(part, dtype=torch.float64, requires_grad=True) for part in initial]
    (first, second), moments = FAST_BETAS, [[0, 0] for _ in tensors]
    for index in range(6):
        trainer.run_epoch(index)
        loss = compute_dense_losses(graph, settings, compute_dense_energies(*tensors)).sum()
        rate = FastSchedule.from_graph(graph, settings).get_learning_rate(index)
        for x, g, moment in zip(tensors, torch.autograd.grad(loss, tensors), moments, strict=True):
            moment[:] = (
                first * moment[0] + (1 - first) * g,
                second * moment[1] + (1 - second) * g**2,
            )
            momentum = (first * moment[0] + (1 - first) * g) / (1 - first ** (index + 1))
            x.data -= rate * momentum / ((moment[1] / (1 - second ** (index + 1))).sqrt() + 1e-8)
        tensors[1].detach().clamp_(min=0.01)
    np.testing.assert_allclose(
        flatten_arrays(trainer.get_parameters()),
        flatten_arrays([x.detach() for x in tensors]),
        atol=1e-3,
    )


@pytest.mark.parametrize("backend", FAST_BACKENDS)
def test_huge_collinear_factors_stay_finite(backend):
    graph = make_random_dag(20, 6)
    settings, initial = make_inputs(graph, "low-rank", 3, 4)
    initial.factor[:] = 1e3 * initial.factor[:, :, :1]
    ((total, gradient),) = sample_fast_gradients(backend, graph, settings, initial, 1)
    assert np.isfinite(total) and np.isfinite(gradient).all()


class SynchronizationChecker(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        # These copy a value to the host, or need one to size their result.
        assert torch.Tag.data_dependent_output not in operation.tags, operation
        if operation is torch.ops.aten.index.Tensor:
            assert all(index is None or index.dtype != torch.bool for index in args[1])
        else:
            assert torch.Tag.dynamic_output_shape not in operation.tags, operation
        self.calls.append((operation, getattr(result, "shape", None)))
        return result


def test_a_fast_epoch_never_waits_for_the_device():
    graph = make_random_dag(140, 7, roots=2)
    backend = FastTorchBackend(graph, *make_inputs(graph, "low-rank", 2, 4), "cpu")
    with SynchronizationChecker() as recorder:
        backend.enqueue_epoch(0)
    assert recorder.calls


class MemoryRecorder(TorchDispatchMode):
    """Records the peak of the live bytes that operations allocated."""

    def __init__(self):
        super().__init__()
        self.alive, self.peak = {}, 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        input_storages = {
            x.untyped_storage()._cdata for x in tree_leaves(args) if torch.is_tensor(x)
        }
        for storage in (x.untyped_storage() for x in tree_leaves(result) if torch.is_tensor(x)):
            if storage._cdata not in input_storages:
                self.alive[storage._cdata] = StorageWeakRef(storage), storage.nbytes()
        self.alive = {key: x for key, x in self.alive.items() if not x[0].expired()}
        self.peak = max(self.peak, sum(size for _, size in self.alive.values()))
        return result


def test_epoch_memory_is_bounded_by_block_size_and_row_length(monkeypatch):
    def measure_peak(graph):
        backend = FastTorchBackend(graph, *make_inputs(graph, "low-rank", 4, 10), "cpu")
        with MemoryRecorder() as recorder:
            backend.run_epoch(0)
        return recorder.peak

    monkeypatch.setattr(fast, "FLOATS_PER_BLOCK", 2**17)
    part = make_random_dag(500, 0).adjacency
    copies = [sparse.block_diag([part] * count, format="coo") for count in (2, 6)]
    small, large = (
        measure_peak(ggn.Graph(np.arange(x.shape[0]).astype(str), x.row, x.col)) for x in copies
    )
    assert large < 1.2 * small and large < 8 * 4 * 2**17
    # A root's row is never split in the objective. It costs less than its features would.
    assert measure_peak(make_random_dag(3000, 0)) < large + 4 * 67 * 3000


def use_small_chunks(monkeypatch, chunks_per_round):
    monkeypatch.setattr(chunks, "_MIN_BLOCKS", 1)
    monkeypatch.setattr(chunks, "_MAX_WORK", 1)
    for module in ("chunks", "fast"):
        target = f"ggn.gaussians.backends.numba.{module}.CHUNKS_PER_ROUND"
        monkeypatch.setattr(target, chunks_per_round)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_gradient_is_independent_of_block_and_chunk_sizes(monkeypatch, objective):
    graph = make_random_dag(260, 9, roots=2)
    settings, initial = make_inputs(
        graph, "low-rank", 1, 16, without="entailment", objective=objective
    )
    monkeypatch.setattr(fast, "FLOATS_PER_BLOCK", 20_000)
    use_small_chunks(monkeypatch, chunks_per_round=4)
    assert len(FastNumbaBackend(graph, settings, initial, 1)._bounds) > 3 * chunks.CHUNKS_PER_ROUND
    expected = compute_reference(graph, settings, initial)
    for backend in ("numba", "cpu"):
        for actual in sample_fast_gradients(backend, graph, settings, initial, 2):
            assert_close(actual, expected)


def test_samples_across_chunks_and_rounds_are_unbiased(monkeypatch):
    graph = make_random_dag(100, 3, roots=2, isolated=2)
    settings, initial = make_inputs(graph, "low-rank", 2, 4, epochs=1000)
    unchunked = list(sample_fast_gradients("numba", graph, settings, initial, 3))
    use_small_chunks(monkeypatch, chunks_per_round=2)
    losses, gradients = zip(
        *sample_fast_gradients("numba", graph, settings, initial, 1000), strict=True
    )
    for index, expected in enumerate(unchunked):
        assert_close((losses[index], gradients[index]), expected)
    loss, gradient = compute_reference(graph, settings, initial)
    assert np.mean(losses) == pytest.approx(loss, rel=0.003)
    assert np.linalg.norm(np.mean(gradients, 0) - gradient) < 0.01 * np.linalg.norm(gradient)
