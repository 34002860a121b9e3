"""How a format-1 config becomes a learner, and that learner a checkpoint."""

from dataclasses import replace
from typing import Any

from authors_env.errors import AuthorsError
from authors_env.legacy.checkpoint import Checkpoint, load_checkpoint
from authors_env.rules import Rules
from authors_training.cluster import Cluster
from authors_training.config import LOOKAHEAD, SELF_PLAY, Config
from authors_training.learner import Learner
from authors_training.run_folder import Saved
from authors_training.start import as_in_the_first_release, is_legacy, start_file, start_path


def starting_point(name: str, rules: Rules) -> Checkpoint:
    name = as_in_the_first_release(name)
    if not is_legacy(start_file(name, rules)):
        raise AuthorsError(f"start_from: {name} has a network that only a config of format 2 trains")
    start = load_checkpoint(start_path(name, rules))
    assert isinstance(start, Checkpoint)
    start.refuse_unless_it_plays(rules)
    return start


def _refuse_unless_it_suits(config: Config, start: Checkpoint) -> None:
    architecture, events = start.network.architecture, start.encoding.history_length
    sizes = architecture.sizes.items()
    needs = [f"network.{key} = {size}" for key, size in sizes if getattr(config.network, key) != size]
    # With a shorter timeline a deep network would play on, and quietly play worse.
    if architecture.deep and config.env.history_length < events:
        needs.append(f"env.history_length = {events} or more")
    if config.lookahead.keep_strategist:
        if not (kept := start.strategist):
            raise AuthorsError(f"lookahead.keep_strategist: {config.start_from} has no strategist")
        needs += [f"lookahead.blocks = {len(kept.blocks)}"] * (len(kept.blocks) != config.lookahead.blocks)
        needs += [f"lookahead.revision = {kept.revision} or more"] * (kept.revision > config.lookahead.revision)
    if needs:
        raise AuthorsError(f"start_from needs {', '.join(needs)}")


def with_origin(saved: Saved, config: Config) -> Saved:
    """A strategist's run leaves the network as it is, so its checkpoints keep the record of the run that made that."""
    if config.trainer != LOOKAHEAD or saved.tensors:
        return saved
    training = starting_point(config.start_from, config.rules).training
    earlier = {key: value for key, value in training.items() if key != "network"}
    origin = training.get("network", training)
    return replace(saved, origin=origin, earlier=earlier if config.lookahead.keep_strategist else None)


def first_release_learner(config: Config, saved: Saved, cluster: Cluster) -> Learner:
    learner: Learner
    if config.trainer == SELF_PLAY:
        from authors_training.legacy.self_play import SelfPlayLearner

        learner = SelfPlayLearner(config, saved.steps, cluster)
    elif config.trainer == LOOKAHEAD:
        from authors_training.legacy.lookahead import LookaheadLearner

        learner = LookaheadLearner(config, saved.steps, cluster)
    else:
        from authors_training.maskable_ppo import MaskablePpoLearner

        learner = MaskablePpoLearner(config, saved.steps, cluster.device)
    if config.start_from and not saved.tensors:
        start = starting_point(config.start_from, config.rules)
        _refuse_unless_it_suits(config, start)
        learner.start_from(start.network)
        if start.strategist and config.lookahead.keep_strategist:
            learner.keep(start.strategist)
    return learner


def checkpoint_of(learner: Learner, training: dict[str, Any], saved: Saved) -> Checkpoint:
    records = {key: each for key, each in (("network", saved.origin), ("strategist", saved.earlier)) if each}
    rules, encoding = learner.config.rules, learner.config.encoding
    return Checkpoint(learner.player, rules, encoding, training | records, strategist=learner.strategist)
