import itertools
import math
from pathlib import Path

import numpy as np
import pytest
import torch

from authors_env import AuthorsError, BatchEnv, Game, Rules, load_checkpoint, make_agent
from authors_env.legacy.features import CERTAIN
from authors_env.legacy.shortlist import NARROW, WIDE, shortlist
from authors_env.legacy.stakes import weigh_stakes
from authors_env.legacy.tokens import tokenise
from authors_env.networks.checkpoint import FORMAT
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.tensor_file import read_tensor_file, write_tensor_file

DATA = Path(__file__).parents[1] / "data"
DEEP, STORED, READING = (load_checkpoint(DATA / f"checkpoint-v{version}.safetensors") for version in (2, 4, 5))


def midgame(rules, games=64, steps=30):
    batch = BatchEnv(rules, games, 0, **vars(STORED.encoding))
    step, agent = batch.reset(), make_agent(DEEP, rules, 0, sample=True)
    for _ in range(steps):
        step = batch.step(agent.predict(step.observation, step.action_mask))
    return NetworkSpec(rules, STORED.encoding), torch.tensor(step.observation), torch.tensor(step.action_mask == 1)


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


@pytest.mark.parametrize("breadth", [NARROW, WIDE])
def test_a_shortlist_starts_with_the_networks_choice_and_repeats_no_kind_of_ask(breadth):
    tokens = tokenise(*midgame(Rules()), deep=True)
    with torch.no_grad():
        logits = DEEP.network.read(tokens).logits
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
    spec, observations, masks = midgame(Rules(**options), steps=10)
    checkpoints = STORED, STORED.with_options(strategist=False)
    moves = [make_agent(each, spec.rules, 0).predict(observations, masks) for each in checkpoints]
    assert masks[range(len(masks)), moves[0]].all()
    assert np.array_equal(*moves) != advised


def test_a_strategist_assesses_every_seat_to_the_end_of_a_game():
    game, agent = Game("authors", seed=1), make_agent(STORED, Rules(), 0, sample=True)
    while not game.over:
        assert not agent.assess(game.view((game.turn + 1) % 4))[0].any()
        assert agent.assess(game.view(game.turn))[0].sum() == pytest.approx(1)
        game.play_action(agent.action(game.view(game.turn)))
    assert not agent.assess(game.view(0))[0].any()


def test_only_several_books_can_go_together():
    spec, observations, masks = midgame(Rules(ranks=3))
    tokens, strategist = tokenise(spec, observations, masks, deep=True), STORED.network.strategist
    standing = strategist.standing(spec, observations.numpy(), tokens)
    with torch.no_grad():
        forecast = strategist.forecast(tokens, STORED.network.read(tokens), standing)
    last_book = torch.bincount(tokens.book_rows) == 1
    assert last_book.any()
    assert not forecast.corrections[last_book].any()
    assert forecast.corrections[~last_book].any()


def test_a_reader_changes_the_forecast_only_where_it_has_trust():
    batch = BatchEnv("authors", 64, 0, opponents="closer", **vars(READING.encoding))
    step = batch.reset()
    for _ in range(12):
        step = batch.step(step.action_mask.argmax(1))
    tokens, standing = READING.network.features(torch.tensor(step.observation), torch.tensor(step.action_mask == 1))
    standing.tells.trust[tokens.book_rows < 8] = 0
    strategist = READING.network.strategist
    with torch.no_grad():
        output = READING.network.read(tokens)
        read, plain = (strategist.forecast(tokens, output, each) for each in (standing, standing._replace(tells=None)))
    unread, moved = tokens.book_rows < 8, (read.holders.exp() - plain.holders.exp()).view(-1, 16).abs()
    assert torch.equal(read.winners[unread], plain.winners[unread])
    assert moved[unread].max() < 1e-6
    assert moved[~unread].max() > 0.2


def test_an_agent_can_leave_the_strategist_out():
    view = Game("authors", seed=3).view(0)
    whole, alone = (make_agent(f"{STORED.path},sample=true{option}") for option in ("", ",strategist=false"))
    assert alone.checkpoint.network.strategist is None
    logits = STORED.network.read(STORED.network.features(*inputs_of(view)).tokens).logits.detach()
    legal = view.action_mask() == 1
    assert alone.assess(view)[0][legal] == pytest.approx(logits.softmax(0).numpy(), abs=1e-6)
    assert alone.probabilities(view)[legal].min() > 1000 * whole.probabilities(view)[legal].min()


def inputs_of(view):
    return torch.tensor(view.observation(**vars(STORED.encoding))[None]), torch.tensor(view.action_mask()[None] == 1)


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
