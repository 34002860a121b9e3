import subprocess
import sys

import numpy as np
import pytest
import torch
from mixes import mixes
from small_networks import Counting
from small_runs import NET, TRAINERS, small
from torch import nn

from authors_env import AuthorsError, BatchEnv, Game, Rules, evaluate, load_checkpoint, make_agent
from authors_env.cli.main import main
from authors_env.networks.cards import Cards
from authors_env.networks.checkpoint import untrained
from authors_env.networks.planes import split_observation
from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import LEVELS, Encoding
from authors_training import train

pytestmark = pytest.mark.usefixtures("as_in_a_run")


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
    planes = split_observation(spec, torch.from_numpy(game.view(3).observation(observation=level))[None])
    assert planes.chance[:, 0, 1, 0].tolist() == [0, 1, 0, 0]
    assert planes.chance[2, 1, 2, 0] == 0 < planes.chance[3, 1, 2, 0]
    assert planes.asked[1, :3, 0].tolist() == [1, 1, 0]
    assert planes.recency[1, :3, 0].tolist() == pytest.approx([0.8, 1, 0])
    assert planes.misses.tolist() == [1]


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


def test_each_seat_has_a_memory_of_its_own_in_a_game_and_in_a_batch():
    rules = Rules("go-fish", players=3, ranks=5, hand_size=3)
    checkpoint = untrained(rules, Counting)
    agent = make_agent(checkpoint)
    for seed in range(2):
        game, made = Game(rules, seed=seed), [0, 0, 0]
        while not game.over:
            view = game.view(game.turn)
            assert agent.assess(view)[1] == agent.assess(view)[1] == made[view.seat]
            assert agent.probabilities(view).sum() == pytest.approx(1)
            made[view.seat] += 1
            game.play(agent.act(view))
    one, many = (evaluate(checkpoint, "counter", games=30, batch_size=size)[0] for size in (1, 64))
    assert (one.win_share, one.books) == (many.win_share, many.books)


def test_a_network_moves_on_one_thread_and_the_callers_setting_stays():
    agent, seen, before = make_agent(untrained(Rules())), [], torch.get_num_threads()
    agent.checkpoint.network.book_in.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    torch.set_num_threads(3)
    try:
        agent.act(view := Game(Rules(), seed=0).view(0))
        agent.assess(view)
        assert (seen, torch.get_num_threads()) == ([1, 1], 3)
    finally:
        torch.set_num_threads(before)


@pytest.mark.slow
def test_nothing_new_imports_the_first_releases_networks(tmp_path):
    (tmp_path / "a.toml").write_text(small("maskable-ppo", steps=1, check_games=4).to_toml())
    code = (
        "import sys, authors_env, authors_training; "
        "authors_env.evaluate(authors_training.train('a.toml', 'run'), games=4); "
        "assert not [name for name in sys.modules if name.startswith('authors_') and 'legacy' in name]"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
