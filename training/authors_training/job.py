"""A run as it was asked for: its config, the Python objects beside it, and the learner that they make."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from authors_env.agents.names import make_agent
from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import Checkpoint
from authors_env.networks.contract import NetworkSpec
from authors_env.networks.factory import NetworkClass, NetworkFactory
from authors_env.networks.modules import copy_module
from authors_env.networks.validation import check_network
from authors_training.cluster import Cluster, device_named
from authors_training.config import LOOKAHEAD, Config
from authors_training.config_types import stands_for_an_object
from authors_training.hook_runner import checked_hooks, hooks_name, import_hooks, shapes_learning
from authors_training.hooks import Hooks
from authors_training.hyperparameters import MASKABLE_PPO, SELF_PLAY
from authors_training.learner import Learner
from authors_training.lineage import origin_record
from authors_training.ppo import PpoLearner
from authors_training.recorder import Trainee
from authors_training.run_folder import Saved
from authors_training.start import copy_weights, load_start

if TYPE_CHECKING:
    from stable_baselines3.common.type_aliases import MaybeCallback


@dataclass(frozen=True)
class Job:
    """The arguments of `train`. `network` and `hooks` are None where the config's names for them serve."""

    config: Config
    out: Path
    resume: bool = False
    progress: bool = False
    network: NetworkClass | None = None
    hooks: Hooks | None = None
    callback: "MaybeCallback" = None

    def __post_init__(self) -> None:
        if self.config.trainer == LOOKAHEAD:
            raise AuthorsError(
                f"trainer = {LOOKAHEAD!r} no longer trains, though its runs still play and compare. Go on from one in "
                f'a new folder, with trainer = "{SELF_PLAY}" and start_from = "ITS_FOLDER"'
            )
        if self.callback is not None and self.config.trainer != MASKABLE_PPO:
            raise AuthorsError(f"an SB3 callback needs trainer = {MASKABLE_PPO!r}; {SELF_PLAY!r} takes hooks")

    def with_network(self, network: NetworkClass | str | None) -> Self:
        """Return this job with a class or a name in place of the config's `network.name`."""
        if network is None:
            return self
        name = NetworkFactory.of(network, self.config.network.options).name
        config = replace(self.config, network=replace(self.config.network, name=name))
        return replace(self, config=config, network=None if isinstance(network, str) else network)

    def with_hooks(self, hooks: Hooks | type[Hooks] | str | None) -> Self:
        """Return this job with an object, a class or a name in place of the config's `hooks`."""
        if hooks is None:
            return self
        if isinstance(hooks, str):
            return replace(self, config=replace(self.config, hooks=hooks))
        built = checked_hooks(hooks)
        return replace(self, config=replace(self.config, hooks=hooks_name(built)), hooks=built)

    def check(self) -> None:
        """Refuse what training would refuse before its first step, without making any game or file."""
        config = self.config
        device_named(config.device)
        _check_agents(config)
        self._built_hooks()
        factory = NetworkFactory.of(self.network or config.network.name, config.network.options)
        for rules in dict.fromkeys([config.rules, *config.table_rules]):
            spec = NetworkSpec(rules, config.encoding)
            check_network(factory, factory.build(spec), spec)
        if config.start_from and not self.resume:
            network = factory.build(NetworkSpec(config.rules, config.encoding))
            copy_weights(load_start(config, factory.network_class), network)

    def trainee(self, saved: Saved, cluster: Cluster) -> Trainee:
        """Build this process's learner, as `saved` left it or with its first weights."""
        config = saved.config
        _check_agents(config)
        hooks = self._built_hooks()
        factory = NetworkFactory.of(self.network or config.network.name, config.network.options)
        learner = self._learner(saved, factory, hooks, cluster)
        if config.start_from and (config.checks_first_weights or not saved.tensors):
            start = load_start(config, factory.network_class)
            copy_weights(start, learner.network)
            saved = replace(saved, origin=saved.origin or origin_record(start))
        first_weights = None
        if config.checks_first_weights:
            network = copy_module(learner.network).eval()
            first_weights = Checkpoint(network, config.rules, config.encoding, {}, factory=factory)
        if saved.tensors:
            try:
                learner.restore(saved.tensors)
            except (RuntimeError, ValueError) as error:
                raise AuthorsError(f"the saved run does not fit its network; has the code changed? {error}") from None
        # A network that no checkpoint can hold is refused now, and not after hours of training.
        Checkpoint(learner.network, config.rules, config.encoding, saved.origin or {}, factory=factory).to_bytes()
        saved = replace(saved, tensors={}, needs_hooks=shapes_learning(hooks))
        return Trainee(learner, factory, hooks, saved, first_weights)

    def _built_hooks(self) -> Hooks | None:
        if self.hooks is None and self.config.hooks:
            return import_hooks(self.config.hooks)
        return self.hooks

    def _learner(self, saved: Saved, factory: NetworkFactory, hooks: Hooks | None, cluster: Cluster) -> Learner:
        if saved.config.trainer == MASKABLE_PPO:
            # SB3 takes a second to import.
            from authors_training.maskable_ppo import MaskablePpoLearner

            if cluster.size > 1:
                raise AuthorsError(f"trainer = {MASKABLE_PPO!r} runs in one process; {SELF_PLAY!r} runs in several")
            return MaskablePpoLearner(saved.config, factory, saved.steps, cluster.device, self.callback)
        return PpoLearner(saved.config, factory, saved.steps, cluster, hooks)


def _check_agents(config: Config) -> None:
    for key, agents in config.agents().items():
        is_check = key == "saving.check_against"
        if is_check and not config.saving.check_games:
            continue
        for rules in dict.fromkeys([config.rules] if is_check else config.table_rules):
            for agent in {id(agent): agent for agent in agents}.values():
                if stands_for_an_object(agent):
                    raise AuthorsError(f"{key}: the agent {agent} was given from Python; give it again in the same way")
                try:
                    make_agent(agent, rules, 0, **config.trust).close()
                except AuthorsError as error:
                    raise AuthorsError(f"{key}: {error}") from error
