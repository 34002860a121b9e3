"""A torch module in memory as an agent."""

import inspect
import sys
from typing import TYPE_CHECKING, Any, TypeGuard

from authors_env.agents.base import Agent
from authors_env.agents.user import BatchAgent
from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import Checkpoint
from authors_env.networks.spec import NetworkSpec, settings_that_fit
from authors_env.observation.layout import Encoding
from authors_env.rules import Rules

if TYPE_CHECKING:
    from torch import nn


def is_module(target: object) -> TypeGuard["nn.Module"]:
    """Whether `target` is a torch module. It does not import torch to find out."""
    return "torch" in sys.modules and isinstance(target, sys.modules["torch"].nn.Module)


def _gives_actions(module: "nn.Module", spec: NetworkSpec) -> bool:
    """Whether the module is a function from NumPy arrays to actions, and so no network."""
    from authors_env.networks.modules import in_eval_mode
    from authors_env.networks.validation import sample_positions

    if "context" in inspect.signature(module.forward).parameters:
        return True
    observation, mask = sample_positions(spec)
    try:
        with in_eval_mode(module.modules()):
            answer = module(observation.numpy(), mask.numpy().astype("int8"))
        return len(answer) == len(mask) and all(int(action) == action for action in answer)
    except Exception:
        return False


def _size_hint(network: "nn.Module", spec: NetworkSpec) -> str:
    """For a network that fails: the options under which the observation would be as long as a layer's input."""
    sizes = {tensor.shape[-1] for tensor in (*network.parameters(), *network.buffers()) if tensor.ndim}
    if spec.observation_size in sizes:
        return ""
    hint = f"\nIt was given {spec}. Set `game` and the options observation, history_length and recall as it was built"
    fitting = settings_that_fit(spec, sizes - {spec.actions})[:6]
    if fitting:
        hint += f". Under these rules, these fit its weights: {' or '.join(fitting)}"
    return (
        f"{hint}\nAs an opponent or in a mixture, a module gets its options from make_agent(module, rules, ...), "
        "or from a spec that it keeps as self.spec"
    )


def module_agent(
    name: str, rules: Rules, seed: int, module: "nn.Module", sample: bool | None = None, **settings: Any
) -> Agent:
    """An agent that plays with the module's weights as they are at each move. It changes nothing in the module.

    Args:
        name: What results and error messages call the agent.
        rules: The rules to play by.
        seed: Fixes the agent's own draws.
        module: A network that keeps the contract, or a module that maps observations and masks to actions.
        sample: Whether a network draws its moves, and does not play its best one.
        **settings: Those of the observation. They default to the ones in the module's `spec`, if it has kept that.
    """
    from authors_env.agents.network import NetworkAgent
    from authors_env.networks.contract import BrokenNetwork
    from authors_env.networks.modules import unwrapped
    from authors_env.networks.validation import check_outputs

    network = unwrapped(module)
    built_for = getattr(network, "spec", None)
    if not isinstance(built_for, NetworkSpec):
        built_for = None
    spec = NetworkSpec(rules, Encoding(**(vars(built_for.encoding) if built_for else {}) | settings))
    if built_for and (_shapes(built_for), built_for.actions) != (_shapes(spec), spec.actions):
        raise AuthorsError(
            f"{name} was built for {built_for}, and was given {spec}. Set `game` and those options as it was built, "
            "or save it with save_checkpoint, which builds it again for any table that its weights fit"
        )
    try:
        check_outputs(name, network, spec)
    except BrokenNetwork as error:
        if _gives_actions(network, spec):
            return BatchAgent(name, rules, module, spec.encoding)
        raise BrokenNetwork(f"{error}{_size_hint(network, spec)}") from error
    return NetworkAgent(Checkpoint(network, rules, spec.encoding, {}), rules, seed, name, sample)


def _shapes(spec: NetworkSpec) -> dict[str, tuple[int, ...]]:
    return {name: part.shape for name, part in spec.layout.items()}
