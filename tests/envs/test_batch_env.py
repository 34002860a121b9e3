"""What only `BatchEnv` does: every seat's rewards, and a new game in the same step."""

import numpy as np
import pytest
from env_helpers import assert_same, every_preset, pick

from authors_env import AuthorsError, BatchEnv, Game, Rules, make_agent
from authors_env.bots.baselines import CLOSER
from authors_env.events import BookLaid


@every_preset
@pytest.mark.parametrize("reward", ["win", "books"])
def test_an_ending_describes_the_old_game_and_shows_the_new(game, reward):
    rules, rng = Rules.preset(game, max_asks=120), np.random.default_rng(0)
    deck = Game(rules, seed=1).decks[0]
    batch, games = BatchEnv(rules, 3, seed=0, reward=reward), {row: Game(rules, deck=deck) for row in range(3)}
    step, returns = batch.reset(options={"deck": deck}), np.zeros((3, rules.players))
    while games:
        actions = pick(step.action_mask, rng)
        step = batch.step(actions)
        returns += step.rewards
        assert step.action_mask.any(axis=1).all()
        for row, mirror in list(games.items()):
            mirror.play_action(actions[row])
            assert (step.terminated[row], step.truncated[row]) == (mirror.over, mirror.truncated)
            if mirror.over:
                seen = np.stack([mirror.view(seat).observation() for seat in range(rules.players)])
                assert_same(batch.final_observations()[row], seen)
                assert np.flatnonzero(batch.final_win_shares()[row]).tolist() == list(mirror.winners)
                assert returns[row] == pytest.approx(mirror.earned(reward == "books", reward == "win"), abs=1e-5)
                assert not np.array_equal(batch.state()[row], mirror.state())
                del games[row]
            else:
                assert step.seat[row] == mirror.turn
                assert_same(step.observation[row], mirror.view(mirror.turn).observation())
                assert_same(batch.state()[row], mirror.state())
                assert not batch.final_observations()[row].any()


@every_preset
def test_a_match_is_one_episode_in_a_batch(game):
    batch = BatchEnv(game, 4, seed=0, target_books=14, reward="books", observation="history")
    step, steps, tables = batch.reset(), 0, batch.tables
    while not step.terminated.any():
        steps += 1
        hands, best = tables.games["public"]["hand_number"].copy(), tables.books.max(axis=1)
        step = batch.step(tables.baseline_actions(tables.all_rows, [CLOSER] * 4, steps))
    assert hands[step.terminated].min() > 0
    assert best[step.terminated].min() >= 13


def test_the_constructors_seed_is_that_of_the_first_reset():
    assert_same(tuple(BatchEnv(num_envs=4, seed=3).reset()), tuple(BatchEnv(num_envs=4).reset(seed=3)))


@every_preset
@pytest.mark.parametrize("opponents", [None, "closer", ["self", "random", "counter"]], ids=str)
def test_rewards_by_book_say_what_each_book_paid(game, opponents):
    batch = BatchEnv(game, 8, seed=0, opponents=opponents, reward="books", win_bonus=0.5, observation="history")
    sides, step, finished = batch.rules.sides, batch.reset(), 0
    paid = batch.rewards_by_book()
    assert not paid.any()
    while finished < 8:
        step = batch.step(batch.tables.baseline_actions(batch.tables.all_rows, [CLOSER] * 8, finished))
        by_book = batch.rewards_by_book()
        assert by_book.sum(axis=2) == pytest.approx(step.rewards[:, :sides], abs=1e-5)
        assert not by_book[~step.terminated, :, -1].any()
        paid += by_book
        for row in np.flatnonzero(step.terminated):
            # Each book is paid once, to one side, unless its claim was void.
            assert set(paid[row, :, :-1].max(axis=0)) - ({0} if batch.rules.teams else set()) == {1}
            paid[row], finished = 0, finished + 1


def test_a_books_column_is_that_of_the_book_that_was_laid():
    batch = BatchEnv("go-fish", 1, seed=0, opponents="closer", reward="books", render_mode="ansi")
    step, paid = batch.reset(), 0
    game = batch.tables.game(0)
    while len(game.books_in_play) > 6:
        step = batch.step(step.action_mask.argmax(axis=1))
        game, paid = batch.tables.game(0), paid + batch.rewards_by_book()[0]
    laid = {(event.seat, game.rules.deck.books.index(event.book)) for event in game.history if type(event) is BookLaid}
    assert set(zip(*np.nonzero(paid == 1), strict=True)) == laid
    with pytest.raises(AuthorsError, match="reward='books'"):
        BatchEnv().rewards_by_book()


def lineups(game, count=400, **keywords):
    """The names at each table of a new batch, with None for the caller."""
    batch = BatchEnv(game, count, seed=0, observation="history", **keywords)
    batch.reset()
    return [batch._episodes.seating.names(row) for row in range(count)]


def test_each_other_side_draws_its_own_opponent_unless_tables_are_not_mixed():
    pool = ["self", "closer", "greedy"]
    mixed, plain = lineups("authors", opponents=pool), lineups("authors", opponents=pool, mixed_tables=False)
    assert all(None in names for names in mixed + plain)
    assert any({"closer", "greedy"} <= set(names) for names in mixed)
    assert {(names.count(None), len(set(names))) for names in plain} == {(1, 2), (4, 1)}


def test_the_caller_has_a_whole_team_unless_it_is_given_a_partner():
    teams = {(*names[::2], *names[1::2]) for names in lineups("literature", opponents=["closer", "greedy"])}
    ours, closers, greedy = (None,) * 3, ("closer",) * 3, ("greedy",) * 3
    assert teams == {ours + closers, ours + greedy, closers + ours, greedy + ours}
    partnered = lineups("literature", opponents="closer", partner=["self", "counter"])
    assert {(names.count(None), names.count("closer")) for names in partnered} == {(1, 3), (2, 3), (3, 3)}


@pytest.mark.parametrize("game", ["authors", "literature"])
def test_among_opponents_every_row_is_the_callers_decision_and_no_reward_is_lost(game):
    def first_legal(observations, masks):
        return masks.argmax(axis=1)

    pool = ["self", "closer", make_agent(first_legal, Rules.preset(game, max_asks=150))]
    batch = BatchEnv(game, 16, seed=0, opponents=pool, max_asks=150)
    step, rng, finished = batch.reset(), np.random.default_rng(0), 0
    while finished < 32:
        for row, seat in enumerate(step.seat):
            assert batch._episodes.seating.names(row)[seat] is None
        assert_same(step.observation, batch.tables.observe(batch.settings.encoding, batch.tables.all_rows)[0])
        step = batch.step(pick(step.action_mask, rng))
        sides = batch.rules.sides
        outcomes = (sides * batch.final_win_shares() - 1) / (sides - 1) * step.terminated[:, None]
        assert step.rewards[:, :sides] == pytest.approx(outcomes, abs=1e-6)
        assert batch.final_observations().any(axis=(1, 2)).tolist() == step.terminated.tolist()
        finished += step.terminated.sum()
