"""With `recall=True`, the vector tells apart any two views whose events fit the window."""

import collections

import numpy as np
from mixes import dealt, mixes, played, positions

from authors_env import BatchEnv, Game, IllegalMove, Rules, observation_layout
from authors_env.observation.layout import bounds

WINDOW = 128


def vectors_of(view):
    return view.observation("history", WINDOW).tobytes(), view.observation("history", WINDOW, recall=True).tobytes()


def parts_of(view):
    vector = view.observation(recall=True)
    return {name: vector[part.slice] for name, part in observation_layout(view.rules, recall=True).items()}


def neighbours(game, actions, rng, tries):
    """Games that differ from this one by two cards of one deck, or by the holder named for one card of a claim."""
    namings = [at for at, action in enumerate(actions) if action >= game.rules.num_actions - game.rules.players]
    for _ in range(tries):
        decks, changed = game.decks, list(actions)
        if game.rules.teams and namings and rng.random() < 0.5:
            changed[rng.choice(namings)] = game.rules.num_actions - rng.randrange(2, game.rules.players, 2)
        else:
            deck = rng.choice(decks)
            first, second = rng.sample(range(len(deck)), 2)
            deck[first], deck[second] = deck[second], deck[first]
        other = Game(game.rules, decks=decks, deal_key=game.deal_key)
        try:
            for action in changed:
                other.play_action(action)
        except IllegalMove:
            continue
        yield other


def test_under_random_rules_two_views_have_one_vector_only_if_they_have_one_transcript():
    needed = collections.Counter()
    for game, rng in mixes(80, "recall"):
        actions = collections.deque(positions(game, rng, limit=rng.choice((6, 20, 60))))[-1]
        views = [game.view(seat) for seat in range(game.rules.players)]
        for other in neighbours(game, actions, rng, tries=30):
            view = rng.choice(views)
            twin = other.view(view.seat)
            if max(len(view.history), len(twin.history)) > WINDOW:
                continue
            (plain, recalled), (twin_plain, twin_recalled) = vectors_of(view), vectors_of(twin)
            assert (recalled == twin_recalled) == (view.transcript() == twin.transcript()), view.transcript()
            if plain == twin_plain and recalled != twin_recalled:
                ours, theirs = parts_of(view), parts_of(twin)
                needed.update(name for name in ours if (ours[name] != theirs[name]).any())
    assert {"dealt", "drawn", "named", "earlier_hands"} <= set(needed), needed


def test_the_parts_are_appended_and_hold_what_the_seat_was_dealt_and_drew():
    for game, rng in mixes(40, "recalled parts"):
        collections.deque(positions(game, rng, limit=40), 0)
        view, names = game.view(rng.randrange(game.rules.players)), np.array(game.rules.deck.cards)
        plain, vector, parts = view.observation(), view.observation(recall=True), parts_of(view)
        low, high = bounds(observation_layout(view.rules, recall=True))
        assert (vector[: len(plain)] == plain).all()
        assert ((low <= vector) & (vector <= high)).all()
        deal = max(view.dealt)
        assert tuple(names[parts["dealt"] == 1]) == view.dealt[deal]
        drawn = parts.get("drawn", np.zeros(len(names)))
        draws = [tuple(names[drawn == place]) for place in np.unique(drawn[drawn > 0])]
        assert draws == [cards for at, cards in view.draws.items() if at > deal]


def test_a_claim_is_recalled_with_its_named_and_true_holders_counted_from_the_observer():
    game = dealt("literature", "2C 3C 4C ... | 5C ... | 6C 7C ... | ...", suits=2)
    parts = parts_of(played(game, "claim low-C 0 0 0 2 2 2").view(1))
    assert parts["named"].tolist() == [4, 4, 4, 2, 2, 2] + [0] * 18
    assert parts["holders"].tolist() == [4, 4, 4, 1, 2, 2] + [0] * 18


def test_a_batch_recalls_as_a_game_does_and_forgets_the_game_before():
    rules = Rules("go-fish", players=2, ranks=3, hand_size=2, target_books=4)
    batch = BatchEnv(rules, num_envs=1, seed=0, recall=True)
    deck = Game(rules, seed=1).decks[0]
    first = batch.reset(options={"deck": deck}).observation[0]
    assert (first == Game(rules, deck=deck).view(0).observation(recall=True)).all()
    step, hashes = batch.reset(), set()
    while not step.terminated[0]:
        hashes.add(step.observation[0, -8:].tobytes())
        step = batch.step([step.action_mask[0].argmax()])
    assert len(hashes) > 1
    assert (batch.reset(options={"deck": deck}).observation[0] == first).all()
