import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from arena_helpers import games_of, keeps_its_formats, saved_with, use_a_small_gauntlet

from authors_env import AuthorsError, Rules, __version__, evaluate, gauntlet, make_agent, tournament
from authors_env.arena import panel
from authors_env.arena.defaults import GAUNTLET_SEED
from authors_env.arena.matches import Match, Schedule
from authors_env.arena.statistics import seeds_margin, share_interval, widened
from authors_env.arena.training_records import grouped_by_method, trained_against
from authors_env.cli.main import main
from authors_env.networks.checkpoint import untrained
from authors_env.rules import PRESETS

pytest.importorskip("torch")
PANEL = ["counter", "closer", "planner", "panel-self-play", "panel-sparring", "mixed"]
CONFIG = {"steps": 100, "env": {"opponents": ["closer", "self"]}}
# A change to any of these is a version 3 of the gauntlet.
FIRST_GAMES = {
    "authors": "e9c2101ae52a213a",
    "authors-asked": "6601841551c7cdec",
    "authors-pool": "388be2638f0fca7e",
    "go-fish": "6e9ef69ce44a3b2e",
    "literature": "f5d2d165aef42271",
}


@pytest.fixture
def small(monkeypatch, tmp_path):
    use_a_small_gauntlet(monkeypatch, tmp_path / "panel")


@pytest.mark.parametrize("preset", PRESETS)
def test_the_deals_and_the_opponents_play_are_frozen(preset, tmp_path, monkeypatch):
    assert (panel.VERSION, GAUNTLET_SEED, panel.GAMES) == (2, 100_001, 2000)
    monkeypatch.setattr(panel, "GAMES", 2)
    gauntlet("closer", preset, report=tmp_path)
    assert hashlib.sha256((tmp_path / "games.csv").read_bytes()).hexdigest()[:16] == FIRST_GAMES[preset]


def test_the_shipped_networks_are_those_pinned():
    shipped = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in panel.FOLDER.glob("*.safetensors")}
    assert shipped == panel.PINS
    assert set(shipped) == {f"{preset}-{style}.safetensors" for preset in PRESETS for style in panel.NETWORKS}


@pytest.mark.parametrize("preset", PRESETS)
def test_the_shipped_networks_still_play_well(preset):
    for network in panel.tables(Rules(preset), 0)[-1][len(panel.BOTS) :]:
        result = evaluate(network, "greedy", preset, games=40, seed=1)[0]
        assert result.interval[0] > result.parity


