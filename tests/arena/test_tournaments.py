import json
import math

import numpy as np
import pytest
from arena_helpers import games_of, saved_with
from scipy import optimize, stats

from authors_env import AuthorsError, evaluate, tournament
from authors_env.arena.entrants import Entrants
from authors_env.arena.statistics import share_interval
from authors_env.cli.main import main


@pytest.mark.parametrize("game", ["authors", "literature"])
def test_the_first_cell_is_what_evaluation_gives(game):
    played = tournament(["counter", "greedy", "random"], game, 80, seed=2, explain=True)
    assert played.ratings[0].agent == "counter"
    assert len(played.results) == 6
    assert played.result("counter", "greedy") == evaluate("counter", "greedy", game, 80, 2, explain=True)[0]


def test_the_gaps_allow_for_every_pair_of_agents():
    played = tournament(["closer", "forgetful", "greedy", "random"], games=200, ranks=6)
    second = played.ratings[1]
    alone, among_six = second.interval[1] - second.rating, second.behind_interval[1] - second.behind
    assert among_six / alone == pytest.approx(stats.t.ppf(1 - 0.025 / 6, 199) / stats.t.ppf(0.975, 199))


class First:
    def act(self, view):
        return view.legal_moves()[0]


class Last:
    def act(self, view):
        return view.legal_moves()[-1]


def test_a_mirrored_cell_is_the_match_from_the_other_side(tmp_path):
    played = tournament([First, Last], "go-fish", 20, players=2, ranks=6, report=tmp_path)
    straight, mirrored = played.result("First", "Last"), played.result("Last", "First")
    by_seat = [[row for row in games_of(tmp_path) if row["seat"] != seat] for seat in "01"]
    shares = [[1 - float(row["win_share"]) for row in rows] for rows in by_seat]
    books = [[int(row[f"books_{seat}"]) for row in rows] for seat, rows in enumerate(by_seat)]
    assert mirrored.win_share_by_seat == pytest.approx(np.mean(shares, axis=1))
    assert mirrored.books_by_seat == pytest.approx(np.mean(books, axis=1))
    assert (mirrored.win_share, mirrored.books) == pytest.approx((np.mean(shares), np.mean(books)))
    assert mirrored.interval == pytest.approx(share_interval(np.mean(shares), np.var(shares) * 20, 20))
    assert mirrored.habits == {"agent": straight.habits["against"], "against": straight.habits["agent"]}


def test_ratings_maximise_the_likelihood():
    played = tournament(["random", "greedy", "forgetful", "closer"], games=200, ranks=6)
    others = [rating for rating in played.ratings if rating.agent != "closer"]

    def surprise(values):
        strength = {"closer": 1.0} | {one.agent: math.exp(value) for one, value in zip(others, values, strict=True)}
        total = 0.0
        for result in played.results:
            chance = strength[result.agent] / (strength[result.agent] + 3 * strength[result.against])
            wins = result.win_share * result.games
            total -= (wins + 0.25) * math.log(chance) + (result.games - wins + 0.75) * math.log(1 - chance)
        return total

    best = optimize.minimize(surprise, [0, 0, 0]).x * 400 / math.log(10)
    assert [rating.rating for rating in others] == pytest.approx(best, abs=0.1)
    assert all(rating.interval[0] < rating.rating < rating.interval[1] for rating in others)
    assert others[-1].behind == pytest.approx(played.ratings[0].rating - others[-1].rating)


def test_a_clean_sweep_has_a_finite_rating_and_a_wide_interval():
    played = tournament(["closer", "random"], "literature", 40)
    assert played.results[0].win_share == 1
    low, high = played.ratings[1].interval
    assert -math.inf < low < high - 500


def test_batch_size_changes_nothing():
    first, second = (tournament(["random", "greedy", "counter"], games=60, batch_size=size) for size in (9, None))
    assert first.to_dict() == second.to_dict()


def test_twins_are_told_apart_and_cut_off_games_are_shown():
    played = tournament(["greedy", "GREEDY"], games=4, max_asks=3)
    assert {rating.agent for rating in played.ratings} == {"greedy", "greedy #2"}
    assert "cut off" in str(played)
    with pytest.raises(AuthorsError, match="from 2 to 100 agents, not 1"):
        tournament("greedy")


def test_globs_and_folders_stand_for_their_files(tmp_path):
    run = tmp_path / "run [1], é"
    (run / "checkpoints").mkdir(parents=True)
    for name in ["final.safetensors", "config.toml", *(f"checkpoints/step-{n}.safetensors" for n in range(1, 11))]:
        (run / name).touch()

    def stems(*agents, per_run=20):
        return [spec.target.stem for spec in Entrants(agents, per_run).specs]

    everything = [*(f"step-{n}" for n in range(1, 11)), "final"]
    assert stems(run) == stems(f"{tmp_path}/run*", str(run)) == everything
    assert stems(run, per_run=3) == ["step-1", "step-6", "final"]
    assert stems(run, per_run=1) == ["final"]
    assert "11 checkpoints, of which 3 played" in Entrants([run], 3).notes[0]
    assert stems(run / "checkpoints", per_run=3) == everything[:-1]
    assert stems(f"{tmp_path}/**/step-1*.safetensors") == ["step-1", "step-10"]
    assert Entrants([f"{run},sample=true"], 1).specs[0].options == {"sample": "true"}
    with pytest.raises(AuthorsError, match="found no"):
        stems(f"{tmp_path}/*.zip")


def test_a_runs_final_network_is_seated_once(tmp_path):
    pytest.importorskip("torch")
    for name, steps, seconds in (("checkpoints/step-1", 1, 1), ("checkpoints/step-2", 2, 2), ("final", 2, 3)):
        saved_with(tmp_path / f"{name}.safetensors", steps, steps=steps, seconds=seconds)
    for named in (tmp_path, f"{tmp_path}/**/*.safetensors", sorted(tmp_path.rglob("*.safetensors"))):
        assert [spec.target.stem for spec in Entrants(named, 8).specs] == ["step-1", "final"]
    (tmp_path / "final.safetensors").unlink()
    saved_with(tmp_path / "final.safetensors", 3, steps=2)
    assert len(Entrants(tmp_path, 8).specs) == 3


def test_eval_takes_globs_and_of_a_run_its_final_network(tmp_path, capsys):
    pytest.importorskip("torch")
    for name in ("a/final", "a/checkpoints/step-1", "b/final", "unfinished/checkpoints/step-1"):
        saved_with(tmp_path / f"{name}.safetensors", 1 / len(name))
    finals = [str(tmp_path / run / "final.safetensors") for run in "ab"]
    for agents in ([f"{tmp_path}/*/final.safetensors"], finals, [f"{tmp_path}/*"]):
        assert main(["eval", *agents, "--compare", "greedy", "--games", "4", "--json"]) == 0
        out, err = capsys.readouterr()
        assert [one["agent"] for one in json.loads(out)["results"]] == [*finals, "greedy"]
        assert [(one["agent"], one["other"]) for one in json.loads(out)["comparisons"]] == [
            (f, "greedy") for f in finals
        ]
    assert "unfinished is left out" in err
    assert [result.against for result in evaluate("greedy", f"{tmp_path}/[ab]", games=4)] == finals
