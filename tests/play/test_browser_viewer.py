"""The replay viewer in a real browser."""

from pathlib import Path

import numpy as np
import pytest
from clicking import SMALL_PHONE, cards_in, claim_rows
from playwright.sync_api import expect
from tables_for_play import finished_game, review_of, serve, wrong_claim

from authors_env import Game, Rules, make_agent
from authors_env.play.routes import viewer_app

CHECKPOINT = Path(__file__).parents[1] / "data" / "checkpoint-v1.safetensors"


def viewer(game, agent=None, names=None):
    review = review_of(game, agent, names)
    return review, serve(viewer_app(review))


def test_a_replay_is_stepped_scrubbed_and_seen_from_any_seat(page):
    review, address = viewer(finished_game("authors-pool"))
    steps = review.outline()["steps"]

    def check(step, seat):
        expect(page.locator("#position")).to_have_text(f"Move {step} of {steps}")
        expect(page.locator("#own .name")).to_contain_text(f"Seat {seat}")
        game = review.game_after(step)
        assert cards_in(page, "#hand") == game.hand(seat)
        actors = page.locator("#log li > .who:first-of-type").all_text_contents()
        assert actors == [f"Seat {event.seat}" for event in reversed(game.history)]

    page.goto(address)
    check(0, 0)
    page.click("#next")
    check(1, 0)
    page.keyboard.press("End")
    check(steps, 0)
    page.keyboard.press("ArrowLeft")
    check(steps - 1, 0)
    for step in (40, 3, 33):
        page.fill("#scrub", str(step))
    check(33, 0)
    page.select_option("#viewpoint", "2")
    check(33, 2)
    page.reload()
    check(33, 2)

    game = review.game_after(33)
    assert cards_in(page, ".seats") == []
    page.get_by_label("All hands").check()
    page.wait_for_selector("#grid .true")
    for seat in (0, 1, 3):
        assert cards_in(page, f"[data-key=seat-{seat}]") == game.hand(seat)

    cards = np.array(game.rules.deck.cards)
    in_play = np.array([card[0] in game.books_in_play for card in cards])
    rows = page.eval_on_selector_all(
        "#grid tbody tr",
        """(rows) => rows.map((row) => [...row.querySelectorAll("td")].map(
             (cell) => [+cell.style.getPropertyValue("--chance"), +cell.classList.contains("true")]))""",
    )
    shade, ringed = np.moveaxis(np.array(rows), 2, 0)
    np.testing.assert_allclose(shade, game.view(2).belief()[:, in_play], atol=0.0101)
    truth = [*map(game.hand, range(4)), game.stock]
    assert [set(cards[in_play][row == 1]) for row in ringed] == [set(held) for held in truth]

    page.fill("#scrub", str(steps - 2))
    page.click("#run")
    check(steps, 2)
    expect(page.locator("#run")).to_have_text("Play")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "options", "event", "words"),
    [
        ("go-fish", {"lucky_draw": True, "players": 2}, "lucky", "lucky draw"),
        ("authors", {"ranks": 4, "tiebreak": True}, "tie-break", "Tie-break hand"),
        ("authors", {"max_asks": 5}, "asks", "reached the limit of 5 asks"),
        (
            "authors-pool",
            {"ranks": 2, "suits": 2, "players": 2, "hand_size": 1},
            "has no cards",
            "ran out of cards and drew",
        ),
    ],
)
def test_rare_events_are_told_and_animated(page, game, options, event, words):
    page.emulate_media(reduced_motion="no-preference")
    games = (finished_game(game, seed, **options) for seed in range(200))
    review, address = viewer(next(one for one in games if event in " ".join(map(str, one.history))))
    page.goto(f"{address}/replay#step={review.outline()['steps'] - 1}")
    page.wait_for_selector(".seat")
    page.click("#next")
    expect(page.locator("main")).to_contain_text(words)
    expect(page.locator(".outcome")).to_be_visible()
    expect(page.locator(".flyer")).to_have_count(0)


@pytest.mark.slow
def test_a_replay_may_stop_in_the_middle_of_a_claim(page):
    game = Game("literature", seed=1)
    for move in ("claim low-C", "name 2"):
        game.play(move)
    _, address = viewer(game)
    page.goto(f"{address}/replay#step=1")
    expect(page.locator("#prompt")).to_contain_text("Name seat 2")
    page.click("#next")
    expect(page.locator("#prompt")).to_contain_text("The replay stops here")


