"""`authors compare`, on runs whose folders are made by hand from untrained networks."""

import csv
import json
import re
import shutil
import statistics
from dataclasses import replace

import pytest
from arena_helpers import DATA, keeps_its_formats
from scipy import stats

from authors_env import evaluate, load_checkpoint
from authors_env.arena.display import Table
from authors_env.arena.table_files import table_writer
from authors_env.cli.main import main
from authors_env.networks.checkpoint import untrained
from authors_training import compare, load_config
from authors_training.comparison import mean_curve
from authors_training.run_groups import differing_keys, settings_of

SMALL = {"rules.ranks": 5, "steps": 400, "network.name": "cards"}


def write_run(folder, seed, settings=(), saves=(200, 400), **record):
    config = load_config("study", {**SMALL, "seed": seed, **dict(settings)})
    (folder / "checkpoints").mkdir(parents=True)
    (folder / "run.json").write_text("{}")
    for steps in saves:
        network = untrained(config.rules, config.network.name, config.network.options, config.encoding, seed + steps)
        network = replace(network, training={"steps": steps, "config": config.to_dict(), **record})
        network.save(folder / "checkpoints" / f"step-{steps:09}.safetensors")
    network.save(folder / "final.safetensors")
    return folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name in ("cards", "mlp"):
        for seed in range(3):
            write_run(folder / f"{name}-{seed}", seed, {"network.name": name})
    return folder


