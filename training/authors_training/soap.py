"""SOAP (Vyas et al., 2024, arXiv:2409.11321): Adam, run in the eigenbasis of each weight matrix's gradients.

The network's inputs are strongly correlated, which slows plain Adam; its matrices are so small that rotating them
costs next to nothing.
"""

from collections.abc import Iterable
from typing import Any

import torch

from authors_env.jit.threads import run_sliced

_MOMENTUM, _SQUARES, _COVARIANCE = 0.9, 0.99, 0.99
_REFRESH = 20  # steps between new eigenbases
_MAX_SIDE = 256  # rotating a larger matrix would cost more than it gains


def _eigenbasis(covariance: torch.Tensor) -> torch.Tensor:
    scaled = (covariance / (covariance.trace() + 1e-30)).nan_to_num().cpu().double()  # mps has no float64
    return torch.linalg.eigh(scaled + 1e-9 * torch.eye(len(scaled)))[1].float().to(covariance)  # type: ignore[no-any-return]


class Soap(torch.optim.Optimizer):
    """The SOAP optimiser. Vectors and very large matrices get plain Adam.

    Args:
        parameters: The weights to optimise.
        lr: The learning rate.
        eps: Is added to Adam's denominator.
    """

    def __init__(self, parameters: Iterable[torch.Tensor], lr: float = 3e-3, eps: float = 1e-8) -> None:
        super().__init__(parameters, {"lr": lr, "eps": eps})

    def _start(self, state: dict[str, torch.Tensor], gradient: torch.Tensor) -> None:
        state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), squares=torch.zeros_like(gradient))
        rotated = gradient.ndim == 2 and max(gradient.shape) <= _MAX_SIDE
        for side, size in zip(("rows", "columns"), gradient.shape if rotated else (), strict=False):
            state[side], state[f"{side}_basis"] = gradient.new_zeros(size, size), torch.eye(size).to(gradient)

    @staticmethod
    def _turn(state: dict[str, torch.Tensor]) -> None:
        """Move to new bases, and carry the second moments over as if they were uncorrelated."""
        rows, columns = _eigenbasis(state["rows"]), _eigenbasis(state["columns"])
        left, right = rows.T @ state["rows_basis"], state["columns_basis"].T @ columns
        state.update(rows_basis=rows, columns_basis=columns, squares=left.square() @ state["squares"] @ right.square())

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            self._step_group([each for each in group["params"] if each.grad is not None], group["lr"], group["eps"])

    def _step_group(self, parameters: list[Any], rate: float, eps: float) -> None:
        states = [self.state[weights] for weights in parameters]
        for weights, state in zip(parameters, states, strict=True):
            self._observe(state, weights.grad)
        due = [state for state in states if "rows" in state and int(state["step"]) % _REFRESH == 0]
        # Beside a GPU, finding the eigenbases one by one would take longer than all the rest.
        run_sliced(lambda start, stop: [self._turn(state) for state in due[start:stop]], len(due), grain=1)
        for weights, state in zip(parameters, states, strict=True):
            self._move(weights, weights.grad, state, rate, eps)

    def _observe(self, state: dict[str, torch.Tensor], gradient: torch.Tensor) -> None:
        if not state:
            self._start(state, gradient)
        state["step"].add_(1)
        state["mean"].lerp_(gradient, 1 - _MOMENTUM)
        if "rows" in state:
            state["rows"].addmm_(gradient, gradient.T, beta=_COVARIANCE)
            state["columns"].addmm_(gradient.T, gradient, beta=_COVARIANCE)

    @staticmethod
    def _move(
        weights: torch.Tensor, gradient: torch.Tensor, state: dict[str, torch.Tensor], rate: float, eps: float
    ) -> None:
        step, mean = int(state["step"]), state["mean"]
        if rotated := "rows" in state:
            gradient, mean = state["rows_basis"].T @ torch.stack([gradient, mean]) @ state["columns_basis"]
        change = mean / state["squares"].lerp_(gradient.square(), 1 - _SQUARES).sqrt().add_(eps)
        if rotated:
            change = state["rows_basis"] @ change @ state["columns_basis"].T
        weights.add_(change, alpha=-rate * (1 - _SQUARES**step) ** 0.5 / (1 - _MOMENTUM**step))
