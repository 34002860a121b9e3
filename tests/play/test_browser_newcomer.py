"""What the table must make plain without the docs, and the slips that it must forgive."""

import re

import pytest
from clicking import PHONE, cards_in, claim_rows, click_move, wait_for_my_turn
from playwright.sync_api import expect
from tables_for_play import play_on, table_of, wrong_claim

from authors_env import Game, Rules
from authors_env.events import BookLaid, Refill

RANK_WORDS = {"T": "10", "J": "jack", "Q": "queen", "K": "king", "A": "ace"}
SUIT_WORDS = {"C": "clubs", "D": "diamonds", "H": "hearts", "S": "spades"}


def spoken(card):
    return f"{RANK_WORDS.get(card[0], card[0])} of {SUIT_WORDS[card[1]]}"


def repeat_click(page, selector, after):
    """A double click whose second half comes once the page shows a revision other than `after`."""
    page.hover(selector)
    page.mouse.down()
    page.mouse.up()
    page.wait_for_selector(f'#felt:not([data-revision="{after}"])')
    page.hover(selector)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def moves_sent(page):
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    return sent


def before_a_hit(**options):
    """A table in which the hint is a hit, after which it is still the person's turn."""

    def hits(table):
        if not table.my_turn:
            return False
        trial = table.game.copy()
        trial.play(table.hint().move)
        return trial.turn == 0 and not trial.over

    return play_on(table_of(**options), hits)


def test_the_turn_and_the_only_opponent_look_different_and_a_draw_is_named(page, sit):
    table = sit(table_of("go-fish", players=2))
    me, them = page.locator("[data-key=seat-0]"), page.locator("[data-key=seat-1]")
    expect(page.locator("#prompt")).to_contain_text("Your turn")
    expect(me).to_contain_text("Your turn")
    them.click()
    expect(them).to_have_attribute("aria-pressed", "true")
    look = "(seat) => ['borderColor', 'borderStyle', 'backgroundColor'].map((part) => getComputedStyle(seat)[part])"
    assert all(mine != theirs for mine, theirs in zip(me.evaluate(look), them.evaluate(look), strict=True))

    game = table.game
    rank = next(card[0] for card in game.hand(0) if all(other[0] != card[0] for other in game.hand(1)))
    drawn = game.stock[0]
    page.click(f"[data-key=held-{rank}]")
    expect(page.locator("#callout")).to_contain_text(spoken(drawn))
    expect(page.locator("#log")).to_contain_text(spoken(drawn))
    expect(them).to_contain_text("Their turn")
    assert cards_in(page, "#hand .group:has(.fresh)").count(drawn) == 1


@pytest.mark.slow
def test_the_callout_tells_all_that_a_move_did(page, sit):
    def long_move(table):
        last = table.game.history[-4:]
        return len(last) == 4 and isinstance(last[1], BookLaid) and not any(map(is_a_move, last[1:]))

    def is_a_move(event):
        return hasattr(event, "move") and not getattr(event, "forced", False)

    games = (play_on(table_of("go-fish", players=2, ranks=7, hand_size=3, seed=n), long_move) for n in range(200))
    table = next(one for one in games if one.my_turn and Refill in map(type, one.game.history[-1:]))
    sit(table)
    lines = page.locator("#callout p")
    expect(lines).to_have_count(4)
    expect(lines.first).to_contain_text("asked")
    for card in table.view.hand:
        expect(lines.last).to_contain_text(spoken(card))


def test_a_hand_of_a_match_stays_with_its_result_until_the_next_is_asked_for(page, sit):
    options = {"ranks": 5, "target_books": 10}
    moves = len(play_on(table_of(**options), lambda now: now.game.hand_number).game.moves)
    table = play_on(table_of(**options), lambda now: len(now.game.moves) == moves - 1)
    sit(table)
    if table.my_turn:
        click_move(page, table.rules, table.hint().move)
    else:
        page.keyboard.press("n")
    expect(page.locator(".outcome")).to_have_text("Hand 1 is over")
    page.select_option("#pace", label="Instant")
    expect(page.locator(".book.laid")).to_have_count(5)
    expect(page.locator("#callout")).to_contain_text("completed the book")
    expect(page.locator("#callout .hand-tally")).to_contain_text(f"Seat 1 {table.game.books[1]} book")
    assert (len(table.game.moves), cards_in(page, "#hand")) == (moves, [])
    page.reload()
    page.select_option("#pace", label="On click")
    page.get_by_text("Next hand", exact=True).click()
    expect(page.locator(".outcome")).to_have_count(0)
    page.reload()
    expect(page.locator("#subtitle")).to_contain_text("hand 2")
    assert (len(table.game.moves), page.locator(".outcome").count()) == (moves, 0)
    assert cards_in(page, "#hand") == table.view.hand
    expect(page.locator("#log")).to_contain_text("Hand 1: ")


def test_a_click_on_a_big_card_points_to_the_small_ones(page, sit):
    table = sit(table_of("authors"))
    expect(page.locator("#prompt")).to_contain_text("small card")
    card = table.view.hand[-1]
    page.click(f'#hand [data-card="{card}"]')
    expect(page.locator("#prompt")).to_contain_text("You hold the big cards")
    pointed = page.eval_on_selector_all(".pointed-at .want", "(all) => all.map((want) => want.dataset.key)")
    assert pointed == [f"want-{card[0]}{suit}" for suit in "CDHS" if card[0] + suit not in table.view.hand]


