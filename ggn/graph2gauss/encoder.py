"""The network from a node's attributes to its Gaussian."""

import math
from collections.abc import Iterator, Sequence
from itertools import batched, chain
from typing import NamedTuple

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

from ggn.graph2gauss.energy import Gaussians

_MIN_VARIANCE = 1e-14
_UNIT_ALIGNMENT = 16  # matrix products of other widths are up to a quarter slower
# On a CPU, temporaries of this many rows stay in the cache, and allocating them faults no pages.
ROWS_PER_BLOCK = {"cpu": 512, "cuda": 2**16}


def initialize_parameters(shapes: Sequence[tuple[int, int]], seed: int) -> list[Tensor]:
    """Return Glorot-uniform weights and a bias for each of `shapes`, as in the original."""
    generator, parameters = torch.Generator().manual_seed(seed), []
    for weight_shape in shapes:
        for shape in (weight_shape, weight_shape[1:]):
            limit = math.sqrt(6 / (shape[0] + shape[-1]))
            parameters.append(torch.empty(shape).uniform_(-limit, limit, generator=generator))
    # With many attributes, the bias outweighs the weights, so a low bias keeps a unit inactive.
    # Sorting puts those units last, where Encoder skips them. Units are exchangeable.
    parameters[1] = parameters[1].sort(descending=True).values
    return parameters


class _BlockedMatrix:
    """A sparse matrix on `device`, in blocks of ROWS_PER_BLOCK rows."""

    def __init__(self, matrix: csr_array, device: torch.device) -> None:
        size = ROWS_PER_BLOCK[device.type]
        self.slices = [slice(start, start + size) for start in range(0, matrix.shape[0], size)]
        self._blocks = [
            (
                torch.tensor(block.indices, dtype=torch.int64, device=device),
                torch.tensor(block.indptr[:-1], dtype=torch.int64, device=device),
                torch.tensor(block.data, dtype=torch.float32, device=device),
            )
            for block in (matrix[rows] for rows in self.slices)
        ]

    def multiply_blocks(self, dense: Tensor) -> Iterator[Tensor]:
        """Yield the rows of `matrix @ dense` for each of `slices`."""
        for indices, offsets, values in self._blocks:
            yield embedding_bag(indices, dense, offsets, mode="sum", per_sample_weights=values)


class _Layer(NamedTuple):
    weights: Tensor
    bias: Tensor


class Encoder:
    """ReLU layers on `attributes`, then one layer for the mean and one for the variance.

    `parameters` are each layer's weights and bias in turn; the caller may update them in place.
    The backward pass is explicit, so that it runs in blocks, into buffers that every step reuses.
    """

    def __init__(self, parameters: Sequence[Tensor], attributes: csr_array) -> None:
        self._parameters, first = parameters, parameters[0]
        node_count, dim = attributes.shape[0], len(parameters[-1])
        self._attributes = _BlockedMatrix(attributes, first.device)
        self._transposed = _BlockedMatrix(csr_array(attributes.T), first.device)
        self._layer_inputs: dict[int, list[Tensor]] = {}  # by a block's first row
        self._grad_products = first.new_empty(node_count, first.shape[1])
        mean, variance = first.new_empty(2, node_count, dim)
        self.gaussians = Gaussians(mean, variance, first.new_empty(node_count))

    def _get_layers(self) -> list[_Layer]:
        """The last two layers are concatenated, as one matrix product is faster than two."""
        *layers, mean_layer, variance_layer = batched(self._parameters, 2)
        output_layer = [torch.cat(x, -1) for x in zip(mean_layer, variance_layer, strict=True)]
        return [_Layer(*layer) for layer in (*layers, output_layer)]

    def forward(self) -> Gaussians:
        """Overwrite and return `gaussians`."""
        first, *layers = self._get_layers()
        products = self._attributes.multiply_blocks(first.weights)
        for rows, product in zip(self._attributes.slices, products, strict=True):
            outputs = product.add_(first.bias)
            inputs = self._layer_inputs[rows.start] = []
            for weights, bias in layers:
                inputs.append(_drop_inactive_units(outputs.relu_()))
                outputs = torch.addmm(bias, inputs[-1], weights[: inputs[-1].shape[1]])
            self.gaussians.mean[rows], raw = outputs.chunk(2, dim=1)
            # elu(raw) + 1, without the cancellation in that sum.
            variance = raw.clamp(max=0).exp_().add_(raw.relu_())
            torch.add(variance, _MIN_VARIANCE, out=self.gaussians.variance[rows])
            self.gaussians.log_determinant[rows] = self.gaussians.variance[rows].log().sum(1)
        return self.gaussians

    def backward(self, gradients: Gaussians) -> Iterator[Tensor]:
        """Yield each parameter's gradient, the first one in blocks of ROWS_PER_BLOCK rows.

        `gradients` are with respect to the result of the last `forward`.
        """
        first, *layers = self._get_layers()
        grad_layers = [_Layer(*map(torch.zeros_like, layer)) for layer in layers]
        grad_first_bias = torch.zeros_like(first.bias)
        for rows in self._attributes.slices:
            variance = self.gaussians.variance[rows]
            grad_mean, grad_variance, grad_log_determinant = (table[rows] for table in gradients)
            grad_raw = grad_variance.addcdiv(grad_log_determinant[:, None], variance)
            grad_raw *= variance.clamp(max=1)  # the derivative of elu(raw) + 1
            grad = torch.cat([grad_mean, grad_raw], dim=1)
            for k in reversed(range(len(layers))):
                inputs, grad_layer = self._layer_inputs[rows.start][k], grad_layers[k]
                units, outputs = slice(inputs.shape[1]), slice(grad.shape[1])
                grad_layer.weights[units, outputs].addmm_(inputs.T, grad)
                grad_layer.bias[outputs].add_(grad.sum(0))
                grad = (grad @ layers[k].weights[units, outputs].T).mul_(inputs.sign())
            self._grad_products[rows, units] = grad
            self._grad_products[rows, units.stop :] = 0
            grad_first_bias[units].add_(grad.sum(0))
        yield from self._transposed.multiply_blocks(self._grad_products)
        *grad_hidden, grad_output = grad_layers
        grad_heads = zip(*(tensor.chunk(2, dim=-1) for tensor in grad_output), strict=True)
        yield from chain([grad_first_bias], *grad_hidden, *grad_heads)


def _drop_inactive_units(activations: Tensor) -> Tensor:
    """Drop trailing zero columns, leaving a multiple of _UNIT_ALIGNMENT where possible."""
    last_active = max(activations.sum(0).nonzero()[-1:, 0].tolist(), default=0)
    return activations[:, : (last_active // _UNIT_ALIGNMENT + 1) * _UNIT_ALIGNMENT]
