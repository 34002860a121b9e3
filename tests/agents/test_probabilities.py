"""`agent.probabilities` against what the agents really play, and mixtures."""

import copy

import gymnasium
import numpy as np
import pytest
from scipy import stats

from authors_env import AuthorsError, Game, IllegalMove, Rules, evaluate, make_agent
from authors_env.agents.mixture import mixture
from authors_env.bots.baselines import BASELINES, PATIENCE
from authors_env.bots.probabilities import win_chances
from authors_env.rules import PRESETS
from authors_env.tables.tables import Tables

RULES = [
    *map(Rules, PRESETS),
    Rules("authors", suits=3, bluff=True),
    Rules("go-fish", suits=2, players=3),
    Rules("literature", players=4, eights=True, bluff=True),
]
SMALL = Rules("authors", ranks=3, players=3)


def dealt(rules, count):
    tables = Tables(rules, count, record=True)
    tables.start(tables.all_rows, tables.all_rows, tables.all_rows)
    return tables


def assert_drawn_from(counts, probabilities):
    """Each count is a likely one for its probability. That allows none at all for a probability of 0."""
    counts, draws = np.asarray(counts), np.sum(counts, axis=-1, keepdims=True)
    assert probabilities.sum(axis=-1) == pytest.approx(1, abs=1e-9)
    seen = (probabilities > 0) | (counts > 0)
    low, high = stats.binom.interval(1 - 1e-8, np.broadcast_to(draws, seen.shape)[seen], probabilities[seen].clip(0, 1))
    assert ((low <= counts[seen]) & (counts[seen] <= high)).all()


def frequencies(agent, tables, rows, draws):
    """A game's draw is fixed by the number of its decision, so each repeat is given another number."""
    played, actions = tables.actions_played.copy(), np.empty((len(rows), draws), np.int64)
    for repeat in range(draws):
        tables.actions_played[:] = played * draws + repeat
        actions[:, repeat] = agent.choose(tables, rows)
    tables.actions_played[:] = played
    return np.array([np.bincount(each, minlength=tables.rules.num_actions) for each in actions])


@pytest.mark.parametrize("rules", RULES, ids=str)
@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_plays_as_often_as_it_says(name, rules):
    """The probabilities come from scoring every ask, so this also holds the shortcuts that play takes."""
    agent, mover, tables = make_agent(name, rules, seed=0), make_agent("counter", rules, seed=0), dealt(rules, 6)
    counts, probabilities = [], []
    for step in range(120):
        rows, actions = np.flatnonzero(~tables.over), tables.waiting()
        if len(rows) and step % 4 == 0:
            counts.append(frequencies(agent, tables, rows, 300))
            probabilities.append(agent.batch_probabilities(tables, rows))
            game = tables.game(int(rows[-1]))
            assert (agent.probabilities(game.view(game.turn)) == probabilities[-1][-1]).all()
        actions[rows] = mover.choose(tables, rows)
        tables.advance(actions)
    assert_drawn_from(np.concatenate(counts), np.concatenate(probabilities))


def test_forgetful_out_of_patience_is_random_half_the_time():
    rules = Rules("authors", bluff=True)
    agent, random, tables = make_agent("forgetful", rules, seed=0), make_agent("random", rules, seed=0), dealt(rules, 4)
    for _ in range(PATIENCE):
        tables.advance(random.choose(tables, tables.all_rows))
    probabilities = agent.batch_probabilities(tables, tables.all_rows)
    assert (probabilities >= random.batch_probabilities(tables, tables.all_rows) / 2).all()
    assert_drawn_from(frequencies(agent, tables, tables.all_rows, 4000), probabilities)


def test_scores_that_differ_by_less_than_the_noise_share_the_move_exactly():
    assert win_chances(np.array([0, 0.5])) == pytest.approx([7 / 8, 1 / 8])
    assert win_chances(np.zeros(150)) == pytest.approx(np.full(150, 1 / 150))
    gaps = np.array([0.3, 0, 0.05, 0.3, 0.9])
    winners = (np.random.default_rng(0).random((100_000, 5)) - gaps).argmax(axis=1)
    assert_drawn_from(np.bincount(winners, minlength=5), win_chances(gaps))