def test_names_from_a_file_stay_text(page):
    names = ["<img src=x onerror=alert(1)>", "</small><b id=made>", "Zoë " * 200, "'\"&amp;", "", "x.py:Agent"]
    _, address = viewer(finished_game("literature"), names=names)
    page.goto(f"{address}/replay#step=60&seat=0")
    for seat, name in enumerate(names):
        expect(page.locator(f"[data-key=seat-{seat}] .name small")).to_have_text(name)
    expect(page.locator("img, #made")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 1280


def test_a_checkpoint_shows_its_likeliest_moves_and_its_value(page):
    review, address = viewer(finished_game("authors"), CHECKPOINT)
    game = review.game_after(20)
    probabilities, value = make_agent(CHECKPOINT, game.rules, 0).assess(game.view(game.turn))
    page.goto(f"{address}/replay#step=20&seat=turn")
    expect(page.locator(".value b")).to_have_text(f"{value:+.2f}".replace("-", "−"))
    expect(page.locator(".ranking thead th")).to_have_text(["Move", "Chance to hit", "Network prefers it"])
    expect(page.locator(".value")).to_contain_text(f"expects for seat {game.turn}")
    expect(page.locator("#ranking")).to_contain_text("books still to gain on the average rival, with a win worth 1")
    shares = page.eval_on_selector_all(
        ".ranking tr:has(.probability)", "(all) => all.map((row) => +row.style.getPropertyValue('--share'))"
    )
    np.testing.assert_allclose(shares[:5], np.sort(probabilities)[::-1][: min(5, len(game.legal_moves()))], atol=1e-6)


def test_a_seat_is_shown_what_it_knew_and_all_hands_shows_the_rest(page):
    review, address = viewer(finished_game("go-fish"))
    game = review.game_after(12)
    seat = (game.turn + 1) % 4
    draws = [len(game.view(other).draws) for other in range(4)]
    assert 0 < draws[seat] < sum(draws)
    named_draws, private = page.locator("#log .bad + .cards"), page.locator(".true, .ranking, #stock-cards .mini")
    page.goto(f"{address}/replay#step=12&seat={seat}")
    expect(named_draws).to_have_count(draws[seat])
    expect(private).to_have_count(0)
    expect(page.locator("#prompt")).to_have_text(f"Seat {game.turn} moves next.")
    page.keyboard.press("a")
    expect(named_draws).to_have_count(sum(draws))
    assert cards_in(page, "#stock-cards") == game.stock
    expect(page.locator("#ranking")).to_contain_text(f"would play in seat {game.turn}")
    page.keyboard.press("a")
    expect(private).to_have_count(0)


@pytest.mark.slow
def test_following_the_turn_keeps_the_map_and_the_panel_on_one_seat(page):
    review, address = viewer(finished_game("authors"))
    page.goto(f"{address}/replay#seat=1")
    page.get_by_text("See as the seat that moves").click()
    expect(page.get_by_label("Follow the turn")).to_be_checked()
    expect(page.locator(".ties")).to_contain_text("moves equally, and picks one at random")
    expect(page.locator(".ranking .good")).to_have_text("played")
    for step in (1, 2, 3):
        page.keyboard.press("ArrowRight")
        expect(page.locator("#position")).to_contain_text(f"Move {step} ")
        turn = review.game_after(step).turn
        expect(page.locator("#grid-title")).to_contain_text(f"as far as seat {turn} can tell")
        expect(page.locator("#ranking h2")).to_contain_text(f"in seat {turn}")
    page.keyboard.press("3")
    expect(page.get_by_label("Follow the turn")).not_to_be_checked()


@pytest.mark.slow
def test_the_keys_work_after_any_click_and_the_address_can_be_edited(page):
    review, address = viewer(finished_game("authors"))
    position = page.locator("#position")
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    page.goto(address)
    page.wait_for_selector(".seat")
    for number, control in enumerate(("#next", "#scrub", "#all-hands", "#grid", "#viewpoint")):
        page.click(control)
        page.keyboard.press("Escape")
        page.evaluate(f"location.hash = 'step={10 + number}&seat=2'")
        expect(position).to_contain_text(f"Move {10 + number} ")
        for key in ("ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowRight", " "):
            page.keyboard.press(key)
        expect(page.locator("#run")).to_have_text("Pause")
        page.keyboard.press(" ")
        expect(position).to_contain_text(f"Move {9 + number} ")
        expect(page.locator("#viewpoint")).to_have_value("2")
        page.wait_for_url(f"**/replay#step={9 + number}&seat=2")
    expect(page.locator("#all-hands")).to_be_checked()
    page.evaluate("location.hash = 'step=99999&seat=9'")
    expect(position).to_contain_text(f"Move {review.outline()['steps']} ")

    for key in ("Tab", "Tab", " "):
        page.keyboard.press(key)
    expect(page.locator("#all-hands")).not_to_be_checked()


@pytest.mark.slow
def test_an_edit_of_the_address_outlives_a_frame_that_arrives_just_after_it(page):
    _, address = viewer(finished_game("authors"))
    page.goto(address)
    page.wait_for_url("**/replay#step=0&seat=0")
    page.evaluate("location.hash = 'step=7&seat=2'; history.replaceState(null, '', '#step=0&seat=0')")
    expect(page.locator("#position")).to_contain_text("Move 7 ")
    page.wait_for_url("**/replay#step=7&seat=2")


@pytest.mark.slow
def test_a_wrong_claim_is_not_taken_for_the_agents_own(page):
    game = Game(Rules.preset("literature", eights=True), seed=1)
    game.play(wrong_claim(game, "eights"))
    claim = game.history[-1]
    _, address = viewer(game)
    page.goto(address)
    expect(page.locator(".ranking .played")).to_contain_text("played instead")
    expect(page.locator(".ranking .played")).to_contain_text("red joker")
    page.click("#next")
    rows = [["Seat named", *map(str, claim.named)], ["Held by", *map(str, claim.holders)]]
    assert claim_rows(page, "#callout") == rows


def test_each_seat_opens_on_the_agent_that_played_it_with_labelled_figures_and_a_reason(page):
    review, address = viewer(finished_game("authors"), names=["counter", "greedy", "closer", "closer"])
    steps = {review.game_after(step).turn: step for step in range(30)}
    page.goto(f"{address}/replay#step={steps[1]}&seat=turn")
    expect(page.locator("#ranking h2")).to_have_text("What greedy would play in seat 1")
    page.evaluate(f"location.hash = 'step={steps[2]}&seat=turn'")
    expect(page.locator("#ranking h2")).to_have_text("What closer would play in seat 2")
    expect(page.locator(".ranking thead th")).to_have_text(["Move", "Chance to hit", "Agent picks it"])

    view = review.game_after(steps[2]).view(2)
    move = page.get_attribute(".ranking .played", "data-move")
    _, target, card = move.split()
    figures = [float(text.rstrip("%")) / 100 for text in page.locator(".played td:not(.reason)").all_text_contents()]
    chance = view.belief()[int(target), view.rules.deck.card_index(card)]
    probability = make_agent("closer").probabilities(view)[view.to_actions(move)[0]]
    assert figures == pytest.approx([chance, probability], abs=0.006)
    expect(page.locator(".played .reason")).to_contain_text("seat 2's hand")

    page.select_option("#agent", "random")
    expect(page.locator("#ranking h2")).to_have_text("What random would play in seat 2")


def test_a_match_shows_each_finished_table_on_the_way_on_and_back(page):
    review, address = viewer(finished_game("authors", ranks=5, target_books=6))
    end = review.outline()["hand_ends"][0]
    laid, position = page.locator(".book.laid"), page.locator("#position")
    page.goto(f"{address}/replay#step={end - 1}")
    expect(position).to_contain_text(f"Move {end - 1} ")
    page.click("#next")
    expect(page.locator(".outcome")).to_have_text("Hand 1 is over")
    expect(laid).to_have_count(5)
    page.get_by_text("Next hand", exact=True).click()
    page.wait_for_url("**hand=next")
    page.reload()
    expect(page.locator("#subtitle")).to_contain_text("hand 2")
    assert cards_in(page, "#hand") == review.game_after(end).hand(0)
    page.click("#next")
    expect(position).to_contain_text(f"Move {end + 1} ")
    page.dblclick("#previous")
    expect(laid).to_have_count(5)
    expect(position).to_contain_text(f"Move {end} ")


@pytest.mark.parametrize("page", [SMALL_PHONE], indirect=True)
def test_the_map_scrolls_to_the_card_that_was_asked_for(page):
    game = finished_game("authors")
    review, address = viewer(game)
    asked = {move.split()[2]: step for step, move in enumerate(game.moves[:30], 1)}
    in_play = [card for card in game.rules.deck.cards if card[0] in review.game_after(30).books_in_play]
    cards = [card for card in in_play if card in asked]
    for card in (cards[-1], cards[0]):
        page.goto(f"{address}/replay#step={asked[card]}")
        expect(page.locator("#grid .asked")).to_have_attribute("data-column", card)
        column, names = page.locator("#grid .asked").bounding_box(), page.locator("#grid th").first.bounding_box()
        assert names["x"] + names["width"] <= column["x"] < column["x"] + column["width"] <= 320


def test_a_link_to_no_place_opens_on_the_nearest_and_says_so(page):
    review, address = viewer(finished_game("authors", ranks=5))
    steps, notice = review.outline()["steps"], page.locator("#notice")
    page.goto(f"{address}/replay#step=9999&seat=7")
    expect(page.locator("#position")).to_have_text(f"Move {steps} of {steps}")
    expect(notice).to_contain_text(f"This replay has {steps} moves, so you see the last move.")
    expect(notice).to_contain_text("The seats are 0 to 3, so you see seat 3.")
    page.wait_for_url(f"**#step={steps}&seat=3")
    page.click("#previous")
    expect(notice).to_be_hidden()
    for wrong in ("step=-4", "step=soon"):
        page.evaluate(f"location.hash = '{wrong}'")
        expect(notice).to_contain_text("so you see the start")
        page.wait_for_url("**#step=0&seat=0")


@pytest.mark.slow
def test_a_replay_pauses_while_the_rules_are_open(page):
    page.goto(viewer(finished_game("authors", ranks=5))[1])
    page.wait_for_selector(".seat")
    page.click("#run")
    page.get_by_role("button", name="Rules").click()
    expect(page.locator("#run")).to_have_text("Play")
