"""The report as a reader meets it: its opening sentence, and the page in Chromium on a phone and on a desktop."""

import itertools
import os
import re
import shutil

import pytest

from authors_env import evaluate, make_agent, tournament
from authors_env.arena.crossplay import crossplay
from authors_env.arena.exhibits import Estimate, Plot, short_names
from authors_env.arena.page import page

LONG = "experiments/2026/a-rather-long-name-for-a-study/learning_rate=0.003,width=128/seed-{}/final.safetensors"
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
# For each mark and each text of a chart: whether it is on the screen, and the size of its letters.
MARKS = """() => [...document.querySelectorAll('.rows, .curves')].map(chart =>
  [...chart.querySelectorAll('.dot, .bar, .name, text')].map(mark => {
    const box = mark.getBoundingClientRect();
    return {kind: mark.classList[0] ?? 'text', left: box.left, right: box.right, top: box.top, height: box.height};
  }))"""
# For each text: its colour, and the backgrounds behind it from the nearest out.
COLOURS = """() => [...document.body.querySelectorAll('*')]
  .filter(one => one.tagName != 'title' && [...one.childNodes].some(node => node.nodeType == 3 && node.data.trim()))
  .map(one => {
    const style = getComputedStyle(one), behind = [];
    for (let at = one; at != document.documentElement; at = at.parentElement)
      behind.push(getComputedStyle(at).backgroundColor);
    return [one instanceof SVGElement ? style.fill : style.color, behind];
  })"""


def test_a_tournament_opens_with_the_best_agent_and_ranks_its_results(tmp_path):
    played = tournament(["greedy", "closer", "random"], games=200, report=tmp_path)
    text, second = played.report.read_text("utf-8"), played.ratings[1]
    assert re.match(
        rf"closer is rated best. It leads greedy by {second.behind:.0f} ± \d+ points, which is beyond", played.summary
    )
    assert text.index(played.summary) < text.index("<h2>")
    tables = {table.title.split()[0]: table for table in played.tables(full=True)}
    assert [row[0] for row in tables["Results,"].rows] == ["closer"] * 2 + ["greedy"] * 2 + ["random"] * 2
    assert tables["Win"].header[2:] == ["1 closer", "2 greedy", "3 random"]
    assert "“±” gives the 95% interval" in text
    assert "within the luck" in tournament(["greedy", "greedy"], games=200).summary


def test_an_evaluation_opens_with_its_finding():
    assert re.fullmatch(
        r"counter wins .* against closer, its hardest opponent: \d+\.\d points below parity, which is beyond .*",
        evaluate("counter", ["greedy", "closer"], games=400).summary,
    )
    compared = evaluate("greedy", "forgetful", games=200, compare="closer")
    assert compared.summary.startswith(
        f"closer does best against forgetful: {-100 * compared.comparisons[0].difference:.1f}"
    )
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
    (folder / "training.html").write_text(page("Training", "authors", plots=plots), "utf-8")
    return {
        "tournament": tournament([*named("authors"), "closer"], games=40, report=folder / "tournament").report,
        "crossplay": crossplay([*named("literature")[2:], "closer"], games=24, report=folder / "crossplay").report,
        "training": folder / "training.html",
    }


@pytest.fixture(scope="module")
def tab():
    path = next(filter(None, map(shutil.which, [os.environ.get("AUTHORS_BROWSER", ""), *BROWSERS])), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        give_up("the browser tests need Chromium: install it, or set AUTHORS_BROWSER to its path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser.new_page()


@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize(("kind", "dots"), [("tournament", [5]), ("crossplay", [4]), ("training", [16, 9, 2])])
def test_every_mark_is_on_the_screen_and_can_be_read(tab, reports, kind, dots, width):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto(reports[kind].as_uri())
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    charts = tab.evaluate(MARKS)
    assert [sum(mark["kind"] == "dot" for mark in chart) for chart in charts] == dots
    for chart in charts:
        assert all(0 <= mark["left"] <= mark["right"] <= width for mark in chart)
        texts = [mark for mark in chart if mark["kind"] == "text"]
        assert min(text["height"] for text in texts) >= 12
        scale = [text for text in texts if text["top"] == texts[-1]["top"]]
        assert scale[-1]["left"] - scale[0]["right"] > 200
        assert all(before["right"] < after["left"] for before, after in itertools.pairwise(scale))


def luminance(layers):
    """By WCAG 2, of CSS colours laid over each other, the topmost first."""
    mixed = [0.0] * 3
    for layer in reversed(layers):
        *channels, alpha = [*map(float, re.findall(r"[\d.]+", layer)), 1.0][:4]
        mixed = [alpha * over / 255 + (1 - alpha) * under for over, under in zip(channels, mixed, strict=True)]
    linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in mixed]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_wcag_aa_contrast(tab, reports, scheme):
    tab.emulate_media(color_scheme=scheme)
    for report in reports.values():
        tab.goto(report.as_uri())
        pairs = [sorted([luminance([ink]), luminance(behind)]) for ink, behind in tab.evaluate(COLOURS)]
        assert len(pairs) > 30
        assert min((light + 0.05) / (dark + 0.05) for dark, light in pairs) >= 4.5
