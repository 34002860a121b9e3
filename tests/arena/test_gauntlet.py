import hashlib
import json
import math
from pathlib import Path

import numpy as np
import pytest
from arena_helpers import games_of, keeps_its_first_format, saved_with, use_a_small_gauntlet

from authors_env import AuthorsError, Rules, __version__, evaluate, gauntlet, make_agent
from authors_env.arena import panel
from authors_env.arena.statistics import seeds_and_deals_interval, seeds_interval, share_interval
from authors_env.cli.main import main
from authors_env.rules import PRESETS

pytest.importorskip("torch")
PANEL = ["counter", "closer", "planner", "panel-self-play", "panel-sparring"]
# A change to any of these is a version 2 of the gauntlet.
FIRST_GAMES = {
    "authors": "abf0976f93b61015",
    "authors-asked": "6451a678a3f1c754",
    "authors-pool": "9e0dc9518e4d6a85",
    "go-fish": "3549eda111d09d40",
    "literature": "7db40479a5ad5ebe",
}


@pytest.fixture
def small(monkeypatch, tmp_path):
    use_a_small_gauntlet(monkeypatch, tmp_path / "panel")


@pytest.mark.parametrize("preset", PRESETS)
def test_the_deals_and_the_scripted_opponents_are_frozen(preset, tmp_path):
    assert (panel.VERSION, panel.SEED, panel.GAMES) == (1, 100_001, 2000)
    evaluate("closer", panel.BOTS, preset, 4, panel.SEED, report=tmp_path)
    assert hashlib.sha256((tmp_path / "games.csv").read_bytes()).hexdigest()[:16] == FIRST_GAMES[preset]


def test_the_shipped_networks_are_those_pinned():
    shipped = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in panel.FOLDER.glob("*.safetensors")}
    assert shipped == panel.PINS
    assert set(shipped) == {f"{preset}-{style}.safetensors" for preset in PRESETS for style in panel.NETWORKS}


@pytest.mark.parametrize("preset", PRESETS)
def test_the_shipped_networks_still_play_well(preset):
    for network in panel.panel(Rules(preset))[len(panel.BOTS) :]:
        result = evaluate(network, "greedy", preset, games=40, seed=1)[0]
        assert result.interval[0] > result.parity


