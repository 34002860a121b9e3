"""The processes that `torchrun` started, or this one alone."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
import torch.distributed as distributed

from authors_env.errors import AuthorsError, brief

Result = TypeVar("Result")


def _device(name: str) -> torch.device:
    name = name.lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if name == "cuda" else name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise AuthorsError(f"device {brief(name)} cannot be used: {str(error).splitlines()[0][:200]}") from None
    return device


class Cluster:
    def __init__(self, device: str) -> None:
        self.device = _device(device)
        self.size, self.rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
        if self.size > 1:
            if self.device.type == "cuda":
                torch.cuda.set_device(self.device)
            distributed.init_process_group("cpu:gloo,cuda:nccl" if self.device.type == "cuda" else "gloo")

    @property
    def leads(self) -> bool:
        """Only the first process touches the run's folder, so machines need share no disk."""
        return self.rank == 0

    def close(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()

    def total(self, number: int) -> int:
        return number if self.size == 1 else int(self.summed(torch.tensor(number)))

    def summed(self, tensor: torch.Tensor) -> torch.Tensor:
        if self.size > 1:
            distributed.all_reduce(tensor)
        return tensor

    def average_gradients(self, parameters: Sequence[torch.nn.Parameter]) -> None:
        if self.size == 1:
            return
        flat = torch.cat(
            [(torch.zeros_like(each) if each.grad is None else each.grad).flatten() for each in parameters]
        )
        distributed.all_reduce(flat)
        for each, part in zip(parameters, (flat / self.size).split([each.numel() for each in parameters]), strict=True):
            each.grad = part.view_as(each)

    def align(self, parameters: Sequence[torch.nn.Parameter]) -> None:
        """Give every process the leader's weights: on unlike machines the same update can round differently."""
        for each in parameters if self.size > 1 else ():
            distributed.broadcast(each.data, 0)

    def by_leader(self, job: Callable[[], Result]) -> Result:
        """Run `job` in the first process, and give every process its result or its error."""
        if self.size == 1:
            return job()
        message: list[Any] = [None, None]
        if self.leads:
            try:
                message[0] = job()
            except AuthorsError as error:
                message[1] = str(error)
        distributed.broadcast_object_list(message, device=torch.device("cpu"))
        if message[1] is not None:
            raise AuthorsError(message[1])
        result: Result = message[0]
        return result
