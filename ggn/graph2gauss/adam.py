"""torch's fused Adam as a function. Its optimizer classes import the compiler, which takes 4 s."""

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam


def create_adam_state(weights: Tensor) -> Tensor:
    """Stack `weights` and their two moments along a new first axis."""
    # NumPy's large arrays get huge pages, which makes random access to rows faster.
    state = torch.as_tensor(np.zeros((3, *weights.shape), np.float32), device=weights.device)
    state[0] = weights
    return state


def apply_adam_step(state: Tensor, gradient: Tensor, step_index: int, learning_rate: float) -> None:
    """Update `state`, or a range of its rows, in place. `step_index` counts from 0."""
    weights, first_moment, second_moment = state.unbind()
    adam(
        [weights],
        [gradient.contiguous()],
        exp_avgs=[first_moment],
        exp_avg_sqs=[second_moment],
        max_exp_avg_sqs=[],
        state_steps=[torch.full((), float(step_index), device=state.device)],
        fused=True,
        amsgrad=False,
        maximize=False,
        lr=learning_rate,
        beta1=0.9,
        beta2=0.999,
        eps=1e-8,
        weight_decay=0,
    )