def test_the_command_prints_the_published_json_and_eval_repeats_a_match(small, capsys):
    assert main(["gauntlet", "closer", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert list(found) == ["rules", "seed", "results", "gauntlet", "mean", "worst"]
    assert (found["gauntlet"], [one["against"] for one in found["results"]]) == (1, PANEL)
    shares = [one["win_share"] for one in found["results"]]
    assert (found["mean"]["win_share"], found["worst"]["win_share"]) == pytest.approx((np.mean(shares), min(shares)))
    repeated = evaluate("closer", "planner", games=panel.GAMES, seed=found["seed"]).to_dict()["results"][0]
    assert found["results"][2] == repeated | {"trained_against": False}


def test_seeds_are_pooled_and_an_opponent_met_in_training_is_marked_everywhere(small, tmp_path):
    first = saved_with(tmp_path / "seed-1.safetensors", config={"env": {"opponents": ["closer", "self"]}})
    saved_with(tmp_path / "seed-2.safetensors", 0.5)
    played = gauntlet(tmp_path / "seed-*.safetensors", report=tmp_path / "report")
    assert keeps_its_first_format(tmp_path / "report", "gauntlet")
    games = games_of(tmp_path / "report")
    shares = np.array([float(row["win_share"]) for row in games]).reshape(2, 2, 5, 4)  # deal, seed, opponent, seat

    def interval(shares):
        by_deal, by_seed = shares.mean(axis=(1, 2, 3)), shares.mean(axis=(0, 2, 3))
        return seeds_and_deals_interval(by_seed, share_interval(by_deal.mean(), by_deal.var() * 2, 2))

    assert played.mean.win_share == pytest.approx(shares.mean())
    assert played.mean.interval == pytest.approx(interval(shares))
    for place, result in enumerate(played.results):
        assert (result.games, result.win_share) == pytest.approx((16, shares[:, :, place].mean()))
        assert result.interval == pytest.approx(interval(shares[:, :, [place]]))
    assert [seed.mean.win_share for seed in played.seeds] == pytest.approx(shares.mean(axis=(0, 2, 3)))
    assert [one["trained_against"] for one in played.to_dict()["results"]] == [False, True, False, False, False]
    assert {(row["agent"], row["against"]) for row in games if row["trained_against"] == "1"} == {
        (str(first), "closer")
    }
    for text in (str(played), played.report.read_text("utf-8")):
        assert "closer †" in text
        assert "counter †" not in text


def test_the_interval_covers_the_mean_over_seeds_and_deals():
    chance, covered = np.random.default_rng(0), []
    for _ in range(1000):
        odds = 0.4 + chance.normal(0, 0.01, (3, 1)) + chance.uniform(-0.35, 0.35, 200)
        shares = chance.binomial(4, odds.clip(0, 1)) / 4
        by_seed, by_deal = shares.mean(axis=1), shares.mean(axis=0)
        both = seeds_and_deals_interval(by_seed, share_interval(by_deal.mean(), by_deal.var() * 200, 200))
        covered.append([low <= 0.4 <= high for low, high in (both, seeds_interval(by_seed))])
    with_deals, seeds_alone = np.mean(covered, axis=0)
    assert seeds_alone < 0.93 < 0.95 < with_deals
    assert seeds_and_deals_interval([0.3], (0.2, 0.45)) == (0.2, 0.45)
    assert seeds_and_deals_interval([0.29, 0.31], (0.25, 0.35))[1] == pytest.approx(
        0.3 + math.hypot(0.12706, 0.05), abs=1e-4
    )


@pytest.mark.parametrize(
    ("record", "met"),
    [
        ({"config": {"env": {"opponents": ["self"], "partner": " Counter,name=mate"}}}, ["counter"]),
        ({"strategist": {"network": {"config": {"env": {"opponents": ["closer"]}}}}}, ["closer"]),
        ({"started_from": {"started_from": {"met": [{"name": "planner", "sha256": None}]}}}, ["planner"]),
        (
            {"met": [{"name": "renamed.safetensors", "sha256": "SPARRING"}, {"name": "renamed.safetensors"}]},
            ["panel-sparring"],
        ),
        ({"met": [{"name": "authors-sparring.safetensors", "sha256": "another"}]}, []),
        ({"config": {"env": {"opponents": ["a/authors-self-play.safetensors", "b/closer.zip"]}}}, ["panel-self-play"]),
        ({"met": [3, {"name": []}], "config": {"env": 1}, "network": "closer"}, []),
    ],
)
def test_a_record_is_read_through_the_runs_that_it_went_on_from(small, tmp_path, record, met):
    record = json.loads(json.dumps(record).replace("SPARRING", panel.PINS["authors-sparring.safetensors"]))
    agent = make_agent(saved_with(tmp_path / "a.safetensors", **record))
    assert [one.name for one in panel.panel(Rules()) if panel.trained_against(agent, one)] == met


def test_a_changed_or_missing_panel_is_refused(small):
    (panel.FOLDER / "authors-sparring.safetensors").unlink()
    with pytest.raises(AuthorsError, match="not installed"):
        gauntlet("closer")
    saved_with(panel.FOLDER / "authors-sparring.safetensors", 0.8)
    with pytest.raises(AuthorsError, match="SHA-256 differs"):
        gauntlet("closer")


@pytest.mark.parametrize("change", [{"players": 5}, {"games": 10}, {"seed": 1}, {"game": Rules("authors", ranks=6)}])
def test_what_the_gauntlet_fixes_cannot_be_set(change):
    with pytest.raises(AuthorsError, match="use evaluate"):
        gauntlet("closer", **change)


def test_the_citation_is_of_this_version():
    assert f"\nversion: {__version__}\n" in (Path(__file__).parents[2] / "CITATION.cff").read_text("utf-8")
