"""One small position for each rule."""

import pytest
from mixes import dealt, played

from authors_env import Game, IllegalMove, Rules
from authors_env.events import Ask, BookLaid, Claim, Deal, Pass, Refill

THREES = {"ranks": 3, "suits": 3}
PAIRS = {"ranks": 4, "suits": 2}
# Even seats share low-C and low-D; seat 1 has a card of high-C.
TEAMS = "2C 3C 9C 2D ... | TC ... | 4C 5C 3D 4D ... | ... | 6C 7C 5D 6D 7D ... | ..."


def authors(**options):
    return dealt("authors", "2C 2D 3C | 2H 3D 4C | 3H 4D 4H", **THREES, **options)


def literature(**options):
    return dealt("literature", TEAMS, **options)


def test_cards_are_dealt_one_at_a_time_from_seat_0_and_unevenly_if_need_be():
    rules = Rules.preset("authors", players=5)
    game = Game(rules, deck=rules.deck.cards)
    assert (game.turn, game.hand_sizes) == (0, (11, 11, 10, 10, 10))
    assert game.hand(1)[:2] == ["2D", "3H"]


def test_a_hit_keeps_the_turn_and_a_whole_book_is_laid_at_once():
    game = played(authors(), "ask 1 2H")
    assert game.history[1:] == (Ask(0, 1, "2H", ("2H",)), BookLaid(0, "2"))
    assert (game.turn, game.hand(0), game.books) == (0, ["3C"], (1, 0, 0))


@pytest.mark.parametrize(("after_miss", "turn"), [("left", 1), ("asked", 2)])
def test_a_miss_ends_the_turn(after_miss, turn):
    assert played(authors(after_miss=after_miss), "ask 2 2H").turn == turn


def test_with_no_cards_and_no_stock_the_turn_goes_left():
    game = played(authors(), "ask 1 2H, ask 1 3D, ask 2 3H")
    assert (game.turn, game.legal_moves()) == (1, ["ask 2 4D", "ask 2 4H"])
    assert played(game, "ask 2 4D, ask 2 4H").winners == (0,)


def test_a_bluff_asks_for_a_held_card_and_misses():
    assert played(authors(bluff=True), "ask 1 2C").history[-1] == Ask(0, 1, "2C")


def test_an_ask_for_a_rank_takes_all_of_it():
    game = played(dealt("go-fish", "2C 3C 4C | 2D 2H 5C", "..."), "ask 1 2")
    assert (game.hand(0), game.hand(1)) == (["2C", "2D", "2H", "3C", "4C"], ["5C"])


@pytest.mark.parametrize(("lucky_draw", "shown", "turn"), [(False, None, 1), (True, "2D", 0)])
def test_a_lucky_draw_is_shown_and_keeps_the_turn(lucky_draw, shown, turn):
    game = played(dealt("go-fish", "2C | 3C", "2D", lucky_draw=lucky_draw), "ask 1 2")
    assert (game.history[-1], game.turn) == (Ask(0, 1, "2", drew=True, lucky=shown), turn)


def test_a_refill_that_is_a_whole_book_is_followed_by_another():
    game = played(dealt("go-fish", "2C | 2D | 5C", "3C 3D 4C 5D", refill=2, **PAIRS), "ask 1 2")
    assert game.history[2:] == (BookLaid(0, "2"), Refill(0, 2), BookLaid(0, "3"), Refill(0, 2))


def test_a_hand_emptied_by_a_drawn_book_waits_for_its_turn_to_refill():
    game = played(dealt("go-fish", "2C | 3C | 4C", "2D", **PAIRS), "ask 1 2")
    assert (game.turn, game.hand_sizes, game.history[-1]) == (1, (0, 1, 1), BookLaid(0, "2"))


def test_a_player_with_nobody_to_ask_passes_to_the_left():
    game = played(dealt("go-fish", "2C | 2D", "...", refill=1), "ask 1 2")
    assert game.history[-2:] == (Pass(0, 1, forced=True), Refill(1, 1))


def test_with_the_turn_to_the_asked_empty_hands_refill_at_once_the_asker_first():
    game = played(dealt("go-fish", "2C | 3C | 2D", "...", refill=1, after_miss="asked", **PAIRS), "ask 2 2")
    assert game.history[-2:] == (Refill(0, 1), Refill(2, 1))


def test_early_endings():
    game = played(dealt("go-fish", "2C | 2D", "...", end_on_empty_hand=True), "ask 1 2")
    assert (game.over, game.truncated, game.winners, game.stock_size) == (True, False, (0, 1), 50)
    game = dealt("go-fish", "2C 3C | 4C 3D | 2D 5C", "5D 4D", end_on_empty_stock=True, **PAIRS)
    assert not played(game, "ask 1 2").over
    assert played(game, "ask 0 4").winners == (1,)


def test_a_game_can_end_at_the_deal():
    game = dealt("authors", "2C 2D | 3C 3D | 4C 4D", ranks=3, suits=2)
    assert (game.over, game.winners, game.legal_moves()) == (True, (0, 1, 2), [])


