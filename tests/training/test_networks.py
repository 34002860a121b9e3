import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from mixes import mixes
from sb3_contrib import MaskablePPO
from small_runs import NET, TRAINERS, small, weights
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import authors_env
from authors_env import AuthorsError, BatchEnv, Game, Rules, evaluate, load_checkpoint, make_agent
from authors_env.cli.main import main
from authors_env.networks.cards import Cards
from authors_env.networks.checkpoint import untrained
from authors_env.networks.contract import NetworkSpec, sample
from authors_env.networks.planes import cut
from authors_env.networks.stalling import MAX_MISSES, without_stalling
from authors_env.observation.layout import LEVELS, Encoding
from authors_env.sb3 import CardPolicy, MemoryMaskablePPO, make_vec_env, policy_kwargs
from authors_training import train

DATA = Path(__file__).parents[1] / "data"
SB3 = {"n_steps": 4, "batch_size": 32, "n_epochs": 1, "seed": 0}


def positions(rules, encoding, games=16, steps=30):
    env, generator = BatchEnv(rules, games, 0, **vars(encoding)), np.random.default_rng(0)
    step = env.reset()
    for _ in range(steps):
        step = env.step((step.action_mask * generator.random(step.action_mask.shape)).argmax(1))
    return torch.from_numpy(step.observation), torch.from_numpy(step.action_mask).bool()


@pytest.mark.parametrize(
    ("name", "level", "options"),
    [
        *(("cards", level, {}) for level in LEVELS),
        ("deep-cards", "belief", {}),
        ("deep-cards", "belief", {"miss_cost": True, "read_team": True}),
    ],
)
def test_one_set_of_cards_weights_plays_every_table_and_option(name, level, options):
    encoding, first = Encoding(level), {}
    for rules in (game.rules for game, _ in mixes(25, "cards")):
        checkpoint = first.setdefault((rules.teams, rules.ask), untrained(rules, name, options, encoding=encoding))
        observation, mask = positions(rules, encoding)
        network = checkpoint.player(rules).network
        logits, value = network(observation, mask)
        assert logits.isfinite().all(), rules
        assert value.isfinite().all(), rules
        # A row's answer does not depend on the rest of its batch.
        torch.testing.assert_close(network(observation[3:4], mask[3:4])[0][mask[3:4]], logits[3][mask[3]])


@pytest.mark.parametrize("name", ["cards", "deep-cards"])
def test_cards_does_not_care_what_a_rank_or_a_suit_is_called(name):
    rules = Rules("authors")
    deck = list(np.random.default_rng(0).permutation(rules.deck.cards))
    rename = str.maketrans("23456789TJQKACDHS", "9A3K2Q4J5T678SHCD")
    games = [Game(rules, deck=deck), Game(rules, deck=[c.translate(rename) for c in deck])]
    agent, counter = make_agent(untrained(rules, name)), make_agent("counter", rules, seed=0)
    for _ in range(25):
        verb, seat, card = counter.act(games[0].view(games[0].turn)).split()
        games[0].play(f"{verb} {seat} {card}")
        games[1].play(f"{verb} {seat} {card.translate(rename)}")
    (one, value), (other, other_value) = (agent.assess(game.view(game.turn)) for game in games)
    assert not np.allclose(one, other, atol=1e-3)
    assert np.allclose(np.sort(one), np.sort(other), atol=1e-3)
    assert value == pytest.approx(other_value, abs=1e-3)


@pytest.mark.parametrize("level", LEVELS)
def test_the_planes_show_a_hit_and_a_miss_at_every_level(level):
    rules = Rules("authors")
    game, spec = Game(rules, deck=rules.deck.cards), NetworkSpec(rules, Encoding(level))
    game.play("ask 1 2D")
    game.play("ask 1 3H")
    planes = cut(spec, torch.from_numpy(game.view(3).observation(observation=level))[None])
    assert planes.chance[:, 0, 1, 0].tolist() == [0, 1, 0, 0]
    assert planes.chance[2, 1, 2, 0] == 0 < planes.chance[3, 1, 2, 0]
    assert planes.asked[1, :3, 0].tolist() == [1, 1, 0]
    assert planes.recency[1, :3, 0].tolist() == pytest.approx([0.8, 1, 0])
    assert planes.misses.tolist() == [1]


def test_the_guard_masks_known_misses_only_once_play_has_stalled():
    rules = Rules("authors")
    game, spec, removed = Game(rules, deck=rules.deck.cards), NetworkSpec(rules), []
    for _ in range(MAX_MISSES + 1):
        view = game.view(game.turn)
        mask = torch.from_numpy(view.action_mask())[None].bool()
        kept = without_stalling(spec, torch.from_numpy(view.observation())[None], mask)
        removed.append([view.describe(action) for action in (mask & ~kept)[0].nonzero()[:, 0].tolist()])
        game.play(move := f"ask {(game.turn + 1) % 4} 2{'CDHS'[(game.turn + 2) % 4]}")
    assert not any(removed[:-1])
    assert move in removed[-1]


