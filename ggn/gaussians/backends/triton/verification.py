"""The check that the kernels agree with torch on this GPU, which precedes every fit."""

from dataclasses import replace

import numpy as np

from ggn.gaussians.backends.torch.paper import PaperTorchBackend
from ggn.gaussians.backends.triton.paper import PaperTritonBackend
from ggn.gaussians.parameters import Parameters
from ggn.gaussians.settings import BATCH_SIZE, TrainingSettings
from ggn.ontology.graph import Graph

_LOSS_TOLERANCE, _GRADIENT_TOLERANCE, _UPDATE_TOLERANCE = 1e-3, 1e-2, 5e-2


def verify_kernels(graph: Graph, settings: TrainingSettings, device: str) -> None:
    """Compile the kernels of `settings`, and compare a full and a short step with torch's.

    Raises ArithmeticError if they disagree, and whatever Triton raises if it cannot run them.
    """
    settings, rng = replace(settings, learning_rate=1e-5), np.random.default_rng(0)
    # Close together, so that the repulsion counts beside the other terms.
    shape, spread = (len(graph), settings.dim), 1 / np.sqrt(settings.dim)
    initial_parameters = Parameters(
        mean=rng.normal(0, spread, shape),
        diag=rng.uniform(0.8, 1.25, shape),
        factor=rng.normal(0, spread, (*shape, settings.rank)),
    )
    nodes = rng.permutation(len(graph))[: BATCH_SIZE + BATCH_SIZE // 3]
    backend = PaperTritonBackend(graph, settings, initial_parameters, device)
    reference = PaperTorchBackend(graph, settings, initial_parameters, device)
    initial = reference.get_state()["state"]
    loss, expected_loss = backend.run_steps(nodes, 0), reference.run_steps(nodes, 0)
    actual, expected = (
        backend.get_state()["state"] - initial,
        reference.get_state()["state"] - initial,
    )

    # Each is written so that NaN fails. Gradients differ by orders of magnitude between nodes.
    agrees = {"loss": abs(loss - expected_loss) <= _LOSS_TOLERANCE * expected_loss + 1e-6}
    for name, transform, index in (("gradient", np.positive, 1), ("second moment", np.sqrt, 2)):
        norms = np.linalg.norm(transform(expected[index]), axis=0)
        errors = np.linalg.norm(transform(actual[index]) - transform(expected[index]), axis=0)
        agrees[name] = (errors <= _GRADIENT_TOLERANCE * (norms + norms.mean() / 100) + 1e-8).all()
    # Adam turns the rounding error of a gradient near zero into a whole step.
    mask = np.abs(expected[1]) > 1e-4 * np.abs(expected[1]).mean() + 1e-8
    update_error = np.abs(actual[0] - expected[0])[mask].sum()
    agrees["update"] = update_error <= _UPDATE_TOLERANCE * np.abs(expected[0][mask]).sum()
    if failures := [name for name, is_close in agrees.items() if not is_close]:
        raise ArithmeticError(f"they disagree with torch in the {', '.join(failures)}")
