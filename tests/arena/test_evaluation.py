import json
import re
import sys
import tracemalloc

import numpy as np
import pytest
from arena_helpers import deal_keys, games_of

from authors_env import AuthorsError, BatchEnv, Game, Rules, evaluate, load_replay
from authors_env.agents.user import AgentFailure
from authors_env.arena.scoreboard import Scoreboard
from authors_env.arena.statistics import difference_interval, share_interval
from authors_env.events import Ask, BookLaid, Claim, Deal
from authors_env.rules import PRESETS


class Steady:
    """Deterministic, and varied enough to finish its games."""

    def __init__(self, stride=7):
        self.stride = stride

    def act(self, view):
        moves = view.legal_moves()
        asks = [move for move in moves if move.startswith("ask")] if len(view.history) % 9 else []
        return (asks or moves)[len(view.history) ** 2 * self.stride // 3 % len(asks or moves)]


def counted_by_hand(rules, key, players, totals):
    """Plays one game through `Game`, and counts by seat with views and typed events alone."""
    game, shown, deck = Game(rules, deal_key=key), set(), rules.deck
    while not game.over:
        view, known = game.view(game.turn), len(game.history)
        game.play(players[view.seat].act(view))
        for event in game.history[known:]:
            if isinstance(event, Deal):
                shown = set()
                break
            counts = totals[event.seat]
            if isinstance(event, Ask):
                facts, item = view.knowledge(), rules.askable.index(event.wanted)
                book = item if rules.ask == "rank" else item // deck.book_size
                cards = slice(item * deck.book_size, (item + 1) * deck.book_size) if rules.ask == "rank" else item
                sure = facts.holds_some if rules.ask == "rank" else facts.holds
                asks = [move.split() for move in view.legal_moves() if move.startswith("ask")]
                missed = not event.hit and not event.lucky
                unasked = missed * sum(sure[int(seat), rules.askable.index(wanted)] for _, seat, wanted in asks)
                new = (event.seat, deck.books[book]) not in shown
                counts[:6] += 1, event.hit, missed, unasked, facts.lacks[event.target, cards].all(), new
                shown.add((event.seat, deck.books[book]))
            elif isinstance(event, BookLaid | Claim):
                outcome = getattr(event, "outcome", "laid")
                counts[7:] += outcome in ("laid", "right"), outcome == "right", outcome == "void", outcome == "lost"
                scorer = rules.side(event.seat + (outcome == "lost"))
                for seat, name in shown:
                    totals[seat][6] += name == event.book and outcome != "void" and rules.side(seat) != scorer
    return game


@pytest.mark.parametrize(
    "rules",
    [
        Rules("authors", ranks=6),
        Rules("go-fish", players=3, ranks=7, hand_size=4, lucky_draw=True, target_books=5),
        Rules("authors-pool", players=2, ranks=3, suits=2, hand_size=2, end_on_empty_hand=True),
        Rules("authors", max_asks=20),
        Rules("literature"),
    ],
    ids=repr,
)
def test_every_figure_agrees_with_games_played_one_by_one(rules):
    turns, ours, theirs = 3, Steady(7), Steady(11)
    result = evaluate(ours, theirs, rules, turns * rules.sides, seed=3, explain=True)[0]
    shares, books, truncated = np.zeros((turns, rules.sides)), np.zeros((turns, rules.sides)), 0
    mine, others = np.zeros(11, int), np.zeros(11, int)
    for turn, keys in enumerate(np.reshape(deal_keys(3, shares.size), shares.shape).tolist()):
        for side, key in enumerate(keys):
            is_ours = [rules.side(seat) == side for seat in range(rules.players)]
            players, totals = [ours if flag else theirs for flag in is_ours], [mine if f else others for f in is_ours]
            game = counted_by_hand(rules, key, players, totals)
            shares[turn, side], books[turn, side] = (side in game.winners) / len(game.winners), game.books[side]
            truncated += game.truncated
    assert (result.games, result.truncated, result.parity) == (shares.size, truncated, 1 / rules.sides)
    assert (result.win_share, result.books) == pytest.approx((shares.mean(), books.mean()))
    assert result.win_share_by_seat == pytest.approx(shares.mean(axis=0))
    assert result.books_by_seat == pytest.approx(books.mean(axis=0))
    assert result.interval == pytest.approx(share_interval(shares.mean(), shares.var() * shares.size, shares.size))
    seats = turns * rules.players
    for role, counts, count in (("agent", mine, seats), ("against", others, seats * (rules.sides - 1))):
        asks, hits, misses, unasked, known, shown, lost, made, *claims = counts.tolist()
        rates = [
            a / b if b else None
            for a, b in ((hits, asks), (asks, made), (unasked, misses), (known, asks), (lost, shown))
        ]
        expected = [asks / count, *rates, *(number / count for number in claims)]
        assert list(vars(result.habits[role]).values())[: len(expected)] == pytest.approx(expected)


def test_games_that_end_before_the_agent_moves_are_counted():
    calls = []

    def counted(observations, masks):
        calls.append(len(masks))
        return masks.argmax(axis=1)

    result = evaluate(counted, "closer", games=40, max_asks=1)[0]
    assert (sum(calls), result.games, result.truncated) == (10, 40, 40)


@pytest.mark.parametrize("preset", PRESETS)
def test_batch_size_and_threads_change_nothing(preset, tmp_path):
    settings = [{}, {"batch_size": 7, "threads": 1}, {"batch_size": 300, "threads": 2}]
    runs = [
        evaluate("greedy", ["random", "counter"], preset, 140, 5, report=tmp_path / str(n), **s)
        for n, s in enumerate(settings)
    ]
    assert (
        runs[0].results
        == runs[1].results
        == runs[2].results
        != evaluate("greedy", ["random", "counter"], preset, 140, 6, explain=True).results
    )
    assert len({(tmp_path / str(n) / "games.csv").read_bytes() for n in range(3)}) == 1


def test_a_seeded_class_plays_the_same_at_any_batch_size():
    class Seeded:
        def __init__(self, seed):
            self.chance = np.random.default_rng(seed)

        def act(self, view):
            return view.describe(self.chance.choice(np.flatnonzero(view.action_mask())))

    first, second = (evaluate(Seeded, "random", games=24, ranks=5, batch_size=size, explain=True) for size in (5, None))
    assert first.results == second.results


def test_evaluation_deals_are_not_those_of_an_environment():
    batch = BatchEnv("authors", 500, seed=0)
    batch.reset()
    assert not set(batch.tables.games["secret"]["deal_key"].tolist()) & set(deal_keys(0, 500))


def test_a_comparison_is_paired_by_deal(tmp_path):
    evaluation = evaluate("counter", ["greedy", "forgetful"], games=200, compare="forgetful", report=tmp_path)
    pair = evaluation.comparisons[1]
    assert (pair.agent, pair.other, pair.against) == ("counter", "forgetful", "forgetful")
    shares = np.array([float(row["win_share"]) for row in games_of(tmp_path) if row["against"] == "forgetful"])
    by_deal = shares.reshape(200, 2) @ [1, -1]
    assert pair.difference == pytest.approx(by_deal.mean())
    assert pair.interval == pytest.approx(difference_interval(by_deal.mean(), by_deal.var() * 200, 200, compared=2))
    assert pair.interval[0] > 0


def test_a_partner_takes_the_other_seats_of_the_team():
    seats = {"agent": [], "partner": []}

    class Noting(Steady):
        noted = False

        def act(self, view):
            if not self.noted:
                seats[self.name].append(view.seat)
                self.noted = True
            return super().act(view)

    agent, partner = (type(role, (Noting,), {"name": role}) for role in ("agent", "partner"))
    result = evaluate(agent, "random", "literature", 1, partner=partner, explain=True)[0]
    assert (result.games, result.partner, set(result.habits)) == (6, "partner", {"agent", "against", "partner"})
    by_role = {role: sorted(taken) for role, taken in seats.items()}
    assert by_role == {"agent": [0, 1, 2, 3, 4, 5], "partner": [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]}
    with pytest.raises(AuthorsError, match="needs a game with teams"):
        evaluate("closer", partner="greedy")


class Cheat(Steady):
    def act(self, view):
        return f"ask {(view.seat + 1) % 4} {view.hand[0]}" if len(view.history) > 9 else super().act(view)


class Broken:
    def act(self, view):
        return view.hand[99]


class Mute:
    def act(self, view):
        return None


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (
            Cheat,
            r"Cheat made an illegal move: seat \d cannot play 'ask \d ..': one may not ask for a card that one holds",
        ),
        (Broken, r"Broken raised IndexError: .*test_evaluation.py, line \d+"),
        (Mute, "Mute made an illegal move: None: a move is a short text"),
        (lambda o, m: m.argmin(axis=1), r"<lambda> made an illegal move: seat \d cannot play 'ask .*\(action \d+\)"),
        (lambda o, m: np.full(len(m), -1), "an action is a whole number from 0 to 155, not -1"),
        (lambda o, m: m.argmax(axis=1) + 0.5, r"an action is a whole number .*\.5"),
        (lambda o, m: (m.argmax(axis=1), None), "must return an array of shape"),
        (lambda o, m: sys.exit(0), "raised SystemExit"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_failing_agent_stops_the_run_and_leaves_a_replay(agent, message, order, tmp_path):
    with pytest.raises(AgentFailure, match=message) as failure:
        evaluate(*[agent, "random"][::order], games=8, report=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["failure-1.json"]
    move, seat, path = re.search(r"at move (\d+) .* in seat (\d).*replay: (.*)", str(failure.value)).groups()
    game = load_replay(path)
    assert (len(game.moves) + 1, game.turn) == (int(move), int(seat))
    assert json.loads(tmp_path.joinpath("failure-1.json").read_text())["names"][game.turn] == agent.__name__


def first_legal(observations, masks):
    return masks.argmax(axis=1)


@pytest.mark.parametrize("during", ["play", "counting"])
def test_ctrl_c_reports_exactly_the_games_finished(during, tmp_path, monkeypatch):
    def stopping(observations, masks):
        if during == "play" and len(masks) > 20:
            raise KeyboardInterrupt
        return first_legal(observations, masks)

    def plus(board, played, plus=Scoreboard.plus):
        if during == "counting" and board.games == 32:
            raise KeyboardInterrupt
        return plus(board, played)

    with monkeypatch.context() as patch:
        patch.setattr(Scoreboard, "plus", plus)
        stopped = evaluate(stopping, "random", games=10**6, name="a", report=tmp_path)
    assert stopped.interrupted
    assert f"Interrupted after {stopped.games} of 1,000,000 games" in str(stopped)
    assert stopped.results == evaluate(first_legal, "random", games=stopped.games, name="a", explain=True).results
    assert len(games_of(tmp_path)) == stopped.games


def test_memory_does_not_grow_with_the_games(tmp_path):
    def peak(games):
        tracemalloc.start()
        try:
            evaluate("random", "random", games=games, ranks=3, batch_size=512, report=tmp_path, overwrite=True)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(4)
    assert peak(8000) < peak(1100) + 100_000


def test_names_stay_text_in_a_report(tmp_path):
    names = ["<script>alert(1)</script>", '=HYPERLINK("x","y")', "1e5", "Zoë\n{{ 7 * 7 }}"]
    agents = [type("Named", (Steady,), {"name": name})() for name in names]
    evaluation = evaluate(agents[0], agents[1:], games=4, ranks=3, report=tmp_path / "é x")
    page = evaluation.report.read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "{{ 7 * 7 }}" in page
    assert "<svg" in page
    assert not re.search(r"<script|<link|src=|href=|url\(", page)
    cells = {row["against"] for row in games_of(tmp_path / "é x")}
    assert cells == {"'" + names[1], "'1e5", "Zoë\\n{{ 7 * 7 }}"}
    stored = json.loads((tmp_path / "é x" / "results.json").read_text("utf-8"))
    assert stored == evaluation.to_dict(full=True)
    assert stored["results"][0]["against"] == names[1]


def test_an_earlier_report_is_refused_before_any_game(tmp_path):
    (tmp_path / "games.csv").write_text("mine")
    with pytest.raises(AuthorsError, match=r"games\.csv already exists"):
        evaluate(Broken, report=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"games": 0}, "games must be"),
        ({"games": 1.5}, "games must be"),
        ({"seed": -1}, "seed must be"),
        ({"player": 5}, "did you mean 'players'"),
        ({"against": []}, "no opponent"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_a_wrong_argument_is_named(keywords, message):
    with pytest.raises(AuthorsError, match=message):
        evaluate("greedy", **keywords)
