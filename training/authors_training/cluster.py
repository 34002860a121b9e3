"""The processes that train together, whether we or `torchrun` started them; or this one alone."""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterable
from datetime import timedelta
from types import TracebackType
from typing import Any, Self, TypeVar, cast
from unittest import mock

import psutil
import torch
from torch import Tensor, distributed, nn

from authors_env.errors import AuthorsError, brief

Result = TypeVar("Result")
_HEARTBEAT_SECONDS = 2
_SILENCE = timedelta(seconds=30)  # after this long without a heartbeat, a machine is taken for dead
_PATIENCE = timedelta(days=7)  # for everything else, since the first process may be busy with a long check
_GO_ON = "The last save is intact; go on with --resume"


class Disconnected(AuthorsError):
    """Another process of the run has ended."""

    def __init__(self, cause: str = "another training process has ended or cannot be reached") -> None:
        super().__init__(f"{cause}. {_GO_ON}")


def under_torchrun() -> bool:
    """Whether `torchrun` started this process as one of several."""
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def device_named(name: str) -> torch.device:
    """Return the device that a config names, or refuse one that cannot be used."""
    name = name.lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if name == "cuda" else name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise AuthorsError(f"device {brief(name)} cannot be used: {str(error).splitlines()[0][:200]}") from None
    return device


def loopback_interface() -> str:
    """Return the name by which Gloo knows the loopback interface. It differs on Linux, macOS and Windows."""
    for name, addresses in psutil.net_if_addrs().items():
        if any(address.address == "127.0.0.1" for address in addresses):
            return str(name)
    raise AuthorsError("training in several processes needs a loopback interface; set processes = 1")


class _Heartbeat(threading.Thread):
    """Ends this process when another falls silent. A dead machine closes no socket, so the rest would wait for it."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self._group = distributed.new_group(backend="gloo", timeout=_SILENCE)
        self._leaving = threading.Event()

    def run(self) -> None:
        anyone_leaves = torch.tensor(0)
        try:
            while not anyone_leaves:
                anyone_leaves = torch.tensor(int(self._leaving.wait(_HEARTBEAT_SECONDS)))
                distributed.all_reduce(anyone_leaves, group=self._group)
        except RuntimeError:
            print(f"authors: {Disconnected()}", file=sys.stderr, flush=True)
            os._exit(2)

    def leave(self) -> None:
        self._leaving.set()
        self.join()


class Cluster:
    """This process's place among those of a run. As a context, it leaves them on exit.

    Args:
        device: The config's `device`.
        rank: This process's number, from 0.
        size: The number of processes.
        meeting: The file through which the processes of one machine find each other. Without it, several processes
            are those of `torchrun`.
    """

    def __init__(self, device: str, rank: int = 0, size: int = 1, meeting: str | None = None) -> None:
        self.device = device_named(device)
        self.rank = rank
        self.size = size
        self._wrappers: list[nn.Module] = []
        self._heartbeat: _Heartbeat | None = None
        if meeting:
            store = distributed.FileStore(meeting, size)  # type: ignore[attr-defined]
            # Otherwise Gloo would listen on the network.
            with mock.patch.dict(os.environ, GLOO_SOCKET_IFNAME=loopback_interface()):
                distributed.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=_PATIENCE)
        elif size > 1:
            if self.device.type == "cuda":
                torch.cuda.set_device(self.device)
            distributed.init_process_group("cpu:gloo,cuda:nccl" if self.device.type == "cuda" else "gloo")
            self._heartbeat = _Heartbeat()
            self._heartbeat.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: TracebackType | None) -> None:
        if self.size == 1:
            return
        # Left to free the process group, a wrapper would hold the GIL and wait for threads that need it, for ever.
        for wrapper in self._wrappers:
            vars(wrapper).clear()
        if self._heartbeat:
            self._heartbeat.leave()
        distributed.destroy_process_group()
        # Gloo's errors have no class of their own.
        if isinstance(error, RuntimeError) and re.search(r"gloo.transport", str(error)):
            raise Disconnected from error

    @property
    def leads(self) -> bool:
        """Whether this is the first process. Only that one touches the run's folder, so machines share no disk."""
        return self.rank == 0

    def total(self, number: int) -> int:
        """Return the sum of every process's number."""
        return number if self.size == 1 else int(self.summed(torch.tensor(number)))

    def summed(self, tensor: Tensor) -> Tensor:
        """Add every process's tensor to this one, and return it."""
        if self.size > 1:
            distributed.all_reduce(tensor)
        return tensor

    def averaging(self, module: nn.Module) -> nn.Module:
        """Return the module, with its gradients averaged over the processes."""
        if self.size == 1:
            return module
        self._wrappers.append(nn.parallel.DistributedDataParallel(module, forward_sync_buffers=False))
        return self._wrappers[-1]

    def align(self, tensors: Iterable[Tensor]) -> None:
        """Give these tensors the first process's values in every process."""
        if self.size == 1:
            return
        for tensor in tensors:
            shared = tensor.detach().contiguous()
            distributed.broadcast(shared, 0)
            tensor.data.copy_(shared)

    def by_leader(self, job: Callable[[], Result]) -> Result:
        """Run `job` in the first process, and give every process its result or the user's mistake that it found."""
        if self.size == 1:
            return job()
        result, mistake = None, None
        if self.leads:
            try:
                result = job()
            except AuthorsError as error:
                mistake = str(error)
        message: list[Any] = [result, mistake]
        distributed.broadcast_object_list(message, device=torch.device("cpu"))
        result, mistake = message
        if mistake is not None:
            raise AuthorsError(mistake)
        return cast(Result, result)
