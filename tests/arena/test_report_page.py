"""The report as a reader meets it: its opening sentence, and the page in Chromium on a phone and on a desktop."""

import itertools
import re

import pytest
from arena_helpers import use_a_small_gauntlet
from browsers import accessibility_faults, chromium, scrolls_sideways

from authors_env import crossplay, evaluate, gauntlet, make_agent, tournament
from authors_env.arena.display import Estimate, Plot
from authors_env.arena.result_tables import short_names

LONG = "experiments/2026/a-rather-long-name-for-a-study/learning_rate=0.003,width=128/seed-{}/final.safetensors"
# For each mark and each text of a chart: whether it is on the screen, and the size of its letters.
MARKS = """() => [...document.querySelectorAll('.rows, .curves')].map(chart =>
  [...chart.querySelectorAll('.dot, .bar, .name, text')].map(mark => {
    const box = mark.getBoundingClientRect();
    return {kind: mark.classList[0] ?? 'text', left: box.left, right: box.right, top: box.top, height: box.height};
  }))"""
# For each row of each table, scrolled to its end: where its name lies, and whether its last figure is clear of that.
NAMES = """() => [...document.querySelectorAll('.scroll')].flatMap(frame => {
  frame.scrollLeft = frame.scrollWidth;
  return [...frame.querySelectorAll('tbody tr')].map(row => {
    const name = row.firstElementChild.getBoundingClientRect(), last = row.lastElementChild.getBoundingClientRect();
    return {scrolled: frame.scrollLeft > 0, left: name.left, room: last.left - name.right};
  });
})"""


def test_a_tournament_opens_with_the_best_agent_and_ranks_its_results(tmp_path):
    played = tournament(["greedy", "closer", "random"], games=200, report=tmp_path)
    text, second = played.report.read_text("utf-8"), played.ratings[1]
    assert played.summary.startswith(f"closer does best, and leads greedy by {second.behind:.0f} points of rating (+")
    assert text.index(played.summary) < text.index("<h2>")
    tables = {table.title.split()[0]: table for table in played.tables(full=True)}
    assert [row[0] for row in tables["Results"].rows] == ["closer"] * 2 + ["greedy"] * 2 + ["random"] * 2
    assert tables["Win"].header[1:] == ["1 closer", "2 greedy", "3 random"]
    twins = tournament(["greedy", "greedy", "random"], games=200)
    assert re.fullmatch("No agent is shown to lead: greedy.* and greedy.* cannot be told apart.", twins.summary)
    assert "best" not in twins.html()


def test_an_evaluation_opens_with_its_finding():
    assert evaluate("counter", ["greedy", "closer", "counter"], games=400).summary == (
        "counter is above parity against greedy; within chance of parity against counter; "
        "below parity against closer. Parity is 25.0%."
    )
    compared = evaluate("greedy", "forgetful", games=200, compare="closer")
    lead = -100 * compared.comparisons[0].difference
    assert compared.summary.startswith(f"closer does best, and leads greedy by {lead:.1f} points of win share")
    assert [row[0] for row in compared.tables(full=True)[0].rows] == ["closer", "greedy"]


def test_columns_are_named_by_what_tells_agents_apart():
    assert short_names([LONG.format(1), "closer", LONG.format(2)]) == ["seed-1", "closer", "seed-2"]
    assert short_names(["runs/a/checkpoints/step-1.safetensors", "runs/a/final.safetensors"]) == ["step-1", "final"]
    assert short_names(["runs/a/final.safetensors", "closer"]) == ["a/final", "closer"]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder, bots = tmp_path_factory.mktemp("reports"), ("random", "greedy", "forgetful", "counter")

    def named(game):
        return [make_agent(bot, game, name=LONG.format(seed)) for seed, bot in enumerate(bots)]

    def curve(run, points):
        ratings = {step: 700 * (1 - 0.5 ** (4 * step / points)) - 600 - 25 * run for step in range(1, points + 1)}
        return [
            Estimate(LONG.format(run), at, (at - 20, at + 20), 12e6 * step / points) for step, at in ratings.items()
        ]

    plots = [
        Plot("Strength over training", "rating", curve(0, 8) + curve(3, 8), ("closer", 0), "training steps"),
        Plot("Many runs", "rating", [point for run in range(9) for point in curve(run, 30)], along="training steps"),
        Plot("One seed", "rating", [Estimate("mlp", 4.0, None), Estimate("cards", 40.0, (35, 45))]),
    ]
    training = evaluate("random", games=4)
    training.plots = lambda: plots
    (folder / "training.html").write_text(training.html(), "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        use_a_small_gauntlet(patch, folder / "panel", games=4)
        benchmark = gauntlet(named("authors")[-1], report=folder / "gauntlet")
    return {
        "gauntlet": benchmark.report,
        "evaluation": evaluate(named("authors")[0], games=40, compare="greedy", report=folder / "evaluation").report,
        "tournament": tournament([*named("authors"), "closer"], games=40, report=folder / "tournament").report,
        "crossplay": crossplay([*named("literature")[2:], "closer"], games=24, report=folder / "crossplay").report,
        "training": folder / "training.html",
    }


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page()


@pytest.mark.parametrize("width", [320, 1280])
@pytest.mark.parametrize(
    ("kind", "dots"), [("tournament", [5]), ("crossplay", [4]), ("gauntlet", [7]), ("training", [16, 9, 2])]
)
def test_every_mark_is_on_the_screen_and_can_be_read(tab, reports, kind, dots, width):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto(reports[kind].as_uri())
    assert not scrolls_sideways(tab)
    charts = tab.evaluate(MARKS)
    assert [sum(mark["kind"] == "dot" for mark in chart) for chart in charts] == dots
    for chart in charts:
        assert all(0 <= mark["left"] <= mark["right"] <= width for mark in chart)
        texts = [mark for mark in chart if mark["kind"] == "text"]
        assert min(text["height"] for text in texts) >= 12
        scale = [text for text in texts if text["top"] == texts[-1]["top"]]
        assert scale[-1]["left"] - scale[0]["right"] > 0.55 * min(width, 360)
        assert all(before["right"] < after["left"] for before, after in itertools.pairwise(scale))


def test_tables_keep_their_row_names_as_they_scroll(tab, reports):
    tab.set_viewport_size({"width": 320, "height": 640})
    for kind in ("evaluation", "gauntlet", "tournament", "crossplay"):
        tab.goto(reports[kind].as_uri())
        rows = tab.evaluate(NAMES)
        assert any(row["scrolled"] for row in rows)
        assert all(row["left"] > 0 and row["room"] > -1 for row in rows)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])
def test_axe_finds_no_serious_fault(tab, reports, scheme, width):
    tab.emulate_media(color_scheme=scheme)
    tab.set_viewport_size({"width": width, "height": 800})
    for kind in ("tournament", "training") if scheme == "dark" else ("gauntlet", "crossplay"):
        tab.goto(reports[kind].as_uri())
        assert accessibility_faults(tab) == []
