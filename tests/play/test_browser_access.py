"""Every page fits a small phone and a finger, and axe-core finds no serious fault on it."""

import pytest
from browsers import accessibility_faults, scrolls_sideways
from clicking import SMALL_PHONE, shown
from playwright.sync_api import expect
from tables_for_play import finished_game, play_on, review_of, serve, table_of, wrong_claim

from authors_env import Game, Rules
from authors_env.play.lobby import Lobby, TableSetup
from authors_env.play.routes import table_app, viewer_app

on_a_small_phone = pytest.mark.parametrize("page", [SMALL_PHONE], indirect=True, ids=["phone"])
on_both_screens = pytest.mark.parametrize(
    "page", [SMALL_PHONE, pytest.param({}, marks=pytest.mark.slow)], indirect=True, ids=["phone", "desktop"]
)


def controls_under_44_pixels(page):
    return page.evaluate(
        """() => [...document.querySelectorAll("button, a, select, summary, input")]
          .map((control) => control.type === "checkbox" ? control.closest("label") : control)
          .filter((control) => control.checkVisibility())
          .filter((control) => Math.min(control.offsetWidth, control.offsetHeight) < 44)
          .map((control) => control.outerHTML.slice(0, 120))"""
    )


def check_layout(page):
    assert not scrolls_sideways(page)
    if page.viewport_size == SMALL_PHONE["viewport"]:
        assert controls_under_44_pixels(page) == []


def check_all(page):
    check_layout(page)
    # axe-core cannot judge text on a gradient or in a disabled button. Our gradients only darken the colour beneath.
    page.evaluate(
        """() => {
          for (const part of document.querySelectorAll(".felt, select")) part.style.backgroundImage = "none";
          for (const seat of document.querySelectorAll(".seat")) seat.disabled = false;
        }"""
    )
    assert accessibility_faults(page) == []


def in_mid_game(game, **options):
    return play_on(table_of(game, **options), lambda now: now.my_turn and len(now.game.moves) > 8)


@on_both_screens
def test_the_start_page(page):
    page.goto(serve(table_app(Lobby(TableSetup(Rules("literature", eights=True)), seed=1))))
    expect(page.locator("#brief")).to_contain_text("jokers")
    check_all(page)


@on_both_screens
def test_the_table_and_its_dialogs(page, sit):
    sit(in_mid_game("literature", eights=True, bluff=True))
    page.get_by_label("Deductions").check()
    page.get_by_label("Hint").check()
    page.wait_for_selector(".hint")
    check_all(page)
    for opener in ("Claim a book", "Rules"):
        page.get_by_role("button", name=opener).click()
        assert page.locator("dialog[open]").evaluate("(box) => box.scrollWidth <= box.clientWidth")
        check_all(page)
        page.keyboard.press("Escape")


@on_both_screens
def test_the_viewer(page):
    game = finished_game("go-fish")
    page.goto(f"{serve(viewer_app(review_of(game)))}/replay#step={len(game.moves) // 2}&seat=9")
    page.get_by_role("button", name="OK", exact=True).click()
    page.get_by_label("All hands").check()
    page.wait_for_selector("#grid .true")
    check_all(page)


@pytest.mark.slow
@on_a_small_phone
def test_a_wrong_claim_fits_the_viewer_at_the_largest_table(page):
    game = Game(Rules.preset("literature", players=8, eights=True), seed=1)
    for book in ("eights", "high-S"):
        game.play(wrong_claim(game, book))
    page.goto(f"{serve(viewer_app(review_of(game)))}/replay#step=1")
    page.get_by_label("All hands").check()
    page.wait_for_selector("#grid .true")
    check_layout(page)


@pytest.mark.slow
@on_a_small_phone
def test_every_preset_fits_a_phone(page, sit):
    for game, options in [
        ("authors", {"players": 3, "bluff": True}),
        ("authors-asked", {"players": 6}),
        ("authors-pool", {"players": 5, "target_books": 10}),
        ("go-fish", {"players": 2, "lucky_draw": True}),
        ("literature", {"players": 8}),
        ("literature", {"players": 4, "suits": 2}),
    ]:
        table = sit(in_mid_game(game, **options))
        page.get_by_label("Deductions").check()
        expect(page.locator(".seat")).to_have_count(options["players"])
        check_layout(page)
        assert shown(page) == [table.view.hand, sorted(m for m in table.view.legal_moves() if "claim" not in m)]
        suits = page.eval_on_selector_all("#hand .pip use", "(all) => all.map((use) => use.getAttribute('href'))")
        assert suits == [f"#{card[1]}" for card in table.view.hand]
        page.get_by_role("button", name="Rules").click()
        expect(page.locator("#help")).to_contain_text("with the most books wins")
