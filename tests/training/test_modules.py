"""Whatever people ordinarily do with a torch module trains, plays, saves and loads, or is refused by name."""

import pickle
import runpy

import numpy as np
import pytest
import torch
from small_networks import Counting, Flat
from small_runs import NET, TRAINERS, small
from torch import nn

from authors_env import (
    AuthorsError,
    BatchEnv,
    Game,
    Rules,
    evaluate,
    frozen_copy,
    load_checkpoint,
    make_agent,
    network_spec,
    save_checkpoint,
)
from authors_env.networks import validation
from authors_env.networks.cards import Cards
from authors_env.networks.checkpoint import untrained
from authors_env.networks.contract import initial_state, run
from authors_env.networks.validation import check_network, sample_positions
from authors_training import train

SMALL = {"players": 3, "ranks": 4}
SPEC = network_spec("authors", **SMALL)


def with_layer(make):
    return type("Net", (Flat,), {"middle": lambda self, width: make(width)})


class Buffers(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.register_buffer("causal", nn.Transformer.generate_square_subsequent_mask(width))
        self.register_buffer("count", torch.tensor(2**53 + 1))
        self.register_buffer("precise", torch.tensor(1 / 3, dtype=torch.float64))
        self.register_buffer("coarse", torch.ones(width, dtype=torch.bfloat16))
        self.register_buffer("kept", torch.arange(width) > 0)
        self.register_buffer("unsaved", torch.ones(width), persistent=False)

    def forward(self, hidden):
        return hidden @ self.causal.softmax(1) * self.kept * self.coarse * self.unsaved


class Habits(nn.Module):
    """Tied, frozen and unused weights, and an activation that is kept for a later loss."""

    def __init__(self, width):
        super().__init__()
        self.one, self.other, self.frozen, self.unused = (nn.Linear(width, width) for _ in range(4))
        self.other.weight = self.one.weight
        self.frozen.requires_grad_(False)

    def forward(self, hidden):
        self.kept = {"hidden": self.frozen(self.other(self.one(hidden)))}
        return self.kept["hidden"]


LAYERS = {
    "batch norm": nn.BatchNorm1d,
    "buffers": Buffers,
    "habits": Habits,
    "dropout": lambda width: nn.Dropout(0.2),
    "lazy": nn.LazyLinear,
    "weight norm": lambda width: nn.utils.parametrizations.weight_norm(nn.Linear(width, width)),
    "spectral norm": lambda width: nn.utils.spectral_norm(nn.Linear(width, width)),
}
Everything = with_layer(lambda width: nn.Sequential(*(make(width) for make in LAYERS.values())))


@pytest.mark.parametrize("layer", LAYERS)
def test_a_module_from_ones_own_loop_is_saved_exactly(layer, tmp_path):
    kind = with_layer(LAYERS[layer])
    module, inputs = kind(SPEC, width=6), sample_positions(SPEC)
    module(*inputs)[1].sum().backward()
    save_checkpoint(module, tmp_path / "a.safetensors", spec=SPEC, options={"width": 6})
    assert module.training
    loaded = load_checkpoint(tmp_path / "a.safetensors", network=kind).network
    torch.testing.assert_close(loaded.state_dict(), module.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(loaded(*inputs), frozen_copy(module).eval()(*inputs))


@pytest.mark.parametrize("trainer", TRAINERS)
def test_all_those_layers_train_and_resume(trainer, tmp_path):
    settings = SMALL | {"games": 3, "rollout_steps": 3}
    settings |= {"batch_size": 3} if trainer == "maskable-ppo" else {"opponents": ["self", "past"], "average": 0.5}
    for steps in (30, 60):
        config = small(trainer, steps=steps, **settings)
        path = train(config, tmp_path / "run", network=Everything, resume=steps > 30, progress=False)
    trained = load_checkpoint(path, network=Everything)
    assert trained.steps >= 60
    assert trained.network.layer[0].num_batches_tracked > 0
    torch.testing.assert_close(trained.network.layer[1].state_dict(), Buffers(8).state_dict(), rtol=0, atol=0)


def test_batch_normalisation_learns_from_a_single_row():
    network, (observation, mask) = with_layer(nn.BatchNorm1d)(SPEC), sample_positions(SPEC, 1)
    run(network, observation, mask)[1].sum().backward()
    assert network.first.weight.grad.any()
    assert network.layer.training


class Unregistered(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layers = [nn.Linear(width, width)]

    def forward(self, hidden):
        return self.layers[0](hidden)


class ExtraState(nn.Tanh):
    def get_extra_state(self):
        return {"calls": 3}


class SparseGradient(nn.Embedding):
    def forward(self, hidden):
        return hidden + super().forward(torch.zeros(len(hidden), dtype=torch.int64))


def holding(**buffers):
    layer = nn.Tanh()
    for name, tensor in buffers.items():
        layer.register_buffer(name, tensor)
    return layer


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (Unregistered, "nn.ModuleList"),
        (lambda width: ExtraState(), "layer._extra_state"),
        (lambda width: SparseGradient(2, width, sparse=True), "layer.weight has; drop sparse=True"),
        (lambda width: holding(graph=torch.eye(2).to_sparse()), "layer.graph"),
        (lambda width: holding(unset=torch.tensor(torch.nan)), "layer.unset is NaN"),
        (lambda width: nn.BatchNorm1d(width, track_running_stats=False), "more than 1 value"),
        (lambda width: holding(table=torch.zeros(30_000)), "at most 100,000 bytes"),
    ],
)
def test_what_would_lose_a_run_later_is_refused_first(make, named, monkeypatch):
    monkeypatch.setattr(validation, "MAX_FILE_BYTES", 100_000)
    checkpoint = untrained(SPEC.rules, with_layer(make))
    with pytest.raises(AuthorsError, match=named):
        check_network(checkpoint.factory, checkpoint.network, SPEC)


def test_a_first_state_is_put_on_the_networks_device():
    network = Counting(SPEC).to("meta")
    assert network.initial_state(3).device.type == "cpu"
    assert initial_state(network, 3).device.type == "meta"
    gru = untrained(SPEC.rules, "gru").network.to("meta")
    observation, mask = (each.to("meta") for each in sample_positions(SPEC, 3))
    assert {each.device.type for each in run(gru, observation, mask, initial_state(gru, 3))} == {"meta"}


def test_a_spec_takes_an_envs_keywords():
    keywords = {"players": 5, "observation": "knowledge", "history_length": 3, "recall": True, "reward": "books"}
    spec, step = network_spec("go-fish", **keywords), BatchEnv("go-fish", 1, **keywords).reset()
    assert (step.observation.shape[1], step.action_mask.shape[1]) == (spec.observation_size, spec.actions)
    with pytest.raises(AuthorsError, match="players"):
        network_spec(playres=3)


def test_a_module_plays_as_its_checkpoint_does_and_is_left_as_it_was(tmp_path):
    spec = network_spec("authors", observation="knowledge", history_length=2, **SMALL)
    kind = with_layer(lambda width: nn.Sequential(nn.BatchNorm1d(width), nn.Dropout(0.5)))
    module = kind(spec)
    module.first.eval()
    before, modes = frozen_copy(module).state_dict(), [layer.training for layer in module.modules()]
    save_checkpoint(module, tmp_path / "a.safetensors", spec=spec)
    random_state = torch.get_rng_state()
    ours = evaluate(module, "greedy", spec.rules, 30, observation="knowledge", history_length=2)[0]
    theirs = evaluate(load_checkpoint(tmp_path / "a.safetensors", network=kind), "greedy", spec.rules, 30)[0]
    assert (ours.win_share, ours.books) == (theirs.win_share, theirs.books)
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert [layer.training for layer in module.modules()] == modes
    assert torch.get_rng_state().equal(random_state)


def test_an_agent_follows_its_module_and_an_opponent_does_not():
    module, view = Flat(SPEC), Game(SPEC.rules, seed=0).view(0)
    live, frozen = (make_agent(each, SPEC.rules, sample=True) for each in (module, frozen_copy(module)))
    copies = [frozen, frozen_copy(live), pickle.loads(pickle.dumps(live))]
    envs = [BatchEnv(SPEC.rules, 16, 0, opponents=each) for each in (module, live, frozen)]
    untouched = frozen_copy(module)
    before = live.probabilities(view)
    nn.init.normal_(module.last.bias, std=10)
    assert not np.allclose(live.probabilities(view), before)
    assert all(np.array_equal(each.probabilities(view), before) for each in copies)
    first, second, third = (env.reset().observation for env in envs)
    assert np.array_equal(first, BatchEnv(SPEC.rules, 16, 0, opponents=untouched).reset().observation)
    assert np.array_equal(second, third)


def test_a_module_of_another_size_is_refused_with_the_option_to_set():
    spec = network_spec("authors", observation="history", history_length=4)
    with pytest.raises(AuthorsError, match="these fit its weights: observation=history,history_length=4"):
        make_agent(Flat(spec))
    assert make_agent(Cards(spec)).encoding == spec.encoding
    with pytest.raises(AuthorsError, match=r"was built for .*given .*players=5"):
        make_agent(Cards(spec), Rules(players=5))


def test_a_module_that_returns_actions_is_still_a_function():
    class First(nn.Module):
        def forward(self, observations, masks):
            return torch.from_numpy(masks).argmax(1)

    view = Game("authors", seed=0).view(0)
    assert make_agent(First()).action(view) == view.action_mask().argmax()


class Scaled(Flat):
    def __init__(self, spec, scale=1.0):
        super().__init__(spec)
        self.scale = scale

    def forward(self, observation, mask):
        return super().forward(observation * self.scale, mask)


@pytest.mark.parametrize(
    ("module", "keywords", "named"),
    [
        (Flat(SPEC), {}, "spec="),
        (Flat(SPEC), {"spec": network_spec()}, "fails in forward"),
        (Flat(SPEC, width=5), {"spec": SPEC}, r"options \{\}, it does not fit"),
        (Scaled(SPEC, scale=0.1), {"spec": SPEC}, "an option is missing"),
        (Flat(SPEC), {"spec": SPEC, "options": {"depth": 2}}, "depth"),
        (np.zeros(3), {"spec": SPEC}, "not a ndarray"),
    ],
)
def test_a_module_that_would_not_come_back_as_it_is_is_not_saved(module, keywords, named, tmp_path):
    with pytest.raises(AuthorsError, match=named):
        save_checkpoint(module, tmp_path / "a.safetensors", **keywords)
    assert not list(tmp_path.iterdir())


def test_loading_never_runs_the_training_script_again(tmp_path):
    script, path = tmp_path / "script.py", tmp_path / "a.safetensors"
    saving = f"save_checkpoint(Net(spec), {str(path)!r}, spec=spec, overwrite=True)"
    start = f"{NET}\nfrom authors_env import network_spec, save_checkpoint\nspec = network_spec()\n"
    script.write_text(start + saving)
    runpy.run_path(str(script), run_name="__main__")
    saved = path.read_bytes()
    with pytest.raises(AuthorsError, match="would run its training again"):
        load_checkpoint(path, trust_code=True)
    script.write_text(f"{start}if __name__ == '__main__':\n    {saving}")
    with pytest.warns(UserWarning, match="has changed"):
        assert load_checkpoint(path, trust_code=True).factory.name == f"{script}:Net"
    assert path.read_bytes() == saved


def test_a_wrapped_module_is_saved_as_the_module_inside(tmp_path):
    save_checkpoint(
        nn.DataParallel(Cards(SPEC, width=4)), tmp_path / "a.safetensors", options={"width": 4}, sample=True
    )
    checkpoint = load_checkpoint(tmp_path / "a.safetensors")
    assert (checkpoint.factory.name, checkpoint.rules, checkpoint.sample) == ("cards", SPEC.rules, True)