def test_a_double_click_is_one_gesture_on_every_control(page, sit):
    table, sent = sit(before_a_hit()), moves_sent(page)
    _, seat, card = table.hint().move.split()
    page.click(f"[data-key=want-{card}]")
    repeat_click(page, f"[data-key=seat-{seat}]", wait_for_my_turn(page))
    expect(page.locator(".seat[aria-pressed=true]")).to_have_count(0)

    sit(before_a_hit())
    page.keyboard.press("h")
    repeat_click(page, "[data-key=follow]", wait_for_my_turn(page))
    page.keyboard.press("h")

    page.reload()
    assert [url.rpartition("/")[2] for url in sent] == ["move", "move"]


def test_every_quick_click_on_next_move_is_a_move_until_it_is_the_players_turn(page, sit):
    def before_a_long_wait(now):
        return len(now.game.moves) == first

    whole = play_on(table_of(), lambda now: len(now.game.moves) == 40).game.history[1:]
    movers = "".join(str(event.seat) for event in whole if hasattr(event, "move"))
    first, last = re.search("[123]{5,}", movers).span()
    table = sit(play_on(table_of(), before_a_long_wait))
    held = []
    page.route("**/api/advance", lambda route: held.append(route), times=1)
    page.click("#advance", click_count=3)
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    expect(page.locator("#felt")).to_have_attribute("data-revision", re.compile("-3$"))
    assert len(table.game.moves) == first + 3

    page.click("#advance", click_count=last - first)
    wait_for_my_turn(page)
    assert len(table.game.moves) == last
    expect(page.locator("[aria-pressed=true], #advance:visible")).to_have_count(0)


@pytest.mark.slow
def test_a_double_tap_and_a_held_key_are_one_gesture_each(page, sit):
    sit(table_of())
    # As a phone sends them that does not count its taps.
    page.evaluate(
        """() => [1, 2].forEach(() => {
          const seat = document.querySelector("[data-key=seat-1]");
          seat.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true, pointerType: "touch" }));
          seat.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
        })"""
    )
    assert page.get_attribute("[data-key=seat-1]", "aria-pressed") == "true"

    sit(table_of(seat=3))
    sent, revision = moves_sent(page), page.get_attribute("#felt", "data-revision")
    page.keyboard.down("n")
    page.wait_for_selector(f'#felt:not([data-revision="{revision}"])')
    page.keyboard.down("n")
    page.reload()
    assert len(sent) == 1


@pytest.mark.slow
def test_a_wrong_claim_shows_what_was_named_and_what_was_true(page, sit):
    table = sit(table_of("literature", eights=True, misplaced="lost"))
    page.keyboard.press("c")
    expect(page.locator("#claim-rule")).not_to_contain_text("nobody")
    page.keyboard.press("Escape")
    click_move(page, table.rules, wrong_claim(table.game, "eights"))
    told = claim_rows(page, "#callout")
    claim = table.game.history[-1]
    named, holders = ([str(seat or "you") for seat in seats] for seats in (claim.named, claim.holders))
    assert told == claim_rows(page, "#log") == [["Seat named", *named], ["Held by", *holders]]
    assert named != holders


@pytest.mark.slow
def test_a_second_tab_follows_the_game_and_says_why_it_cannot_save(page, sit, complaints):
    table = sit(table_of(ranks=4))
    other = page.context.new_page()
    other.goto(page.url)
    wait_for_my_turn(other)
    click_move(page, table.rules, table.hint().move)
    expect(other.locator("#log")).to_contain_text("You asked")

    play_on(table)
    for tab in (page, other):
        tab.reload()
        tab.wait_for_selector(".outcome")
    other.route("**/api/status", lambda route: None)  # no news arrives
    page.get_by_text("Play again").click()
    expect(page.locator(".outcome")).to_have_count(0)
    other.get_by_text("Save replay").click()
    expect(other.get_by_role("alert")).to_contain_text("That game has left the table")
    assert "409" in complaints.pop()


@pytest.mark.slow
def test_keys_work_from_the_pace_menu_and_the_result_takes_the_focus(page, sit):
    moves = len(play_on(table_of(ranks=4)).game.moves)
    table = sit(play_on(table_of(ranks=4), lambda now: len(now.game.moves) == moves - 1))
    page.focus("#pace")
    page.keyboard.press("d")
    expect(page.get_by_label("Deductions")).to_be_checked()
    keys = ["ArrowRight", "Enter", table.hint().move.split()[1]] if table.my_turn else ["n"]
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(".outcome")).to_be_focused()
    expect(page.locator("#pace")).to_have_value("manual")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Play again")).to_be_focused()


@pytest.mark.slow
@pytest.mark.parametrize("page", [PHONE], indirect=True)
@pytest.mark.parametrize(("game", "options"), [("literature", {"players": 4, "eights": True}), ("go-fish", {})])
def test_on_a_phone_every_ask_fits_a_finger_and_the_screen(page, sit, game, options):
    widest = max(range(40), key=lambda seed: len(Game(Rules.preset(game, **options), seed).legal_moves()))
    table, reached = sit(table_of(game, seed=widest, **options)), set()
    for pile in page.locator(".by-card .held-cards").all() or [None]:
        if pile:
            pile.click()
        for key, box in page.eval_on_selector_all(
            ".want:visible, .held-cards", "(all) => all.map((one) => [one.dataset.key, one.getBoundingClientRect()])"
        ):
            assert min(box["width"], box["height"]) >= 44
            assert 0 <= box["left"] < box["right"] <= 390
            assert box["bottom"] + page.evaluate("scrollY") <= 844
            reached.add(key)
    assert reached >= {f"want-{move.split()[2]}" for move in table.view.legal_moves() if move.startswith("ask")}

    play_on(table)
    page.reload()
    for part in (page.locator(".outcome"), page.get_by_text("Save replay")):
        expect(part).to_be_in_viewport(ratio=1)