def test_an_action_with_no_probability_is_never_drawn():
    draws = torch.tensor([0.0, 0.3, 0.9, 1 - 2**-24])
    assert sample(torch.tensor([[0, 0.25, 0, 0.75, 0]]).expand(4, -1), draws).tolist() == [3, 3, 1, 1]


def broken(change):
    class Net(nn.Module):
        def __init__(self, spec, width):
            super().__init__()
            self.layer = nn.Linear(spec.observation_size, spec.actions)

        def forward(self, observation, mask):
            logits = self.layer(observation)
            return change(logits, logits[:, 0])

    return Net


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda logits, value: (logits[:, 1:], value), r"logits must be .* \[n, actions\] = \[\d+, 156\]"),
        (lambda logits, value: (logits, value[:, None]), r"value must be .* \[n\]"),
        (lambda logits, value: (logits, value.squeeze()), r"value must be .* \[1\]"),
        (lambda logits, value: (logits.double(), value), "float32 .* not float64"),
        (lambda logits, value: (logits * torch.nan, value), "logits must be finite"),
        (lambda logits, value: (logits, (value - value).sqrt()), "gradients must be finite"),
        (lambda logits, value: (logits.detach(), value), "cannot learn"),
        (lambda logits, value: logits, r"must return \(logits, value\)"),
        (lambda logits, value: 1 / 0, "ZeroDivisionError.*line"),
    ],
)
def test_a_network_that_breaks_the_contract_is_refused_before_a_folder_is_made(tmp_path, trainer, change, named):
    with pytest.raises(AuthorsError, match=named):
        train(small(trainer), tmp_path / "run", network=broken(change))
    assert not (tmp_path / "run").exists()


def test_a_forward_that_self_play_would_bypass_is_refused(tmp_path):
    class Edited(Cards):
        from_features = Cards.from_features  # as in a copy of the file

        def forward(self, observation, mask):
            logits, value = super().forward(observation, mask)
            return logits + observation[:, : mask.shape[1]] + 1, value

    with pytest.raises(AuthorsError, match="forward must give what from_features"):
        train(small("self-play"), tmp_path / "run", network=Edited)


def test_a_users_network_trains_resumes_and_plays_and_never_runs_unasked(tmp_path, monkeypatch, capsys):
    def runs_the_code(*words):
        (tmp_path / "net.py").write_text(NET)
        for name in [name for name in sys.modules if name.startswith("authors_user_")]:
            monkeypatch.delitem(sys.modules, name)
        (tmp_path / "ran").unlink(missing_ok=True)
        status, ran = main(words), (tmp_path / "ran").exists()
        assert status == (0 if ran else 2)
        assert ran or "--trust-code" in capsys.readouterr().err
        return ran

    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.toml").write_text(small().to_toml())
    assert runs_the_code("train", "small.toml", "--out", "run", "--set", "network.name=net.py:Net")
    longer = "train", "run/config.toml", "--resume", "--set", "steps=900"
    assert not runs_the_code(*longer)
    assert runs_the_code(*longer, "--trust-code")
    monkeypatch.chdir(tmp_path / "run")
    for words in (
        ["eval", "final.safetensors", "--games", "4"],
        ["train", "../small.toml", "--out", "../b", "--set", "opponents=final.safetensors", "--set", "steps=1"],
    ):
        assert not runs_the_code(*words)
        assert runs_the_code(*words, "--trust-code")
    (tmp_path / "net.py").write_text(NET + "# changed\n")
    with pytest.warns(UserWarning, match="has changed"):
        assert load_checkpoint("final.safetensors", trust_code=True).steps >= 900
    with pytest.raises(AuthorsError, match=r"weights are for .* shape"):
        make_agent("final.safetensors", Rules("authors", players=5), trust_code=True)


class Counting(nn.Module):
    """Its value is the number of decisions that its seat has made; and its move depends on that."""

    def __init__(self, spec):
        super().__init__()
        self.order = nn.Parameter(torch.randn(7, spec.actions))

    def initial_state(self, n):
        return torch.zeros(n, 1)

    def forward(self, observation, mask, state):
        return self.order[state[:, 0].long() % 7], state[:, 0], state + 1


def test_each_seat_has_a_memory_of_its_own_in_a_game_and_in_a_batch():
    rules = Rules("go-fish", players=3, ranks=5, hand_size=3)
    checkpoint = untrained(rules, Counting)
    agent = make_agent(checkpoint)
    for seed in range(2):
        game, made = Game(rules, seed=seed), [0, 0, 0]
        while not game.over:
            view = game.view(game.turn)
            assert agent.assess(view)[1] == agent.assess(view)[1] == made[view.seat]
            made[view.seat] += 1
            game.play(agent.act(view))
    one, many = (evaluate(checkpoint, "counter", games=30, batch_size=size)[0] for size in (1, 64))
    assert (one.win_share, one.books) == (many.win_share, many.books)


