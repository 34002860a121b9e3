import itertools
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from arena_helpers import deal_keys, games_of, keeps_its_formats

from authors_env import AuthorsError, Game, Rules, crossplay, evaluate, make_agent
from authors_env.arena.statistics import difference_interval
from authors_env.cli.main import main
from authors_env.events import Claim


def test_several_partners_are_drawn_for_each_seat_and_game(tmp_path):
    settings = {"agent": "closer", "against": "counter", "game": "literature", "games": 240}
    mixed = evaluate(**settings, partner=["random", "closer"], report=tmp_path / "mixed")
    assert mixed[0].partner == "random + closer"
    assert mixed.results == evaluate(**settings, partner=["random", "closer"], batch_size=50, explain=True).results
    games = games_of(tmp_path / "mixed")
    teams = [row["partner"] for row in games]
    assert all(40 < teams.count(" + ".join(team)) < 80 for team in itertools.product(["random", "closer"], repeat=2))
    evaluate(**settings, partner="random", report=tmp_path / "alone")
    for row, alone in zip(games, games_of(tmp_path / "alone"), strict=True):
        if row["partner"] == "random + random":
            assert row | {"partner": "random"} == alone


def test_a_repeated_flag_gives_every_partner(capsys):
    words = "eval closer --game literature --partner greedy --partner counter --games 12 --json"
    assert main(words.split()) == 0
    expected = evaluate("closer", game="literature", games=12, partner=["greedy", "counter"])
    assert json.loads(capsys.readouterr().out) == expected.to_dict()


def test_the_matrix_and_the_gaps_follow_from_the_games(tmp_path):
    played = crossplay(["greedy", "forgetful", "closer"], "forgetful", games=120, seed=3, report=tmp_path)
    cell = evaluate("greedy", "forgetful", "literature", 120, 3, partner="greedy", explain=True)[0]
    assert played.result("greedy", "greedy") == cell
    assert played.matrix[0][2] == played.result("greedy", "closer").win_share != played.matrix[2][0]
    shares = np.array([float(row["win_share"]) for row in games_of(tmp_path)]).reshape(120, 3, 3)
    assert played.matrix == pytest.approx(shares.mean(axis=0))
    alike, own = np.eye(3, dtype=bool), np.arange(3) == 2
    for gap, cells, compared in ((played.gap, alike | True, 1), (played.gaps["closer"], own[:, None] | own, 3)):
        self_play, cross_play = shares[:, cells & alike], shares[:, cells & ~alike]
        assert (gap.self_play.win_share, gap.cross_play.win_share) == pytest.approx(
            (self_play.mean(), cross_play.mean())
        )
        deviations = sum(120 * each.var(axis=0).sum() / each.shape[1] ** 2 for each in (self_play, cross_play))
        expected = difference_interval(self_play.mean() - cross_play.mean(), deviations, 120, compared)
        assert gap.interval == pytest.approx(expected)
    assert played.best == "closer"
    assert "closer does best" in played.summary
    assert played.report.read_text("utf-8").count('<td style="background') == 9
    assert keeps_its_formats(tmp_path, "crossplay")
    assert json.loads((tmp_path / "results.json").read_text("utf-8"))["gap"]["difference"] == played.gap.difference


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("closer", "from 2 to 30 agents, not 1"),
        ("closer counter --game authors", "needs a game with teams"),
        ("closer counter --against greedy --against random", "one fixed team"),
    ],
)
def test_a_mistake_in_crossplay_is_named(words, message, capsys):
    assert main(["crossplay", *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_identical_agents_have_no_gap_and_no_best():
    played = crossplay(["closer"] * 3, games=120, suits=2)
    assert (played.names, played.best) == (["closer", "closer #2", "closer #3"], None)
    assert played.gap.interval[0] < 0 < played.gap.interval[1]
    assert "best" not in str(played)
    assert "gap" not in played.summary
    with pytest.raises(AuthorsError, match="no match"):
        played.result("closer", "greedy")


class Rash:
    """Plays as `closer`, but now and then claims, and always claims at random. Its moves follow from its view alone."""

    def act(self, view):
        moves, chance = view.legal_moves(), np.random.default_rng(len(view.history))
        claims = [move for move in moves if move.startswith("claim")]
        if view.open_claim:
            return moves[(len(view.history) + view.rules.deck.cards.index(view.open_claim.card)) % len(moves)]
        move = make_agent("closer", view.rules, seed=0).act(view)
        if claims and (chance.random() < 0.05 or move in claims):
            return claims[chance.integers(len(claims))]
        return move


def hopeless_claims(rules, key):
    """Counted through views and their belief."""
    game, hopeless, with_an_ask = Game(rules, deal_key=key), 0, 0
    while not game.over:
        view, known = game.view(game.turn), len(game.history)
        game.play(Rash().act(view))
        while not game.over and game.view(game.turn).open_claim:
            game.play(Rash().act(game.view(game.turn)))
        claim = game.history[known]
        if isinstance(claim, Claim) and not view.claim_chance(f"claim {claim.book} {' '.join(map(str, claim.named))}"):
            hopeless += 1
            lacks, words = view.knowledge().lacks, [move.split() for move in view.legal_moves()]
            asks = [not lacks[int(move[1]), rules.deck.cards.index(move[2])] for move in words if move[0] == "ask"]
            with_an_ask += any(asks)
    return np.array([hopeless, with_an_ask])


def test_claims_with_no_chance_agree_with_the_views_own_belief():
    rules = Rules("literature", suits=2)
    habits = evaluate(Rash, Rash, rules, 24, explain=True)[0].habits.values()
    hopeless, with_an_ask = sum(hopeless_claims(rules, key) for key in deal_keys(0, 24))
    assert sum(each.no_chance_claims for each in habits) == hopeless
    assert sum(each.no_chance_claims_with_an_ask_left for each in habits) == with_an_ask
    assert 0 < with_an_ask < hopeless


@pytest.mark.slow
def test_the_pages_commands_run(tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch")
    page = (Path(__file__).parents[2] / "docs" / "partners.md").read_text("utf-8")
    keys = "steps=256 env.games=16 ppo.rollout_steps=16 saving.check_games=0 processes=1 rules.players=4 rules.suits=2"
    training = [word for key in keys.split() for word in ("--set", key)]
    monkeypatch.chdir(tmp_path)
    for line in page.split("```sh\n")[1].split("```")[0].splitlines():
        words = shlex.split(line)[1:]
        assert main([*words, *(training if words[0] == "train" else ["--games", "4"])]) == 0, line
    assert len(json.loads((tmp_path / "reports" / "partners" / "results.json").read_text("utf-8"))["matrix"]) == 4
    assert "drawn from: counter, runs/self-play-1" in capsys.readouterr().out