@pytest.fixture(scope="module")
def compared(runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    settings = {"control": True, "curve_games": 8, "report": folder, "table": folder / "table.csv"}
    return compare(runs, ["greedy", "random"], games=100, **settings)


def test_the_figures_are_the_arenas_with_intervals_over_seeds_and_deals(compared):
    assert compared.keys == ["network.name"]
    assert [group.seeds for group in compared.groups] == [[0, 1, 2]] * 2
    group = compared.groups[0]
    trained = [load_checkpoint(f"{run}/final.safetensors") for run in group.runs]
    rules, options = trained[0].rules, trained[0].factory.options
    controls = [untrained(rules, "cards", options, trained[0].encoding, seed) for seed in range(3)]
    for score, networks in ((group.scores[1], trained), (group.untrained[1], controls)):
        results = evaluate(networks, ["greedy", "random"], games=100).results[1::2]
        assert list(score.by_seed) == [result.win_share for result in results]
    for score in (score for group in compared.groups for score in group.scores + group.untrained):
        mean, margin = statistics.mean(score.by_seed), stats.t.ppf(0.975, 2) * stats.sem(score.by_seed)
        assert score.win_share == pytest.approx(mean)
        assert score.interval[0] <= max(mean - margin, 0)
        assert min(mean + margin, 1) <= score.interval[1] < mean + margin + 0.1
        assert f"{mean:.1%}" in str(compared)
    assert "Learning curves" in compared.report.read_text("utf-8")
    assert keeps_its_formats(compared.report.parent, "comparison")


def test_each_group_has_its_difference_from_the_first(compared):
    first, second = (group.scores[0] for group in compared.groups)
    assert (first.difference, first.difference_interval) == (None, None)
    assert second.difference == pytest.approx(second.win_share - first.win_share)
    welch = stats.ttest_ind(second.by_seed, first.by_seed, equal_var=False).confidence_interval(1 - 0.05 / 2)
    low, high = second.difference_interval
    assert low < welch.low < welch.high < high < 0
    assert '"mlp" did worse' in compared.summary
    with open(compared.report.with_name("table.csv"), encoding="utf-8-sig", newline="") as file:
        row = list(csv.DictReader(file))[1]
    assert (row["network.name"], row["against"]) == ("mlp", "greedy")
    found = [float(row[f"difference{end}"]) for end in ("", "_low", "_high")]
    assert found == pytest.approx([second.difference, low, high], abs=1e-4)


def test_curves_are_averaged_at_the_same_steps():
    class Board:
        games = 100

        def win_share(self, matches):
            return [0.1, 0.5, 0.6, 0.4, 0.8][matches[0]]

        def moments(self, matches, weights):
            means.append(sum(self.win_share([match]) * weight for match, weight in zip(matches, weights, strict=True)))
            return means[-1], 10.0

    means = []
    curve = mean_curve(Board(), [{10: 0, 30: 1, 50: 2}, {20: 3, 40: 4}])
    assert [point.steps for point in curve] == [20, 30, 40]
    assert [point.win_share for point in curve] == pytest.approx([0.35, 0.55, 0.675])
    assert means == pytest.approx([0.35, 0.55, 0.675])


def test_a_curve_scores_the_runs_own_checkpoints(runs):
    files = sorted(runs.glob("cards-0/checkpoints/*"))
    expected = [(load_checkpoint(file).steps, evaluate(file, "random", games=30).win_share) for file in files]
    (group,) = compare(runs / "cards-0", ["random", "closer"], games=3, curve_games=30).groups
    assert [(point.steps, point.win_share) for point in group.curve] == expected
    assert len(expected) == 2


def test_one_seed_gets_no_interval_and_a_copy_or_an_unfinished_run_is_no_seed(runs, tmp_path, capsys):
    for name, seed in (("run", 0), ("same", 0), ("unfinished", 1)):
        shutil.copytree(runs / f"mlp-{seed}", tmp_path / name)
    (tmp_path / "unfinished" / "final.safetensors").unlink()
    assert main(["compare", str(tmp_path), f"{tmp_path}/r*", "--games", "3", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    (group,) = found["groups"]
    assert (group["seeds"], group["scores"][0]["interval"], group["curve"][0]["interval"]) == ([0], None, None)
    first, second = found["notes"]
    assert ("has not finished" in first, "config and seed of" in second) == (True, True)


def test_a_run_that_was_extended_or_resumed_at_another_rate_is_no_seed_of_straight_ones(runs, tmp_path):
    longer, slower = {"steps": [200, 400]}, {"ppo.learning_rate": [0.01, 0.003]}
    for seed, changed in ((3, longer), (4, longer), (5, slower)):
        write_run(tmp_path / str(seed), seed, schedule_changes=[{"step": 200 + seed, "changed": changed}])
    comparison = compare([runs / "cards-*", tmp_path], games=4, curve_games=0)
    assert [(group.label, group.seeds) for group in comparison.groups] == [
        ("resumed with=-", [0, 1, 2]),
        ("steps from 200 to 400", [3, 4]),
        ("ppo.learning_rate from 0.01 to 0.003", [5]),
    ]


def test_an_extended_run_of_an_earlier_release_is_known_by_its_learning_rates(tmp_path):
    for seed in range(3):
        write_run(tmp_path / str(seed), seed)
    (tmp_path / "1" / "metrics.csv").write_text("steps,seconds,learning_rate\n100,1,0.5\n")
    assert [group.seeds for group in compare(tmp_path, games=3, curve_games=0).groups] == [[0, 2], [1]]


def test_a_remembering_opponent_never_meets_a_deal_twice(runs):
    hands = []

    class Noting:
        def act(self, view):
            if not view.history[1:] and view.hand not in hands[-1:]:
                hands.append(view.hand)
            return view.legal_moves()[-1]

    compare(runs / "cards-[01]", Noting, games=4, curve_games=4, control=True)
    assert len(hands) == len(set(map(tuple, hands))) > 12


def test_runs_of_earlier_releases_are_compared_each_under_its_own_rules(runs):
    comparison = compare([runs / "mlp-0", DATA / "run-v1", DATA / "run-v2"], games=4, control=True)
    assert [len(group.untrained) for group in comparison.groups] == [1, 1, 1]
    assert [group.scores[0].difference for group in comparison.groups] == [None] * 3
    assert "plays another game" in str(comparison)


@pytest.mark.parametrize(
    ("one", "other", "keys"),
    [
        ({"seed": 1}, {"rules.ask": "card"}, []),
        ({}, {"rules.game": "go-fish"}, ["rules.game"]),
        ({}, {"network.options.width": 8}, ["network.options.width"]),
    ],
)
def test_groups_are_named_by_what_was_chosen(one, other, keys):
    configs = [load_config("study", one), load_config("study", other)]
    assert differing_keys(configs, list(map(settings_of, configs))) == keys


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("t.md", r"| \[a\_b\] \| 5% \& \*c\*--\<i\> | =1+1 | -1.5 to +2.0 | \<0.1% |"),
        (
            "t.TEX",
            r"{[}a\_b{]} \textbar{} 5\% \& {*}c{*}-{}-\textless{}i\textgreater{} & =1+1 & $-$1.5 to $+$2.0 & "
            r"\textless{}0.1\% \\",
        ),
        ("t.csv", "'[a_b] | 5% & *c*--<i>,'=1+1,-1.5 to +2.0,<0.1%"),
    ],
)
def test_names_stay_text_in_a_table(name, row, tmp_path):
    table = Table("", ["a", "b", "c", "d"], [["[a_b] | 5% & *c*--<i>", "=1+1", "-1.5 to +2.0", "<0.1%"]], labels=2)
    assert row in table_writer(tmp_path / name)(table).splitlines()


def test_the_pages_command_runs(runs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (line,) = re.findall(r"^authors (compare .*)", (DATA.parents[1] / "docs" / "compare.md").read_text("utf-8"), re.M)
    assert main([*line.replace("runs/entropy", str(runs)).split(), "--games", "4", "--curve-games", "0"]) == 0
    assert "difference" in capsys.readouterr().out
    assert (tmp_path / "entropy.tex").read_text("utf-8").startswith("\\begin{tabular}{llrr")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nowhere", "no such folder"),
        (".", "found no run"),
        ("{runs} --report {report}", "--overwrite"),
        ("{runs} --table {report}/table.csv", "--overwrite"),
        ("{runs} --table table.docx", "must end in .md, .tex, .csv"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(words, message, runs, compared, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["compare", *words.format(runs=runs, report=compared.report.parent).split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