def test_a_tie_break_is_among_the_tied_and_its_books_do_not_count():
    rules = Rules.preset("authors", players=3, ranks=4, suits=2, tiebreak=True)
    game = Game(
        rules,
        decks=[["2C", "3C", "4C", "2D", "3D", "5C", "4D", "5D"], ["2C", "3C", "4C", "2D", "3D", "4D", "5C", "5D"]],
    )
    played(game, "ask 2 4C, ask 2 5C")
    assert game.books == (2, 2, 0)
    assert (game.contenders, game.turn, game.history[-4]) == ((0, 1), 1, Deal(1, tiebreak=True))
    played(game, "ask 2 5D")
    assert (game.winners, game.books, game.hand_books) == ((1,), (2, 2, 0), (1, 2, 1))


def test_a_match_adds_up_hands_and_moves_the_deal_left():
    rules = Rules.preset("authors", players=3, ranks=3, suits=2, target_books=3)
    game = Game(rules, decks=[["2C", "3C", "4C", "2D", "3D", "4D"]] * 3)
    assert [event.seat for event in game.history if isinstance(event, Deal)] == [0, 1, 2]
    assert (game.over, game.books) == (True, (3, 3, 3))


def test_the_cut_off_keeps_the_books_as_they_stand():
    game = played(authors(max_asks=2), "ask 1 2H, ask 1 3H")
    assert (game.over, game.truncated, game.winners) == (True, True, (0,))


@pytest.mark.parametrize(
    ("claim", "outcome", "books"),
    [
        ("claim low-C 0 0 2 2 4 4", "right", (1, 0)),
        ("claim low-C 0 0 2 4 2 4", "void", (0, 0)),
        ("claim high-C 0 2 2 2 2 2", "lost", (0, 1)),
    ],
)
def test_claims(claim, outcome, books):
    game = played(literature(), claim)
    assert isinstance(game.history[-1], Claim)
    assert (game.history[-1].outcome, game.books, game.turn, sum(game.hand_sizes)) == (outcome, books, 0, 42)


@pytest.mark.parametrize(
    ("claim", "outcome", "books"),
    [("claim low-C 0 0 2 2 4 4", "right", (1, 0)), ("claim low-C 0 0 2 4 2 4", "lost", (0, 1))],
)
def test_a_misplaced_claim_can_go_to_the_opponents(claim, outcome, books):
    game = played(literature(misplaced="lost"), claim)
    assert (game.history[-1].outcome, game.books, game.turn) == (outcome, books, 0)


def test_the_eights_and_jokers_are_a_book_at_a_table_of_four():
    game = dealt("literature", "8C 8D ... | RJ ... | 8H 8S BJ ... | ...", eights=True)
    assert game.hand_sizes == (14, 14, 13, 13)
    played(game, "ask 1 rj, claim Eights 0 0 2 2 2 0")
    assert game.moves[-2:] == ["ask 1 RJ", "claim eights 0 0 2 2 2 0"]
    assert (game.history[-1].outcome, "eights" in game.books_in_play) == ("right", False)


def test_a_claim_in_steps_skips_the_claimers_own_cards():
    game = played(literature(), "claim low-C")
    assert (game.legal_moves(), game.view(0).open_claim.card) == (["name 2", "name 4"], "4C")
    played(game, "name 2, name 2, name 4, name 4")
    assert game.history == played(literature(), "claim low-C 0 0 2 2 4 4").history


def test_passing_and_the_final_claimer():
    game = dealt(
        "literature",
        "2C 3C 2D 3D 2H 3H 2S 3S | 9C TC 9D TD 9H TH 9S TS | 4C 5C 4D 5D 4H 5H 4S 5S"
        " | JC QC JD QD JH QH JS QS | 6C 7C 6D 7D 6H 7H 6S 7S | KC AC KD AD KH AH KS AS",
    )
    for suit in "CDHS":
        game.play(f"claim low-{suit} 0 0 2 2 4 4")
    assert game.legal_moves() == ["pass 1", "pass 3", "pass 5"]
    game.play("pass 3")
    assert game.final_claimer == 3
    with pytest.raises(IllegalMove, match="nobody asks once a team has no cards"):
        game.play("ask 0 9C")
    for suit in "CDHS":
        game.play(f"claim high-{suit} 1 1 3 3 5 5")
    assert (game.books, game.winners) == ((4, 4), (0, 1))


@pytest.mark.parametrize(
    ("game", "moves", "rule"),
    [
        (authors, "ask 0 2H", "cannot ask oneself"),
        (authors, "ask 1 4C", "a book of which one holds a card"),
        (authors, "ask 1 2C", "a card that one holds"),
        (authors, "ask 1 2H, ask 1 2H", "no longer in play"),
        (authors, "ask 1 2H, ask 1 3D, ask 2 3H, ask 0 4D", "no cards cannot be asked"),
        (lambda: authors(max_asks=1), "ask 2 2H, ask 0 2C", "the game is over"),
        (literature, "ask 2 4C", "only opponents"),
        (literature, "pass 2", "only a player with no cards"),
        (literature, "name 2", "no claim is open"),
        (literature, "claim low-C, ask 1 4C", "a claim is open"),
        (literature, "claim low-C, name 1", "a teammate who has cards"),
        (literature, "claim low-C 2 0 2 2 4 4", "2C must be named for the claimer"),
        (literature, "claim low-C 0 0 0 2 4 4", "4C is named for seat 0"),
        (literature, "claim low-C 0 0 2 2 4 4, claim low-C", "no longer in play"),
    ],
)
def test_a_refusal_names_the_rule(game, moves, rule):
    with pytest.raises(IllegalMove, match=rule):
        played(game(), moves)
