import json
from pathlib import Path

import numpy as np
import pytest
import torch

from authors_env import Ask, Game, Rules, load_checkpoint, make_agent, network_spec, untrained
from authors_env.networks.planes import split_observation
from authors_env.networks.timeline import replay
from authors_env.observation.layout import Encoding

pytestmark = pytest.mark.usefixtures("as_in_a_run")

DATA = Path(__file__).parents[1] / "data"
HELD, SHOWN, SHOWN_ELSEWHERE, ENTERED, NARROWED, IS_CHOSEN = 0, 3, 4, 5, 11, 12  # among a view's features


def played(rules, moves, seed=1, deck=None):
    """A game after so many moves of `counter`, and everybody's hand before each move."""
    game, counter, hands = Game(rules, seed=seed, deck=deck), make_agent("counter", rules, seed=0), []
    while len(hands) < moves and not game.over:
        hands.append([set(game.hand(seat)) for seat in range(rules.players)])
        game.play(counter.act(game.view(game.turn)))
    return game, hands


@pytest.mark.parametrize(("preset", "moves"), [("authors", 45), ("authors-asked", 30), ("authors", 60)])
def test_the_timeline_has_each_ask_beside_what_its_seat_had_then(preset, moves):
    game, hands = played(Rules(preset), moves)
    deck, spec = game.rules.deck, network_spec(preset, history_length=200)
    observation = torch.from_numpy(game.view(0).observation(history_length=200))[None]
    books = [set(deck.cards[first : first + 4]) for first in range(0, 52, 4)]
    in_play = [book for book in range(13) if any(books[book] & set(game.hand(seat)) for seat in range(4))]
    assert 0 < len(in_play) < 13
    timeline = replay(spec, split_observation(spec, observation), torch.tensor(in_play))

    asks = [event for event in game.history if isinstance(event, Ask)]
    book_of = [deck.cards.index(ask.wanted) // 4 for ask in asks]
    times = [time for time, ask in enumerate(asks) if ask.seat != 0]

    def check(view, time, book):
        seat, earlier = asks[time].seat, [ask for ask, its in zip(asks[:time], book_of, strict=False) if its == book]
        caught, held = {card for ask in earlier for card in ask.given}, hands[time][seat] & books[book]
        assert view[SHOWN] * 2 == len(held & caught)
        assert view[SHOWN_ELSEWHERE] * 2 == len(caught - held)
        assert view[ENTERED] == any(ask.seat == seat for ask in earlier)
        assert view[NARROWED] == len({ask.wanted for ask in earlier} - caught)
        if book not in in_play:  # then hindsight is perfect
            assert view[HELD] * 2 == pytest.approx(len(held))

    for view, time in zip(timeline.asks.T, times, strict=True):
        check(view, time, book_of[time])
    pairs = [(number, ask) for number in range(len(in_play)) for ask in range(len(times))]
    assert timeline.pair_ask.tolist() == [ask for _, ask in pairs]
    assert timeline.pair_place.tolist() == [asks[times[ask]].seat * len(in_play) + number for number, ask in pairs]
    for view, (number, ask) in zip(timeline.pairs.T, pairs, strict=True):
        check(view, times[ask], in_play[number])
        assert view[IS_CHOSEN] == (in_play[number] == book_of[times[ask]])


def logits_of(checkpoint, view):
    observation = torch.from_numpy(view.observation(**vars(checkpoint.encoding)))[None]
    return checkpoint.network(observation, torch.from_numpy(view.action_mask()).bool()[None])[0][0].detach()


def test_it_treats_the_suits_alike_so_its_asks_do_not_tell_which_it_holds():
    rules, swap = Rules("authors"), str.maketrans("CS", "SC")
    deck = list(np.random.default_rng(0).permutation(rules.deck.cards))
    game, _ = played(rules, 25, deck=deck)
    mirrored = Game(rules, deck=[card.translate(swap) for card in deck])
    for move in game.moves:
        mirrored.play(move.translate(swap))
    checkpoint = untrained(rules, "reader", encoding=Encoding(history_length=96))
    ours, theirs = (logits_of(checkpoint, each.view(each.turn)).view(-1, 4) for each in (game, mirrored))
    assert ours.std() > 0.1
    torch.testing.assert_close(ours, theirs[:, [3, 1, 2, 0]], atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset("go-fish", lucky_draw=True, players=2, target_books=20),
        Rules.preset("authors-pool", bluff=True, ranks=5, suits=3, players=3, hand_size=3),
        Rules.preset("literature", eights=True, players=8),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "encoding", [Encoding("history", 0), Encoding("knowledge", 5), Encoding("belief", 96)], ids=str
)
def test_a_decision_is_judged_alike_alone_and_in_a_batch(rules, encoding):
    network = untrained(rules, "reader", {"width": 8, "seat_width": 8}, encoding).network
    views = [game.view(game.turn) for game, _ in (played(rules, moves) for moves in (0, 7, 70))]
    observations = torch.from_numpy(np.stack([view.observation(**vars(encoding)) for view in views]))
    masks = torch.from_numpy(np.stack([view.action_mask() for view in views])).bool()
    logits, values = network(observations, masks)
    for row in range(3):
        alone = network(observations[row : row + 1], masks[row : row + 1])
        torch.testing.assert_close((logits[row], values[row]), (alone[0][0], alone[1][0]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("preset", ["authors", "literature"])
def test_a_stored_file_gives_its_pinned_logits(preset):
    game, _ = played(Rules(preset), 30)
    view = game.view(game.turn)
    logits = logits_of(load_checkpoint(DATA / f"checkpoint-v7-reader-{preset}.safetensors"), view)
    pinned = json.loads((DATA / "checkpoint-v7-reader.json").read_text())[preset]
    assert logits[view.action_mask() == 1].tolist() == pytest.approx(pinned, abs=1e-3)
