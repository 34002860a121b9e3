"""The table in a real browser."""

import pytest
from clicking import click_move, open_table, shown, wait_for_my_turn
from playwright.sync_api import expect
from tables_for_play import play_on, serving, sitting_of

from authors_env import load_replay
from authors_env.events import Claim, Pass
from authors_env.play.routes import table_app


def click_through(page, sitting):
    """Click the adviser's moves until the game ends, checking the page against the view at every turn."""
    clicked, moment = [], wait_for_my_turn(page)
    while not sitting.game.over:
        view = sitting.view
        assert shown(page) == [view.hand, sorted(move for move in view.legal_moves() if "claim" not in move)]
        number, move = len(sitting.game.moves), sitting.hint().move
        click_move(page, sitting.rules, move)
        moment = wait_for_my_turn(page, moment)
        assert sitting.game.moves[number] == move
        clicked.append(move)
    return clicked


def test_a_whole_game_of_authors_is_played_saved_reviewed_and_dealt_again(page, tmp_path):
    sitting = sitting_of("authors", ranks=7)
    with serving(table_app(sitting)) as address:
        open_table(page, address)
        expect(page.get_by_text("Save replay")).to_have_count(0)
        assert click_through(page, sitting)
        game = sitting.game
        expect(page.locator("#score li > :last-child")).to_have_text([str(books) for books in game.books])
        expect(page.locator("#log li")).to_have_count(len(game.history))
        expect(page.locator(".outcome")).to_contain_text("You" if game.winners[0] == 0 else f"Seat {game.winners[0]}")

        with page.expect_download() as download:
            page.get_by_text("Save replay").click()
        download.value.save_as(tmp_path / "saved.json")
        assert load_replay(tmp_path / "saved.json").history == game.history

        page.get_by_text("Review the game").click()
        expect(page.locator("#position")).to_have_text(f"Move 0 of {len(game.moves)}")
        page.get_by_text("Back to the table").click()
        page.get_by_text("Play again").click()
        page.wait_for_selector("#felt[data-turn=mine]")
        assert shown(page)[0] == sitting.view.hand
        assert sitting.game.decks != game.decks


HOUSE_RULES = {"players": 4, "eights": True, "misplaced": "lost"}


def seed_with_a_claim_and_a_pass():
    for seed in range(200):
        history = play_on(sitting_of("literature", seed=seed, **HOUSE_RULES)).game.history
        if {Claim, Pass} <= {type(event) for event in history if event.seat == 0}:
            return seed
    raise AssertionError("no game has the person claim and pass")


def test_a_whole_game_of_literature_is_played_with_a_claim_and_a_pass(page):
    sitting = sitting_of("literature", seed=seed_with_a_claim_and_a_pass(), **HOUSE_RULES)
    with serving(table_app(sitting)) as address:
        open_table(page, address)
        assert {move.split()[0] for move in click_through(page, sitting)} >= {"claim", "pass"}
        expect(page.locator("#log")).to_contain_text("You claimed")
        expect(page.locator(".book.laid")).to_have_count(9)


def test_a_claim_can_be_called_off_and_needs_every_holder(page):
    sitting = sitting_of("literature")
    with serving(table_app(sitting)) as address:
        open_table(page, address)
        page.keyboard.press("c")
        expect(page.locator("#claim-submit")).to_be_disabled()
        offered = page.eval_on_selector_all("#claim-cards input", "(inputs) => inputs.map((input) => input.value)")
        assert set(offered) == {"0", "2", "4"}
        page.click("#claim-cancel")
        expect(page.locator("#claim")).to_be_hidden()
        assert sitting.game.moves == []


