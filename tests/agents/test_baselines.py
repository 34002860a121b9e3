import hashlib

import numpy as np
import pytest
from tie_breaks import held_below_and_above

from authors_env import AuthorsError, BatchEnv, Game, IllegalMove, Rules, evaluate, make_agent
from authors_env.bots.baselines import BASELINES
from authors_env.rules import PRESETS
from authors_env.tables.tables import Tables

# Published figures depend on every move of the baselines, and trained policies on every number observed.
# A change that alters one of these hashes needs a new agent name or a new environment version.
PLAYOUTS = {
    "authors": "1021ccbdfd52e986",
    "authors-asked": "b4e1185d236c597e",
    "authors-pool": "87bc6e9103e5a4ae",
    "go-fish": "d026616bbe639707",
    "literature": "20d35b3bf7364df9",
}
OBSERVATIONS = {
    "authors": "69002a5e46c876c9",
    "authors-asked": "4b12b5a6a3548567",
    "authors-pool": "8206b58d7b0f2187",
    "go-fish": "0ea7ecece159c5c9",
    "literature": "4dd3024a5bdb6a64",
}
# Literature's other tables: the options, the table sizes of the playouts, and the two hashes.
HOUSE_RULES = [
    ({}, (4,), "00afb0d19ff6d6a6", "d48bd1a49715bf23"),
    ({"suits": 2}, (4, 6, 8), "1f08528c0a22b673", "5081c2218cf0f451"),
    ({"eights": True, "misplaced": "lost"}, (4, 6, 8), "2a0ae764dca66d93", "852692b0cc4ea943"),
]


def playout_hash(preset, threads=1, sizes=None, **options):
    """Every baseline against itself, at every table size. Literature for four is pinned with its house rules."""
    digest = hashlib.sha256()
    for players in sizes or ((6, 8) if preset == "literature" else PRESETS[preset].player_counts):
        tables = Tables(Rules(preset, players=players, **options), 300, record=True, threads=threads)
        rows = tables.all_rows
        tables.start(rows, rows, rows + 1000, 1 + rows[:, None] % len(BASELINES))
        tables.advance()
        digest.update(repr([tables.actions(row) for row in rows]).encode())
    return digest.hexdigest()[:16]


def observation_hash(preset, **options):
    batch, rng, digest = BatchEnv(preset, 8, seed=0, **options), np.random.RandomState(0), hashlib.sha256()
    step = batch.reset()
    for _ in range(300):
        step = batch.step((step.action_mask * (1 + rng.rand(*step.action_mask.shape))).argmax(axis=1))
        digest.update(b"".join(part.tobytes() for part in step))
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("preset", PRESETS)
def test_the_baselines_play_as_pinned(preset, threads):
    assert playout_hash(preset, threads) == PLAYOUTS[preset]


@pytest.mark.parametrize("preset", PRESETS)
def test_version_0_observes_as_pinned(preset):
    assert observation_hash(preset) == OBSERVATIONS[preset]


@pytest.mark.parametrize(("options", "sizes", "playouts", "observations"), HOUSE_RULES)
def test_literatures_house_rules_play_and_observe_as_pinned(options, sizes, playouts, observations):
    assert playout_hash("literature", sizes=sizes, **options) == playouts
    assert observation_hash("literature", players=4, **options) == observations


@pytest.mark.parametrize(
    ("agent", "against", "floor"),
    [("greedy", "random", 0.40), ("counter", "greedy", 0.97), ("closer", "counter", 0.44)],
)
def test_the_ladder_in_authors(agent, against, floor):
    assert evaluate(agent, against, "authors", games=8000, seed=11).win_share >= floor


@pytest.mark.parametrize("preset", PRESETS)
def test_each_baseline_is_clear_of_the_one_below_and_games_end(preset):
    for agent, against in (("closer", "counter"), ("counter", "forgetful"), ("counter", "random")):
        result = evaluate(agent, against, preset, games=2000, seed=11)[0]
        assert result.interval[0] > result.parity
    for agent in ("counter", "closer"):
        assert evaluate(agent, agent, preset, games=2000, seed=11)[0].truncated == 0


@pytest.mark.parametrize("preset", ["authors", "literature"])
@pytest.mark.parametrize("name", BASELINES)
def test_a_baselines_ties_say_nothing_of_its_hand(name, preset):
    _, below, above = held_below_and_above(name, Rules(preset), 4000)
    assert below == pytest.approx(above, abs=0.025)


def test_the_measure_of_ties_catches_an_agent_that_takes_the_lowest_card():
    _, below, above = held_below_and_above(lambda observations, masks: masks.argmax(axis=1), Rules(), 200)
    assert below > 0.9 > 0.5 > above


@pytest.mark.parametrize(
    ("name", "pinned"), [("search,samples=16", "024bfdd31ade775a"), ("planner", "85cc3776eacb9138")]
)
def test_search_and_planner_play_as_pinned(name, pinned):
    digest = hashlib.sha256()
    for preset in ("authors", "go-fish", "literature"):
        game, agent = Game(preset, seed=0), make_agent(name, preset, seed=0)
        while not game.over:
            game.play_action(agent.action(game.view(game.turn)))
        digest.update(repr(game.moves).encode())
    assert digest.hexdigest()[:16] == pinned


def test_search_plays_as_closer_on_one_sample_and_leaves_it_on_more():
    def departures(samples):
        rules, count = Rules("authors"), 0
        game, search = Game(rules, seed=2), make_agent("search", rules, seed=0, samples=samples)
        while not game.over:
            view = game.view(game.turn)
            closers = make_agent("closer", rules).probabilities(view).nonzero()[0]
            count += search.action(view) not in closers
            game.play_action(min(closers))
        return count

    assert departures(1) == 0 < departures(64)


@pytest.mark.slow
def test_search_is_clear_of_closer_and_planner_of_counter():
    for agent, against in (("search", "closer"), ("planner", "counter")):
        assert evaluate(agent, against, "authors", games=2000, seed=11).interval[0] > 0.25


def test_an_agent_refuses_what_is_not_its_own_turn():
    game, agent = Game("authors", seed=0), make_agent("closer", "authors", seed=0)
    with pytest.raises(IllegalMove, match="not its turn"):
        agent.act(game.view(1))
    with pytest.raises(AuthorsError, match="takes a view"):
        agent.act(game)
    with pytest.raises(AuthorsError, match="was made for"):
        agent.act(Game("go-fish", seed=0).view(0))
