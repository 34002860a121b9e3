import itertools
import math
from pathlib import Path

import numpy as np
import pytest
import torch

from authors_env import AuthorsError, BatchEnv, Game, Rules, load_checkpoint
from authors_env.agents.network import NetworkAgent
from authors_env.legacy.checkpoint import FORMAT, Checkpoint
from authors_env.legacy.features import CERTAIN
from authors_env.legacy.shortlist import NARROW, WIDE, shortlist
from authors_env.legacy.stakes import weigh_stakes
from authors_env.legacy.strategist import Standing
from authors_env.legacy.tokens import tokenise, whole_batch
from authors_env.networks.tensor_file import read_tensor_file, write_tensor_file
from authors_training import runner, train
from authors_training.cluster import Cluster
from authors_training.config_file import config_from
from authors_training.legacy.afterstates import IN_PLAY, Games
from authors_training.legacy.lookahead import LookaheadLearner

DATA = Path(__file__).parents[1] / "data"
DEEP, STORED = (load_checkpoint(DATA / f"checkpoint-v{version}.safetensors") for version in (2, 4))
REFINED = {"revision": 2, "branches": 0.5, "remove_luck": True}
READING = REFINED | {"revision": 3, "history_length": 160}
KEPT = READING | {"start_from": str(STORED.path), "keep_strategist": True}


def config(**overrides):
    settings = {"trainer": "lookahead", "start_from": str(DEEP.path), "threads": 1, "check_games": 0, "checkpoints": 1}
    settings |= {"games": 64, "rollout_steps": 8, "history_length": DEEP.encoding.history_length, "blocks": 1}
    return config_from({}, settings | DEEP.network.architecture.sizes | overrides)


def midgame(rules, games=64, steps=30):
    batch = BatchEnv(rules, games, 0, **vars(STORED.encoding))
    step, agent = batch.reset(), NetworkAgent(DEEP, rules, 0, sample=True)
    for _ in range(steps):
        step = batch.step(agent.predict(step.observation, step.action_mask))
    return whole_batch(rules, STORED.encoding, step.observation, step.action_mask)


def enumerated_share(scores, winners):
    share = 0.0
    for seats in itertools.product(range(4), repeat=len(winners)):
        totals = scores + np.bincount(np.array(seats, int), minlength=4)
        chance = math.prod(book[seat] for book, seat in zip(winners, seats, strict=True))
        share += chance * (totals[0] == totals.max()) / (totals == totals.max()).sum()
    return share


def test_stakes_are_those_of_enumerating_every_outcome():
    rng, books = np.random.default_rng(0), [3, 0, 1, 5, 2, 0, 4]
    scores, rows = rng.integers(0, 3, (len(books), 4)).astype(np.float32), np.repeat(np.arange(len(books)), books)
    winners = rng.dirichlet([0.5] * 4, len(rows)).astype(np.float32)
    shares, stakes = weigh_stakes(scores, rows, winners)
    assert shares == pytest.approx([enumerated_share(scores[row], winners[rows == row]) for row in range(7)], abs=1e-5)
    for book, row in enumerate(rows):
        others = winners[(rows == row) & (np.arange(len(rows)) != book)]
        assert stakes[book] == pytest.approx(
            [enumerated_share(scores[row] + won, others) for won in np.eye(4)], abs=1e-5
        )


def test_a_whole_deck_of_even_books_gives_parity():
    shares, _ = weigh_stakes(np.zeros((1, 4), np.float32), np.zeros(13, np.int64), np.full((13, 4), 0.25, np.float32))
    assert shares == pytest.approx([0.25], abs=1e-5)