@pytest.mark.parametrize("network", ["cards", "deep-cards", "mlp", "gru"])
def test_maskable_ppo_seats_any_network_and_its_saves_play_alike(tmp_path, network):
    env = make_vec_env("go-fish", n_envs=8, seed=0)
    model = MemoryMaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env, network, width=8), **SB3)
    before = weights(model.policy.network)
    assert not torch.equal(before, weights(model.learn(64).policy.network))
    authors_env.save_checkpoint(model, tmp_path / "a.safetensors")
    model.save(tmp_path / "a.zip")
    agents = [model, tmp_path / "a.zip", tmp_path / "a.safetensors"]
    if "cards" in network:  # These score like asks alike, and a CPU's rounding breaks the tie: compare probabilities.
        player = load_checkpoint(agents.pop()).player(Rules("go-fish"))
        observations = env.reset()
        for _ in range(40):  # past the end of a game
            masks = np.stack(env.env_method("action_masks"))
            expected = model.policy.get_distribution(torch.as_tensor(observations), masks).distribution.probs.detach()
            np.testing.assert_allclose(player.assess(observations, masks)[0], expected, atol=1e-6)
            observations = env.step(expected.argmax(1).numpy())[0]
    assert len({evaluate(each, "counter", "go-fish", games=20, trust_pickle=True)[0].books for each in agents}) == 1
    again = MemoryMaskablePPO.load(tmp_path / "a.zip")
    again.set_env(env)
    assert again.learn(32, reset_num_timesteps=False).num_timesteps == 96


def test_maskable_ppo_carries_a_memory_or_says_that_it_cannot():
    env = make_vec_env("go-fish", n_envs=8, seed=0, ranks=6, players=3, hand_size=3)
    with pytest.raises(AuthorsError, match="MemoryMaskablePPO"):
        MaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env, "gru"))
    model = MemoryMaskablePPO(CardPolicy, env, policy_kwargs=policy_kwargs(env, Counting), **SB3 | {"n_steps": 20})
    buffer, made = model.learn(1).rollout_buffer, np.zeros(8)
    assert buffer.episode_starts[1:].any()
    for starts, values in zip(buffer.episode_starts, buffer.values.reshape(8, 20).T, strict=True):
        made = np.where(starts, 0, made + 1)
        assert values.tolist() == made.tolist()


@pytest.mark.parametrize("network", [None, "cards"])
def test_card_policy_refuses_normalised_observations(network):
    env = make_vec_env("authors", n_envs=8, seed=0)
    with pytest.raises(AuthorsError, match="norm_obs=False"):
        policy_kwargs(VecNormalize(env), network)
    model = MaskablePPO(CardPolicy, VecNormalize(env), policy_kwargs=policy_kwargs(env, network), **SB3)
    with pytest.raises(AuthorsError, match="norm_obs=False"):
        model.learn(32)
    rewards_only = VecNormalize(env, norm_obs=False)
    model = MaskablePPO(CardPolicy, rewards_only, policy_kwargs=policy_kwargs(rewards_only, network), **SB3)
    assert weights(model.learn(32).policy).isfinite().all()


def test_a_network_moves_on_one_thread_and_the_callers_setting_stays(monkeypatch):
    agent, seen, before = make_agent(untrained(Rules())), [], torch.get_num_threads()
    agent.checkpoint.network.book_in.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    torch.set_num_threads(3)
    try:
        agent.act(view := Game(Rules(), seed=0).view(0))
        agent.assess(view)
        assert (seen, torch.get_num_threads()) == ([1, 1], 3)
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("name", ["cards", "cards-literature", "deep-cards", "deep-cards-options", "gru"])
def test_a_stored_format_6_checkpoint_gives_its_pinned_values(name):
    checkpoint = load_checkpoint(DATA / f"checkpoint-v6-{name}.safetensors")
    observation, mask = positions(checkpoint.rules, checkpoint.encoding, games=8, steps=9)
    player = checkpoint.player(checkpoint.rules)
    probabilities, values, _ = player.assess(observation, mask, player.initial_state(8))
    pinned = json.loads((DATA / "checkpoint-v6.json").read_text())[name]
    assert [*probabilities.max(1), *values] == pytest.approx(pinned, abs=1e-4)


def test_nothing_new_imports_the_first_releases_networks(tmp_path):
    (tmp_path / "a.toml").write_text(small("maskable-ppo", steps=1, check_games=4).to_toml())
    code = (
        "import sys, authors_env, authors_training; "
        "authors_env.evaluate(authors_training.train('a.toml', 'run'), games=4); "
        "assert not [name for name in sys.modules if name.startswith('authors_') and 'legacy' in name]"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
