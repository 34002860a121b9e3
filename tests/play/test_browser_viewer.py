"""The replay viewer in a real browser."""

from pathlib import Path

import numpy as np
import pytest
from clicking import cards_in, claim_rows
from playwright.sync_api import expect
from tables_for_play import finished_game, serving, wrong_claim

from authors_env import Game, Rules, make_agent, save_replay
from authors_env.play.review import Review
from authors_env.play.routes import viewer_app
from authors_env.replay import read_replay

CHECKPOINT = Path(__file__).parents[1] / "data" / "checkpoint-v1.safetensors"


def viewer(tmp_path, game, agent="closer", names=None):
    replay = read_replay(save_replay(game, tmp_path / "game.json", names=names))
    return replay, serving(viewer_app(Review(replay, make_agent(agent, replay.rules, 0))))


def after(replay, step):
    game = replay.start()
    for move in replay.moves[:step]:
        game.play(move)
    return game


def test_a_replay_is_stepped_scrubbed_and_seen_from_any_seat(page, tmp_path):
    replay, server = viewer(tmp_path, finished_game("authors-pool"))
    steps = len(replay.moves)

    def check(step, seat):
        expect(page.locator("#position")).to_have_text(f"Move {step} of {steps}")
        expect(page.locator("#own .name")).to_contain_text(f"Seat {seat}")
        game = after(replay, step)
        assert cards_in(page, "#hand") == game.hand(seat)
        actors = page.locator("#log li > .who:first-of-type").all_text_contents()
        assert actors == [f"Seat {event.seat}" for event in reversed(game.history)]

    with server as address:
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

        game = after(replay, 33)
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


@pytest.mark.parametrize(
    ("game", "options", "event", "words"),
    [
        ("go-fish", {"lucky_draw": True, "players": 2}, "lucky", "lucky draw"),
        ("authors", {"ranks": 4, "tiebreak": True}, "tie-break", "Tie-break hand"),
        ("authors", {"max_asks": 5}, "asks", "Cut off."),
        ("authors-pool", {"ranks": 2, "suits": 2, "players": 2, "hand_size": 1}, "has no cards", "ran out and drew"),
    ],
)
def test_rare_events_are_told_and_animated(page, tmp_path, game, options, event, words):
    page.emulate_media(reduced_motion="no-preference")
    games = (finished_game(game, seed, **options) for seed in range(200))
    replay, server = viewer(tmp_path, next(one for one in games if event in " ".join(map(str, one.history))))
    with server as address:
        page.goto(f"{address}/replay#step={len(replay.moves) - 1}")
        page.wait_for_selector(".seat")
        page.click("#next")
        expect(page.locator("main")).to_contain_text(words)
        expect(page.locator(".outcome")).to_be_visible()
        expect(page.locator(".flyer")).to_have_count(0)


def test_a_replay_may_stop_in_the_middle_of_a_claim(page, tmp_path):
    game = Game("literature", seed=1)
    for move in ("claim low-C", "name 2"):
        game.play(move)
    with viewer(tmp_path, game)[1] as address:
        page.goto(f"{address}/replay#step=1")
        expect(page.locator("#prompt")).to_contain_text("Name seat 2")
        page.click("#next")
        expect(page.locator("#prompt")).to_contain_text("The replay stops here")


