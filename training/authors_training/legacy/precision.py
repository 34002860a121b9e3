"""Mixed precision: rounded copies play and find the gradients, and the float32 weights take the steps."""

import copy
from typing import Generic, TypeVar

import torch
from torch import nn

from authors_env.legacy.tokens import Tokens

Module = TypeVar("Module", bound=nn.Module)


def rounded(tokens: Tokens, dtype: torch.dtype) -> Tokens:
    return Tokens(*(each.to(dtype) if each.is_floating_point() else each for each in tokens))


class WorkingCopy(Generic[Module]):
    """In float32 `module` is the original itself."""

    def __init__(self, original: Module, dtype: torch.dtype) -> None:
        self.module = original if dtype == torch.float32 else copy.deepcopy(original).to(dtype)
        pairs = zip(original.parameters(), self.module.parameters(), strict=True)
        self._pairs = [(exact, working) for exact, working in pairs if exact is not working]

    def refresh(self) -> None:
        for exact, working in self._pairs:
            working.data.copy_(exact.data)

    def hand_over_gradients(self) -> None:
        for exact, working in self._pairs:
            exact.grad, working.grad = None if working.grad is None else working.grad.float(), None