@pytest.mark.parametrize("players", [3, 4])
def test_a_supposed_answer_looks_like_the_real_one_wherever_the_cards_lie(players):
    games, twins = Games(config(players=players), 0), Games(config(players=players), 0)
    rng, compared = np.random.default_rng(0), np.zeros(2, int)
    for _ in range(8):
        masks, actions = games.source().masks, games.tables.waiting()
        rows = np.flatnonzero(masks.any(1) & ((games.tables.games["public"]["sizes"] > 0).sum(1) == players))
        actions[masks.any(1)] = (masks * rng.random(masks.shape)).argmax(1)[masks.any(1)]
        hands = games.tables.games["secret"]["hands"]
        targets = (games.seats[rows] + 1 + actions[rows] // 52) % players
        hits = hands[rows, targets] >> actions[rows] % 52 & 1 > 0
        # In the twins the card lies so that the true answer is the other one.
        twins.tables.games[:] = games.tables.games
        for row, target in zip(rows, targets, strict=True):
            card, seats = 1 << actions[row] % 52, [seat for seat in range(players) if seat != games.seats[row]]
            holder = next(seat for seat in seats if hands[row, seat] & card)
            taker = target if holder != target else next(seat for seat in seats if seat != target)
            exchanged = card | 1 << int(hands[row, taker]).bit_length() - 1
            twins.tables.games["secret"]["hands"][row, [holder, taker]] ^= exchanged
        supposed = [each.after(rows, actions[rows], hits).observations for each in (games, twins)] if len(rows) else []
        games.step(actions)
        assert all(np.array_equal(each, games.source().observations[rows]) for each in supposed)
        compared += np.bincount(hits, minlength=2)
    assert compared.min() > 50


def test_the_owners_of_books_add_up_to_the_scores():
    games = Games(config(), 0)
    while not games.tables.over.all():
        actions, rows = games.tables.waiting(), np.flatnonzero((games.tables.turn == games.seats) & ~games.tables.over)
        actions[rows] = games.tables.baseline_actions(rows, np.full(len(rows), 5), 0)
        games.step(actions)
        standing = Standing.of(games.source(), torch.device("cpu"))
        assert np.array_equal((games.owners[..., None] == np.arange(4)).sum(1), standing.scores)
    assert (games.owners != IN_PLAY).all()


def test_a_fork_plays_on_as_its_game_would_and_leaves_that_alone():
    games, rows = Games(config(), 0), np.array([5, 0, 5, 63])
    for _ in range(25):
        before, fork = games.source(), games.fork(rows)
        actions = np.where(before.masks.any(1), before.masks.argmax(1), games.tables.waiting())
        fork.step(actions[rows])
        assert np.array_equal(games.source().observations, before.observations)
        games.step(actions)
        assert np.array_equal(fork.source().observations, games.source().observations[rows])
        assert np.array_equal(fork.owners, games.owners[rows])
    assert (games.owners[rows] != IN_PLAY).any()


@pytest.mark.parametrize("breadth", [NARROW, WIDE])
def test_a_shortlist_starts_with_the_networks_choice_and_repeats_no_kind_of_ask(breadth):
    tokens = tokenise([midgame(Rules())], deep=True)
    with torch.no_grad():
        logits = DEEP.network(tokens).logits
    lists = shortlist(tokens, logits, breadth)
    assert len(lists) > 20
    assert (tokens.actions[lists[:, 0], 4] > CERTAIN).any() == (breadth == WIDE)
    for asks in (row[row >= 0] for row in lists):
        (row,) = tokens.action_rows[asks].unique()
        assert logits[asks].tolist() == sorted(logits[asks].tolist(), reverse=True)
        assert logits[asks[0]] == logits[tokens.action_rows == row].max()
        described = torch.cat([tokens.action_books[asks, None], tokens.actions[asks]], dim=1)
        assert len(described.unique(dim=0)) == len(asks)


@pytest.mark.parametrize(
    ("options", "advised"),
    [
        ({}, True),
        ({"max_asks": 300}, True),
        ({"players": 3}, False),
        ({"target_books": 9}, False),
        ({"hand_size": 9}, False),
    ],
)
def test_a_strategist_plays_its_own_game_and_leaves_others_to_the_network(options, advised):
    source, alone = midgame(Rules(**options)), Checkpoint(STORED.network, STORED.rules, STORED.encoding, {})
    moves = [NetworkAgent(each, source.rules, 0).predict(source.observations, source.masks) for each in (STORED, alone)]
    assert source.masks[source.rows, moves[0]].all()
    assert np.array_equal(*moves) != advised


def test_a_strategist_assesses_every_seat_to_the_end_of_a_game():
    game, agent = Game("authors", seed=1), NetworkAgent(STORED, Rules(), 0, sample=True)
    while not game.over:
        assert not agent.assess(game.view((game.turn + 1) % 4))[0].any()
        assert agent.assess(game.view(game.turn))[0].sum() == pytest.approx(1)
        game.play_action(agent.action(game.view(game.turn)))
    assert not agent.assess(game.view(0))[0].any()


def test_only_several_books_can_go_together():
    source = midgame(Rules(ranks=3))
    tokens = tokenise([source], deep=True)
    with torch.no_grad():
        forecast = STORED.strategist.forecast(tokens, STORED.network(tokens), Standing.of(source, "cpu"))
    last_book = torch.bincount(tokens.book_rows) == 1
    assert last_book.any()
    assert not forecast.corrections[last_book].any()
    assert forecast.corrections[~last_book].any()


@pytest.mark.slow
@pytest.mark.parametrize("options", [READING, {}, REFINED, READING | {"players": 3}])
def test_training_fits_the_ratings_and_leaves_the_network_alone(options):
    learner = LookaheadLearner(config(steps=10**4, lessons=1, learning_rate=0.01, **options), 0, Cluster("cpu"))
    learner.start_from(DEEP.network)
    before = {name: each.clone() for name, each in learner.strategist.state_dict().items()}
    rows = [learner.iterate() for _ in range(14)]
    assert np.mean([row["policy_loss"] for row in rows[-4:]]) < 0.6
    assert not any(torch.equal(each, before[name]) for name, each in learner.strategist.state_dict().items())
    rounded = {name: each.half().float() for name, each in DEEP.network.state_dict().items()}
    torch.testing.assert_close(learner.network.state_dict(), rounded, rtol=0, atol=0)


def test_the_same_seed_gives_the_same_strategist_and_a_run_resumes(tmp_path):
    def weights(name, resume=False, **changes):
        path = train(config(**{"steps": 500} | REFINED | changes), tmp_path / name, resume=resume, progress=False)
        assert load_checkpoint(path).training["network"] == DEEP.training
        return torch.cat([each.flatten() for each in load_checkpoint(path).strategist.state_dict().values()])

    first = weights("first")
    assert torch.equal(first, weights("again"))
    assert not torch.equal(first, weights("other", seed=1))
    assert 0 < (first - weights("first", resume=True, steps=1000, learning_rate=1e-4))[3:].abs().max() < 0.01


def test_a_new_strategist_keeps_the_networks_record_and_not_the_old_strategists(tmp_path):
    path = train(config(steps=1, start_from=str(STORED.path)), tmp_path, progress=False)
    assert load_checkpoint(path).training["network"] == DEEP.training


def test_a_kept_strategist_starts_from_its_weights_and_keeps_its_record_through_a_resume(tmp_path):
    train(config(steps=1, learning_rate=1e-6, **KEPT), tmp_path, progress=False)
    made = load_checkpoint(train(config(steps=700, learning_rate=1e-6, **KEPT), tmp_path, resume=True, progress=False))
    assert made.training["strategist"] | {"network": made.training["network"]} == STORED.training
    for name, weights in STORED.strategist.named_parameters():
        torch.testing.assert_close(made.strategist.get_parameter(name), weights, atol=2e-3, rtol=0)


def test_a_reader_changes_the_forecast_only_where_it_has_trust():
    games, checkpoint = Games(config(**READING), 0), load_checkpoint(DATA / "checkpoint-v5.safetensors")
    for _ in range(12):
        masks = games.source().masks
        games.step(np.where(masks.any(1), masks.argmax(1), games.tables.waiting()))
    tokens, strategist = tokenise([games.source()], deep=True), checkpoint.strategist
    standing = strategist.standing(games.source(), tokens)
    with torch.no_grad():
        output = checkpoint.network(tokens)
        read, plain = (strategist.forecast(tokens, output, each) for each in (standing, standing._replace(tells=None)))
    unread, moved = tokens.book_rows < 8, (read.holders.exp() - plain.holders.exp()).view(-1, 16).abs()
    assert torch.equal(read.winners[unread], plain.winners[unread])
    assert moved[unread].max() < 1e-6
    assert moved[~unread].max() > 0.2


def test_a_nan_stops_the_run_and_keeps_the_last_save(tmp_path, monkeypatch):
    def iterate(learner, cluster, real=runner._iterate):
        if learner.steps:
            learner.strategist.book_in.weight.data.fill_(float("nan"))
        return real(learner, cluster)

    settings = config(steps=600, every_seconds=0, **REFINED)
    with monkeypatch.context() as patch:
        patch.setattr(runner, "_iterate", iterate)
        with pytest.raises(AuthorsError, match="NaN"):
            train(settings, tmp_path, progress=False)
    assert load_checkpoint(train(settings, tmp_path, resume=True, progress=False)).steps >= 600


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"start_from": ""}, "needs start_from"),
        ({"depth": 0}, "deep network"),
        ({"players": 5}, "3 or 4 players"),
        ({"game": "go-fish"}, "needs authors"),
        ({"tiebreak": True}, "no other option"),
        ({"observation": "history"}, "belief"),
        ({"opponents": ["self"]}, "self-play"),
        ({"opponents": ["search"]}, "baselines only"),
        ({"snapshots": 3}, "does not apply"),
        ({"revision": 4}, "revision must be"),
        ({"keep_strategist": True}, "has no strategist"),
        (KEPT | {"blocks": 2}, "lookahead.blocks = 1"),
        (KEPT | {"revision": 1}, "lookahead.revision = 2 or more"),
    ],
)
def test_what_the_trainer_cannot_do_is_refused_and_leaves_no_folder(tmp_path, changes, named):
    with pytest.raises(AuthorsError, match=named):
        train(config(**changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("strategist", "named"),
    [
        ({"blocks": 10**6}, "blocks must be"),
        ({"blocks": 3, "revision": 2}, "do not fit"),
        ({"blocks": 1, "revision": 1}, "do not fit"),
        ({"blocks": 1, "revision": 3}, "do not fit"),
        ({"blocks": 1, "revision": 4}, "revision must be"),
        (None, "do not fit"),
        (1, "no strategist"),
    ],
)
def test_a_wrongly_described_strategist_is_refused(tmp_path, strategist, named):
    file, path = read_tensor_file(STORED.path, "checkpoint", FORMAT), tmp_path / "wrong.safetensors"
    write_tensor_file(path, "checkpoint", FORMAT, file.tensors, file.description | {"strategist": strategist})
    with pytest.raises(AuthorsError, match=named):
        load_checkpoint(path)