def test_the_command_prints_the_published_json_and_eval_repeats_a_match(small, capsys):
    assert main(["gauntlet", "closer", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert list(found) == ["rules", "seed", "results", "gauntlet", "mean", "worst"]
    assert (found["gauntlet"], [one["against"] for one in found["results"]]) == (2, PANEL)
    shares = [one["win_share"] for one in found["results"]]
    assert (found["mean"]["win_share"], found["worst"]["win_share"]) == pytest.approx((np.mean(shares), min(shares)))
    repeated = evaluate("closer", panel.BOTS, games=panel.GAMES, seed=found["seed"]).to_dict()["results"][2]
    assert found["results"][2] == repeated | {"trained_against": False}


def test_seeds_are_pooled_and_an_opponent_met_in_training_is_marked_everywhere(small, tmp_path):
    for seed in (1, 2):
        saved_with(tmp_path / f"seed-{seed}.safetensors", 1 / seed, config=CONFIG | {"seed": seed}, steps=100)
    shutil.copy(tmp_path / "seed-1.safetensors", tmp_path / "seed-3.safetensors")
    played = gauntlet(tmp_path / "seed-*.safetensors", report=tmp_path / "report")
    assert keeps_its_formats(tmp_path / "report", "gauntlet")
    assert "seed-3.safetensors is left out, since it is the same network" in str(played)
    games = games_of(tmp_path / "report")
    shares = np.array([float(row["win_share"]) for row in games]).reshape(8, 2, 6)  # game, seed, opponent

    def interval(shares, compared=1):
        deviations = 8 * shares.mean(axis=1).var(axis=0).sum() / shares.shape[2] ** 2
        over_deals = share_interval(shares.mean(), deviations, 8, compared)
        return widened(shares.mean(), over_deals, seeds_margin(shares.mean(axis=(0, 2)).tolist(), compared=compared))

    assert played.mean.win_share == pytest.approx(shares.mean())
    assert played.mean.interval == pytest.approx(interval(shares))
    for place, result in enumerate(played.results):
        assert (result.games, result.win_share) == pytest.approx((16, shares[:, :, place].mean()))
        assert result.interval == pytest.approx(interval(shares[:, :, [place]]))
    low = min(result.interval[0] for result in played.results)
    assert played.worst.interval == pytest.approx((low, min(interval(shares[:, :, [one]], 6)[1] for one in range(6))))
    assert [seed.mean.win_share for seed in played.seeds] == pytest.approx(shares.mean(axis=(0, 2)))
    assert [one["against"] for one in played.to_dict()["results"] if one["trained_against"]] == ["closer", "mixed"]
    assert {row["against"].split(":")[0] for row in games if row["trained_against"] == "1"} == {"closer", "mixed"}
    for text in (str(played), played.report.read_text("utf-8")):
        assert "closer †" in text
        assert "counter †" not in text


def test_another_seed_gives_other_deals_and_is_named(small, capsys):
    assert main(["gauntlet", "closer", "--seed", "7", "--json"]) == 0
    found, standard, other = json.loads(capsys.readouterr().out), gauntlet("closer"), gauntlet("closer", seed=7)
    assert found == other.to_dict()
    assert other.results != standard.results
    assert "not the standard" in found["notes"][0]
    assert "not on its standard seed" in other.heading
    assert "standard" not in str(standard)
    assert "where parity is 25.0%" in standard.summary.split(". ")[0]


def test_the_mixed_table_draws_each_seat_from_the_whole_panel():
    tables = panel.tables(Rules(), 0)
    schedule = Schedule(Rules(), 0, [Match(make_agent("greedy"), tables[-1], (), 5)], 1000)
    (lineups,) = schedule.lineups(range(1000))
    assert ((lineups == 0) == np.tile(np.eye(4), (250, 1))).all()
    assert np.bincount(lineups.ravel())[1:] == pytest.approx([600] * 5, abs=70)
    assert np.mean([len(set(lineup)) == 4 for lineup in lineups]) == pytest.approx(12 / 25, abs=0.05)


def test_different_agents_have_rows_of_their_own(small):
    played, alone = gauntlet(["greedy", "closer"]), gauntlet("closer")
    assert [method.agents for method in played.methods] == [["greedy"], ["closer"]]
    assert played.methods[1] == alone.methods[0]
    assert [one["agent"] for one in played.to_dict()["results"]] == ["greedy"] * 6 + ["closer"] * 6
    assert played.to_dict()["methods"][1]["mean"] == alone.to_dict()["mean"]


def test_only_true_seeds_are_grouped(tmp_path):
    longer = [{"step": 50, "changed": {"steps": [50, 100]}}]
    records = {
        "first": {"config": CONFIG | {"seed": 1}, "steps": 104},
        "another config": {"config": CONFIG | {"seed": 2, "trainer": "imitation"}, "steps": 104},
        "second": {"config": CONFIG | {"seed": 2}, "steps": 117},
        "halfway": {"config": CONFIG | {"seed": 3}, "steps": 52},
        "extended": {"config": CONFIG | {"seed": 4}, "steps": 104, "schedule_changes": longer},
        "the first seed again": {"config": CONFIG | {"seed": 1}, "steps": 104},
        "no record": {},
        "no record either": {},
    }
    agents = [
        make_agent(saved_with(tmp_path / f"{place}.safetensors", 1 + place, **record))
        for place, record in enumerate(records.values())
    ]
    assert grouped_by_method(agents) == [[0, 2], [1], [3], [4], [5], [6], [7]]
    named_alike = [make_agent(name, name="mine") for name in (*tmp_path.glob("[67].*"), "closer", "greedy")]
    assert grouped_by_method(named_alike) == [[0, 1], [2], [3]]


def test_a_network_of_other_rules_is_never_scored_without_a_word(small, tmp_path):
    for ranks in (6, 13):
        untrained(Rules(ranks=ranks, max_asks=500)).save(tmp_path / f"{ranks}.safetensors")
    six, full = tmp_path / "6.safetensors", tmp_path / "13.safetensors"
    with pytest.raises(AuthorsError, match=r"ranks=6.*--game authors"):
        gauntlet(six)
    for measure in (evaluate, tournament, gauntlet):
        with pytest.raises(AuthorsError, match=r"13.safetensors was made for one game .* another .*ranks=6"):
            measure([full, six])
    for played in (
        gauntlet(six, "authors"),
        evaluate(full, six, "authors", 4),
        tournament([full, six], games=4, ranks=13),
    ):
        (note,) = played.to_dict()["notes"]
        assert note.startswith(f"{six} trained under other rules (authors, 4 players, ranks=6")
        assert note in str(played)
        assert sum("trained_on" in agent for agent in played.agents) == 1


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
    assert [one.name for one in panel.tables(Rules(), 0)[-1] if trained_against(agent, one)] == met


def test_a_changed_or_missing_panel_is_refused(small):
    (panel.FOLDER / "authors-sparring.safetensors").unlink()
    with pytest.raises(AuthorsError, match="not installed"):
        gauntlet("closer")
    saved_with(panel.FOLDER / "authors-sparring.safetensors", 0.8)
    with pytest.raises(AuthorsError, match="SHA-256 differs"):
        gauntlet("closer")


@pytest.mark.parametrize("change", [{"players": 5}, {"games": 10}, {"game": Rules("authors", ranks=6)}])
def test_what_the_gauntlet_fixes_cannot_be_set(change):
    with pytest.raises(AuthorsError, match="use evaluate"):
        gauntlet("closer", **change)


def test_the_citation_is_of_this_version():
    assert f"\nversion: {__version__}\n" in (Path(__file__).parents[2] / "CITATION.cff").read_text("utf-8")
