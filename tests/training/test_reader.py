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
SHOWN, HELD, SURELY_HELD, ENTERED = 0, 3, 4, 6  # among a view's features


def played(rules, moves, seed=1, deck=None):
    """A game after so many moves of `counter`, and everybody's hand before each move."""
    game, counter, hands = Game(rules, seed=seed, deck=deck), make_agent("counter", rules, seed=0), []
    while len(hands) < moves and not game.over:
        hands.append([set(game.hand(seat)) for seat in range(rules.players)])
        game.play(counter.act(game.view(game.turn)))
    return game, hands


@pytest.mark.parametrize(("preset", "moves"), [("authors", 45), ("authors-asked", 30), ("authors", 1000)])
def test_the_timeline_has_each_ask_beside_what_its_seat_had_then(preset, moves):
    game, hands = played(Rules(preset), moves)
    deck, spec = game.rules.deck, network_spec(preset, history_length=200)
    observation = torch.from_numpy(game.view(0).observation(history_length=200))[None]
    timeline = replay(spec, split_observation(spec, observation))
    books = [set(deck.cards[first : first + 4]) for first in range(0, 52, 4)]

    asks = [event for event in game.history if isinstance(event, Ask)]
    book_of = [deck.cards.index(ask.wanted) // 4 for ask in asks]
    in_the_timelines_order = sorted(range(len(asks)), key=book_of.__getitem__)
    assert timeline.book.tolist() == sorted(book_of)
    for place, time in enumerate(in_the_timelines_order):
        seat = asks[time].seat
        assert timeline.asker[place] == seat
        caught = {card for ask in asks[:time] for card in ask.given}
        in_play = set().union(*hands[time])
        for book, cards in enumerate(books):
            view = timeline.chosen[place] if book == book_of[time] else timeline.others[place, book]
            assert (view == timeline.views.shape[1]) == (not cards & in_play)
            if cards & in_play:
                features, held = timeline.views[:, view], hands[time][seat] & cards
                assert features[SHOWN] * 2 == len(held & caught)
                assert features[ENTERED] == any(asks[at].seat == seat and book_of[at] == book for at in range(time))
                assert features[SURELY_HELD] * 2 <= len(held)
                if game.over or seat == 0:
                    assert features[HELD] * 2 == pytest.approx(len(held))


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
