"""Compile a step's kernels without a GPU, and print [capability, kernel, shared bytes] as JSON.

This is a process of its own, as the tests run Triton's interpreter in place of its compiler.
"""

import json

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import mangle_type

import ggn
from ggn.gaussians.backends.triton.paper import GPU_CONSTANTS, PaperTritonBackend
from ggn.gaussians.fit import initialize_parameters
from ggn.gaussians.settings import build_settings

# Between them: both objectives, both feature layouts, and the largest tiles.
MODELS = {
    80: {"covariance": "spherical", "objective": "margin", "dim": 50},
    90: {"rank": 1, "dim": 50},
}


class CompilingBackend(PaperTritonBackend):
    def _launch(self, kernel, grid, step, **options):
        arguments = self._arguments | step | GPU_CONSTANTS
        signature, constants, attributes = {}, {}, {}
        for parameter in kernel.params:
            name, value = parameter.name, arguments[parameter.name]
            signature[name] = "constexpr" if parameter.is_constexpr else mangle_type(value)
            if parameter.is_constexpr:
                constants[name] = value
            elif not parameter.do_not_specialize and signature[name] != "fp32":
                attributes[parameter.num,] = [["tt.divisibility", 16]]
        source = ASTSource(kernel, signature, constants, attributes)
        compiled = triton.compile(source, GPUTarget("cuda", capability, 32), options)
        results.append([capability, kernel.__name__, compiled.metadata.shared])


results, graph = [], ggn.Graph.from_edges([("b", "a")])
for capability, options in MODELS.items():  # noqa: B007
    settings = build_settings(len(graph), recipe="paper", **options)
    backend = CompilingBackend(graph, settings, initialize_parameters(len(graph), settings), "cpu")
    backend.run_steps(np.arange(2), 0)
print(json.dumps(results))
