"""A verb that is said in several words reads as the short one."""

import pytest

from authors_env import AuthorsError, View

TABLE = "game go-fish / names Al, My and Made / seat Al"
DEALT = f"{TABLE} / hand 2 2 9 J K"
FOUR_FIVES = f"{DEALT} / ask My 9 no / draw 3 / My asks Made 5 yes 3"


def read(text):
    return View.from_transcript(text.replace(" / ", "\n")).transcript()


@pytest.mark.parametrize(
    ("start", "typed", "clean"),
    [
        (TABLE.replace("My", "Bo"), "My hand is 2 2 9 J K", "hand 2 2 9 J K"),
        (TABLE.replace("My", "Bo"), "my hand: 2 2 9 J K", "hand 2 2 9 J K"),
        (DEALT, "ask My for nines? Yes, two of them.", "ask My 9 yes 2"),
        (DEALT, "ask My 2 yes 2 of them", "ask My 2 yes 2 cards"),
        (FOUR_FIVES, "My made a book of fives", "1 book 5"),
        (FOUR_FIVES, "makes a book of 5s", "1 book 5"),
        (FOUR_FIVES, "My lays down the fives", "1 book 5"),
        (FOUR_FIVES, "My laid down a book of fives", "1 book 5"),
    ],
)
def test_a_phrase_reads_as_its_verb(start, typed, clean):
    assert read(f"{start} / {typed}") == read(f"{start} / {clean}")


@pytest.mark.parametrize(
    ("typed", "reason"),
    [("My lays down", "followed by a book"), ("My hand 3 4 5 6 7", "no other player's hand")],
)
def test_a_phrase_is_checked_as_its_verb_is_and_a_name_comes_first(typed, reason):
    with pytest.raises(AuthorsError, match=reason):
        read(f"{FOUR_FIVES} / {typed}")
