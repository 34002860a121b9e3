"""The table in a real browser."""

import re

import pytest
from clicking import click_move, open_table, shown, wait_for_my_turn
from playwright.sync_api import expect
from tables_for_play import app_of, play_on, serve, table_of

from authors_env import load_replay
from authors_env.events import Claim, Pass


def click_through(page, table):
    """Click the adviser's moves until the game ends, checking the page against the view at every turn."""
    clicked, revision = [], wait_for_my_turn(page)
    while not table.game.over:
        view = table.view
        assert shown(page) == [view.hand, sorted(move for move in view.legal_moves() if "claim" not in move)]
        number, move = len(table.game.moves), table.hint().move
        click_move(page, table.rules, move)
        revision = wait_for_my_turn(page, revision)
        assert table.game.moves[number] == move
        clicked.append(move)
    return clicked


def test_a_whole_game_of_authors_is_played_saved_reviewed_and_dealt_again(page, tmp_path):
    table = table_of("authors", ranks=5)
    address = serve(app_of(table))
    open_table(page, address)
    expect(page.get_by_text("Save replay")).to_have_count(0)
    assert click_through(page, table)
    game = table.game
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
    assert shown(page)[0] == table.view.hand
    assert table.game.decks != game.decks


HOUSE_RULES = {"players": 4, "eights": True, "misplaced": "lost"}


def seed_with_a_claim_and_a_pass():
    for seed in range(200):
        history = play_on(table_of("literature", seed=seed, **HOUSE_RULES)).game.history
        if {Claim, Pass} <= {type(event) for event in history if event.seat == 0}:
            return seed
    raise AssertionError("no game has the person claim and pass")


@pytest.mark.slow
def test_a_whole_game_of_literature_is_played_with_a_claim_and_a_pass(page):
    table = table_of("literature", seed=seed_with_a_claim_and_a_pass(), **HOUSE_RULES)
    address = serve(app_of(table))
    open_table(page, address)
    assert {move.split()[0] for move in click_through(page, table)} >= {"claim", "pass"}
    expect(page.locator("#log")).to_contain_text("You claimed")
    expect(page.locator(".book.laid")).to_have_count(9)


def test_a_claim_can_be_called_off_and_needs_every_holder(page):
    table = table_of("literature")
    address = serve(app_of(table))
    open_table(page, address)
    page.keyboard.press("c")
    expect(page.locator("#claim-submit")).to_be_disabled()
    offered = page.eval_on_selector_all("#claim-cards input", "(inputs) => inputs.map((input) => input.value)")
    assert set(offered) == {"0", "2", "4"}
    page.click("#claim-cancel")
    expect(page.locator("#claim")).to_be_hidden()
    assert table.game.moves == []


def test_the_keyboard_alone_asks_and_a_reload_keeps_the_game(page):
    table = table_of("go-fish")
    rank = sorted({card[0] for card in table.view.hand}, key=table.rules.askable.index)[1]
    address = serve(app_of(table))
    open_table(page, address, "On click")
    for key in ("1", "Escape", "ArrowRight", "ArrowRight", "Enter", "3"):
        page.keyboard.press(key)
    expect(page.locator("#log")).to_contain_text("You asked seat 3")
    page.reload()
    expect(page.locator("#log")).to_contain_text("You asked seat 3")
    assert table.game.moves == [f"ask 3 {rank}"]
    assert shown(page)[0] == table.view.hand


def test_opponents_move_one_at_a_time_and_wait_while_the_rules_are_open(page):
    table = table_of("authors", seat=3)
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    address = serve(app_of(table))
    open_table(page, address, "Slow")
    assert shown(page)[1] == []
    page.clock.run_for(2000)
    assert table.game.moves == []
    page.get_by_role("button", name="Rules").click()
    page.clock.run_for(10_000)
    page.locator("#help").evaluate("(help) => new Promise((done) => { help.onclose = () => done(); help.close(); })")
    assert table.game.moves == []
    page.clock.run_for(5000)
    expect(page.locator("#log")).to_contain_text("Seat 0 asked")
    assert len(table.game.moves) == 1


def test_the_switches_show_deductions_and_a_hint(page):
    table = play_on(table_of("authors"), lambda now: now.my_turn and now.view.knowledge().holds[1:].any())
    known, cards = table.view.knowledge().holds, table.rules.deck.cards
    address = serve(app_of(table))
    open_table(page, address, "On click")
    expect(page.locator(".seat .mini, #grid td, .hint")).to_have_count(0)
    page.get_by_label("Deductions").check()
    expect(page.locator("#grid td", has_text="✓")).to_have_count(int(known.sum()))
    for seat in (1, 2, 3):
        face_up = page.eval_on_selector_all(f"[data-key=seat-{seat}] .mini", "(all) => all.map((c) => c.dataset.card)")
        assert face_up == [card for card, held in zip(cards, known[seat], strict=True) if held]
    page.get_by_label("Hint").check()
    expect(page.locator(".hint")).to_contain_text("closer suggests")
    expect(page.locator(".hint .reason")).to_have_text(table.hint().reason)
    number, move = len(table.game.moves), table.hint().move
    with page.expect_response("**/api/move"):
        page.get_by_text("Play it").click()
    assert table.game.moves[number:] == [move]


def test_a_move_from_a_stale_tab_gets_a_message_and_the_present_table(page, complaints):
    table = table_of("authors")
    move = table.hint().move
    address = serve(app_of(table))
    page.route("**/api/status", lambda route: None)  # no news arrives
    open_table(page, address, "On click")
    page.request.post(f"{address}/api/move", data={"move": move, "revision": wait_for_my_turn(page)})
    click_move(page, table.rules, move)
    expect(page.get_by_role("alert")).to_contain_text("The game has moved on")
    expect(page.locator("#log")).to_contain_text("You asked")
    assert table.game.moves == [move]
    assert "409" in complaints.pop()

    path, body = ("move", {"move": table.hint().move}) if table.my_turn else ("advance", {})
    page.request.post(f"{address}/api/{path}", data={**body, "revision": page.get_attribute("#felt", "data-revision")})
    page.unroute("**/api/status")
    expect(page.locator("#felt")).to_have_attribute("data-revision", re.compile("-2$"))
    expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.slow
def test_the_error_of_a_lost_connection_goes_once_the_table_answers_again(page, sit, complaints):
    sit(table_of(seat=3))
    page.route("**/api/*", lambda route: route.abort())
    page.click("#advance")
    expect(page.get_by_role("alert")).to_contain_text("The table does not answer")
    page.unroute("**/api/*")
    expect(page.get_by_role("alert")).to_be_hidden()
    complaints.clear()


@pytest.mark.parametrize(
    ("game", "options", "why"),
    [
        ("literature", {"suits": 2, "max_asks": 3}, "the limit of 3 asks.* Both teams have 0 books, so it is a tie"),
        pytest.param("go-fish", {"end_on_empty_stock": True}, "the stock ran out, which is a", marks=pytest.mark.slow),
    ],
)
def test_the_result_says_why_the_game_ended_and_what_a_tie_is(page, sit, game, options, why):
    tables = (play_on(table_of(game, seed=seed, **options)) for seed in range(50))
    sit(next(table for table in tables if len(table.game.winners) > 1))
    expect(page.locator(".outcome")).to_contain_text("tie")
    expect(page.locator(".why")).to_contain_text(re.compile(why))
