"""Both recipes as numba kernels, for the paper's and the margin objective.

`fast` and `paper` are the entry points. `backends.torch` computes the same in plain torch, and is
the easier one to read first. The order of floating-point operations here fixes a model's bytes.
"""