def test_names_from_a_file_stay_text(page, tmp_path):
    names = ["<img src=x onerror=alert(1)>", "</small><b id=made>", "Zoë " * 200, "'\"&amp;", "", "x.py:Agent"]
    _, server = viewer(tmp_path, finished_game("literature"), names=names)
    with server as address:
        page.goto(f"{address}/replay#step=60&seat=0")
        for seat, name in enumerate(names):
            expect(page.locator(f"[data-key=seat-{seat}] .name small")).to_have_text(name)
        expect(page.locator("img, #made")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 1280


def test_a_checkpoint_shows_its_likeliest_moves_and_its_value(page, tmp_path):
    replay, server = viewer(tmp_path, finished_game("authors"), CHECKPOINT)
    game = after(replay, 20)
    probabilities, value = make_agent(CHECKPOINT, replay.rules, 0).assess(game.view(game.turn))
    with server as address:
        page.goto(f"{address}/replay#step=20&seat=turn")
        expect(page.locator(".value b")).to_have_text(f"{value:+.2f}".replace("-", "−"))
        expect(page.locator(".value")).to_contain_text(f"Value to seat {game.turn}")
        expect(page.locator("#opinion")).to_contain_text("books still to gain on the average rival, with a win worth 1")
        shares = page.eval_on_selector_all(
            ".likeliest li", "(all) => all.map((li) => +li.style.getPropertyValue('--share'))"
        )
        np.testing.assert_allclose(
            shares[:5], np.sort(probabilities)[::-1][: min(5, len(game.legal_moves()))], atol=1e-6
        )


def test_a_seat_is_shown_what_it_knew_and_all_hands_shows_the_rest(page, tmp_path):
    replay, server = viewer(tmp_path, finished_game("go-fish"))
    game = after(replay, 12)
    seat = (game.turn + 1) % 4
    draws = [len(game.view(other).draws) for other in range(4)]
    assert 0 < draws[seat] < sum(draws)
    named_draws, private = page.locator("#log .bad + .cards"), page.locator(".true, .likeliest, #stock-cards .mini")
    with server as address:
        page.goto(f"{address}/replay#step=12&seat={seat}")
        expect(named_draws).to_have_count(draws[seat])
        expect(private).to_have_count(0)
        expect(page.locator("#prompt")).to_have_text(f"Seat {game.turn} to move.")
        page.keyboard.press("a")
        expect(named_draws).to_have_count(sum(draws))
        assert cards_in(page, "#stock-cards") == game.stock
        expect(page.locator("#opinion")).to_contain_text(f"would play, in seat {game.turn}")
        page.keyboard.press("a")
        expect(private).to_have_count(0)


def test_following_the_turn_keeps_the_map_and_the_panel_on_one_seat(page, tmp_path):
    replay, server = viewer(tmp_path, finished_game("authors"))
    with server as address:
        page.goto(f"{address}/replay#seat=1")
        page.get_by_text("See as the seat on turn").click()
        expect(page.get_by_label("Follow the turn")).to_be_checked()
        expect(page.locator(".ties")).to_contain_text("A tie: it picks at random among")
        expect(page.locator(".likeliest .good")).to_have_text("played")
        for step in (1, 2, 3):
            page.keyboard.press("ArrowRight")
            expect(page.locator("#position")).to_contain_text(f"Move {step} ")
            turn = after(replay, step).turn
            expect(page.locator("#grid-title")).to_have_text(f"What seat {turn} believes")
            expect(page.locator("#opinion h2")).to_contain_text(f"in seat {turn}")
        page.keyboard.press("3")
        expect(page.get_by_label("Follow the turn")).not_to_be_checked()


def test_the_keys_work_after_any_click_and_the_address_can_be_edited(page, tmp_path):
    replay, server = viewer(tmp_path, finished_game("authors"))
    position = page.locator("#position")
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    with server as address:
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
        expect(position).to_contain_text(f"Move {len(replay.moves)} ")

        for key in ("Tab", "Tab", " "):
            page.keyboard.press(key)
        expect(page.locator("#all-hands")).not_to_be_checked()


def test_an_edit_of_the_address_outlives_a_frame_that_arrives_just_after_it(page, tmp_path):
    with viewer(tmp_path, finished_game("authors"))[1] as address:
        page.goto(address)
        page.wait_for_url("**/replay#step=0&seat=0")
        page.evaluate("location.hash = 'step=7&seat=2'; history.replaceState(null, '', '#step=0&seat=0')")
        expect(page.locator("#position")).to_contain_text("Move 7 ")
        page.wait_for_url("**/replay#step=7&seat=2")


def test_a_wrong_claim_is_not_taken_for_the_agents_own(page, tmp_path):
    game = Game(Rules.preset("literature", eights=True), seed=1)
    game.play(wrong_claim(game, "eights"))
    claim = game.history[-1]
    with viewer(tmp_path, game)[1] as address:
        page.goto(address)
        expect(page.locator(".likeliest .played")).to_contain_text("played instead")
        expect(page.locator(".likeliest .played")).to_contain_text("red joker")
        page.click("#next")
        rows = [["Seat named", *map(str, claim.named)], ["Held by", *map(str, claim.holders)]]
        assert claim_rows(page, "#callout") == rows
