"""The processes that train together, whether we or `torchrun` started them; or this one alone."""

import os
import socket
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeVar
from unittest import mock

import torch
import torch.distributed as distributed

from authors_env.errors import AuthorsError, brief

Result = TypeVar("Result")


def under_torchrun() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def device_named(name: str) -> torch.device:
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
    def __init__(self, device: str, rank: int = 0, size: int = 1, meeting: str | None = None) -> None:
        self.device, self.rank, self.size = device_named(device), rank, size
        self._averaging: list[torch.nn.Module] = []
        if meeting:
            loopback = next(name for _, name in socket.if_nameindex() if name.lower().startswith("lo"))
            # Otherwise Gloo would listen on the network. A process that dies closes its sockets, so none need time out.
            with mock.patch.dict(os.environ, GLOO_SOCKET_IFNAME=loopback):
                store, patience = distributed.FileStore(meeting, size), timedelta(days=7)  # type: ignore[attr-defined]
                distributed.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=patience)
        elif under_torchrun():
            self.size, self.rank = int(os.environ["WORLD_SIZE"]), int(os.environ.get("RANK", 0))
            if self.device.type == "cuda":
                torch.cuda.set_device(self.device)
            distributed.init_process_group("cpu:gloo,cuda:nccl" if self.device.type == "cuda" else "gloo")

    @property
    def leads(self) -> bool:
        """Only the first process touches the run's folder, so machines need share no disk."""
        return self.rank == 0

    def close(self) -> None:
        # Left to free the process group, a wrapper would hold the GIL and wait for threads that need it, for ever.
        for wrapper in self._averaging:
            vars(wrapper).clear()
        if self.size > 1:
            distributed.destroy_process_group()

    def total(self, number: int) -> int:
        return number if self.size == 1 else int(self.summed(torch.tensor(number)))

    def summed(self, tensor: torch.Tensor) -> torch.Tensor:
        if self.size > 1:
            distributed.all_reduce(tensor)
        return tensor

    def averaging(self, module: torch.nn.Module) -> torch.nn.Module:
        """The module, with its gradients averaged over the processes."""
        if self.size == 1:
            return module
        self._averaging.append(torch.nn.parallel.DistributedDataParallel(module, forward_sync_buffers=False))
        return self._averaging[-1]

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