def test_asking_for_probabilities_does_not_change_what_is_played():
    game, asked, unasked = Game(seed=0), make_agent("closer", seed=1), make_agent("closer", seed=1)
    while not game.over:
        view = game.view(game.turn)
        probabilities, action = asked.probabilities(view), asked.action(view)
        assert probabilities[action] > 0
        assert action == unasked.action(view)
        game.play_action(action)
    with pytest.raises(IllegalMove, match="the game is over"):
        asked.probabilities(game.view(0))


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def last_legal(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


@pytest.mark.parametrize("given", ["search", "planner", first_legal, mixture(["closer", first_legal])])
def test_an_agent_that_cannot_say_raises(given):
    agent = make_agent(given)
    assert not agent.has_probabilities
    with pytest.raises(AuthorsError, match="cannot say"):
        agent.probabilities(Game(seed=0).view(0))
    with pytest.raises(AuthorsError, match="cannot say"):
        agent.batch_probabilities(dealt(Rules(), 1), np.arange(1))


def test_a_mixture_keeps_one_member_for_each_side_and_game():
    rules = Rules("literature")
    agent, tables = make_agent(mixture([first_legal, last_legal], [3, 1]), rules, seed=0), dealt(rules, 400)
    random, rows, members = make_agent("random", rules, seed=0), tables.all_rows, np.full((400, 2), -1)
    for _ in range(12):
        is_first = agent.choose(tables, rows) == make_agent(first_legal, rules).choose(tables, rows)
        before = members[rows, tables.turn % 2]
        assert ((before == -1) | (before == is_first)).all()
        members[rows, tables.turn % 2] = is_first
        tables.advance(random.choose(tables, rows))
    assert_drawn_from(np.bincount(members @ [2, 1]), np.array([1, 3, 3, 9]) / 16)


def test_a_mixture_keeps_its_member_from_view_to_view_and_in_a_copy():
    agent, seen = make_agent(mixture([first_legal, last_legal]), seed=0), set()
    for seed in range(8):
        game, members = Game(seed=seed), set()
        for step in range(12):
            if step == 6:
                game, agent = copy.deepcopy((game, agent))
            view = game.view(game.turn)
            game.play(move := agent.act(view))
            members.add((view.seat, move == view.legal_moves()[0]))
        assert len(members) == len({seat for seat, _ in members})
        seen |= members
    assert len(seen) == 8


def test_a_mixtures_probabilities_give_each_line_of_play_its_true_chance():
    """Multiplied along a seat's moves, they are the weighted sum of the members' own products."""
    names, weights = ["random", "greedy", "closer"], np.array([0.2, 0.3, 0.5])
    agent, members = make_agent(mixture(names, weights), SMALL), [make_agent(name, SMALL, seed=0) for name in names]
    longest = 0
    for seed in range(9):
        game, together, each, moves = Game(SMALL, seed), 1.0, np.ones(3), 0
        while not game.over and moves < 5:
            view = game.view(game.turn)
            action = members[seed % 3].action(view)
            if view.seat == 0:
                together *= agent.probabilities(view)[action]
                each *= [member.probabilities(view)[action] for member in members]
                moves += 1
                assert together == pytest.approx(weights @ each)
            game.play_action(action)
        longest = max(longest, moves)
    assert longest > 2


def test_a_mixture_plays_as_often_as_it_says_before_and_after_its_draw():
    population, game, closer = (
        mixture(["random", "closer"], [4, 1]),
        Game(SMALL, 1),
        make_agent("closer", SMALL, seed=0),
    )
    for _ in range(4):
        game.play_action(closer.action(game.view(game.turn)))
    view = game.view(game.turn)
    agents = [make_agent(population, SMALL, seed) for seed in range(300)]
    before = agents[0].probabilities(view)
    assert_drawn_from(np.bincount([agent.action(view) for agent in agents], minlength=len(before)), before)
    for agent in agents[:4]:
        after = agent.probabilities(view)
        assert any((after == member.probabilities(view)).all() for member in agent.members)
        assert_drawn_from(np.bincount([agent.action(view) for _ in range(100)], minlength=len(after)), after)
    tables = dealt(SMALL, 20)
    rows = np.flatnonzero(~tables.over)
    assert_drawn_from(frequencies(agents[0], tables, rows, 100), agents[0].batch_probabilities(tables, rows))


@pytest.mark.parametrize("member", ["random", "closer", "planner"])
def test_a_mixtures_games_do_not_depend_on_the_batch_size(member):
    population = mixture([member, "forgetful"])
    small, large = (evaluate(population, "counter", games=40, batch_size=size, explain=True) for size in (4, 40))
    assert small.results == large.results


def test_a_mixture_goes_wherever_an_agent_is_named():
    population = mixture(["closer", "random"], [1, 3])
    result = evaluate(population, "random", games=400, seed=0)[0]
    assert result.agent == "mixture(closer 25%, random 75%)"
    assert result.interval[0] < 0.25 * 1 + 0.75 * 0.25 < result.interval[1]
    envs = gymnasium.make_vec("authors_env:Authors-v0", num_envs=4, opponents=population)
    envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))
    assert make_agent(mixture(["random", make_agent("closer", SMALL)])).rules == SMALL


@pytest.mark.parametrize(
    ("agents", "weights", "message"),
    [
        ([], None, "at least one agent"),
        ("closer", None, "must be a list"),
        (["closer"], 1, "must be a list"),
        (["closer", "random"], [1], "needs 2 weights, not 1"),
        (["closer", "random"], [1, -1], "weight must be a number of 0 or more"),
        (["closer"], [float("nan")], "weight must be a number"),
        (["closer"], [0], "a weight above 0"),
    ],
)
def test_a_wrong_mixture_is_refused(agents, weights, message):
    with pytest.raises(AuthorsError, match=message):
        mixture(agents, weights)
