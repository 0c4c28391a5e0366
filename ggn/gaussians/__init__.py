"""gGN, the paper's model, which embeds each node of a hierarchy as a low-rank Gaussian.

A reading order:

    parameters      the arrays of a model
    energy          the KL divergence of two nodes, as an inner product
    objectives      the paper's loss and the margin loss, in plain torch
    fit             one training run, from the initialization to the model
    backends        the gradients and updates of an epoch, in torch, numba and Triton
    embedding       the trained model
"""

from ggn.embeddings.registry import register_kind

register_kind("gaussian", "ggn.gaussians.embedding:GaussianEmbedding", "mean")
register_kind("parents", "ggn.gaussians.parents.model:ParentChildEmbedding", "child_mean")