def test_the_keyboard_alone_asks_and_a_reload_keeps_the_game(page):
    sitting = sitting_of("go-fish")
    rank = sorted({card[0] for card in sitting.view.hand}, key=sitting.rules.askable.index)[1]
    with serving(table_app(sitting)) as address:
        open_table(page, address, "On click")
        for key in ("1", "Escape", "ArrowRight", "ArrowRight", "Enter", "3"):
            page.keyboard.press(key)
        expect(page.locator("#log")).to_contain_text("You asked seat 3")
        page.reload()
        expect(page.locator("#log")).to_contain_text("You asked seat 3")
        assert sitting.game.moves == [f"ask 3 {rank}"]
        assert shown(page)[0] == sitting.view.hand


def test_opponents_move_one_at_a_time(page):
    sitting = sitting_of("authors", seat=3)
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    with serving(table_app(sitting)) as address:
        open_table(page, address, "Slow")
        assert shown(page)[1] == []
        page.clock.run_for(2000)
        assert sitting.game.moves == []
        page.clock.run_for(3000)
        expect(page.locator("#log")).to_contain_text("Seat 0 asked")
        assert len(sitting.game.moves) == 1


def test_the_switches_show_deductions_and_a_hint(page):
    sitting = play_on(sitting_of("authors"), lambda now: now.my_turn and now.view.knowledge().holds[1:].any())
    known, cards = sitting.view.knowledge().holds, sitting.rules.deck.cards
    with serving(table_app(sitting)) as address:
        open_table(page, address, "On click")
        expect(page.locator(".seat .mini, #grid td, .hint")).to_have_count(0)
        page.get_by_label("Deductions").check()
        expect(page.locator("#grid td", has_text="✓")).to_have_count(int(known.sum()))
        for seat in (1, 2, 3):
            face_up = page.eval_on_selector_all(
                f"[data-key=seat-{seat}] .mini", "(all) => all.map((c) => c.dataset.card)"
            )
            assert face_up == [card for card, held in zip(cards, known[seat], strict=True) if held]
        page.get_by_label("Hint").check()
        expect(page.locator(".hint")).to_contain_text("closer suggests")
        number, move = len(sitting.game.moves), sitting.hint().move
        with page.expect_response("**/api/move"):
            page.get_by_text("Play it").click()
        assert sitting.game.moves[number:] == [move]


def test_a_move_from_a_stale_tab_gets_a_message_and_the_present_table(page, complaints):
    sitting = sitting_of("authors")
    move = sitting.hint().move
    with serving(table_app(sitting)) as address:
        page.route("**/api/status", lambda route: None)  # no news arrives
        open_table(page, address, "On click")
        page.request.post(f"{address}/api/move", data={"move": move, "moment": wait_for_my_turn(page)})
        click_move(page, sitting.rules, move)
        expect(page.get_by_role("alert")).to_contain_text("The game has moved on")
        expect(page.locator("#log")).to_contain_text("You asked")
        assert sitting.game.moves == [move]
    assert "409" in complaints.pop()


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("authors", {"players": 3, "bluff": True}),
        ("authors-asked", {"players": 6}),
        ("authors-pool", {"players": 5, "target_books": 10}),
        ("go-fish", {"players": 2, "lucky_draw": True}),
        ("literature", {"players": 8}),
        ("literature", {"players": 4, "suits": 2}),
    ],
)
def test_every_preset_fits_a_phone(page, game, options):
    sitting = play_on(sitting_of(game, seat=1, **options), lambda now: now.my_turn and len(now.game.moves) > 8)
    page.set_viewport_size({"width": 360, "height": 740})
    with serving(table_app(sitting)) as address:
        open_table(page, address)
        page.get_by_label("Deductions").check()
        expect(page.locator(".seat")).to_have_count(options["players"])
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert shown(page) == [sitting.view.hand, sorted(m for m in sitting.view.legal_moves() if "claim" not in m)]
        suits = page.eval_on_selector_all("#hand .pip use", "(all) => all.map((use) => use.getAttribute('href'))")
        assert suits == [f"#{card[1]}" for card in sitting.view.hand]
        page.get_by_role("button", name="Rules").click()
        expect(page.locator("#help")).to_contain_text("Most books wins")
