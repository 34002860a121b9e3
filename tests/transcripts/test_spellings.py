"""Each ordinary way to type a line reads as the clean one."""

import pytest

from authors_env import View
from authors_env.transcripts.reading import Reader

AUTHORS = "game authors players=3 hand_size=3 / seat 0 / hand 7C JD AS"
FISH = "game go-fish players=3 hand_size=5 lucky_draw=true / seat 0 / hand 2C 3C 7C JC AC"
LITERATURE = "game literature players=4 suits=2 / seat 0 / hand 2C 3C 4C 9C 2D 9D"


def read(text):
    return View.from_transcript(text.replace(" / ", "\n"))


@pytest.mark.parametrize(
    ("game", "typed", "names"),
    [
        ("authors", "Bob, Ann and Cy", "Bob|Ann|Cy"),
        ("authors", "Bob, Ann, and Cy.", "Bob|Ann|Cy"),
        ("authors", "Bob Ann AND Cy", "Bob|Ann|Cy"),
        ("authors", "Bob; Ann & Andy", "Bob|Ann|Andy"),
        ("authors", "Bob, Mary Ann, Cy", "Bob|Mary Ann|Cy"),
        ("authors", "Bob Mary Ann Cy", "Bob|Mary|Ann|Cy"),
        ("authors", "Bob \u201cMary Ann\u201d Cy", "Bob|Mary Ann|Cy"),
        ("authors", "Player 1,Player 2,Player 3,", "Player 1|Player 2|Player 3"),
        ("go-fish", "Bob and Ann", "Bob|Ann"),
        ("go-fish", "Mary Ann, Cy", "Mary Ann|Cy"),
        ("go-fish players=2", "Mary Ann and Cy", "Mary Ann|Cy"),
        ("go-fish players=3", "Mary Ann and Cy", "Mary|Ann|Cy"),
    ],
)
def test_a_list_of_names_seats_the_players_that_it_means(game, typed, names):
    vocabulary = Reader([f"game {game}", f"Names: {typed}"]).vocabulary
    assert (vocabulary.names, vocabulary.rules.players) == (names.split("|"), names.count("|") + 1)


@pytest.mark.parametrize(
    ("start", "typed", "clean"),
    [
        (AUTHORS, "ask 1 jack of clubs yes", "ask 1 JC yes"),
        (AUTHORS, "I asked 1 for the Seven of Hearts? Yes!", "ask 1 7H yes"),
        (AUTHORS, "ask 1 A of hearts - no. / I drew a 10 of spades.", "ask 1 AH no / draw TS"),
        (AUTHORS, "ask 1 7 ♥ -> nope / draw the queen of clubs", "ask 1 7H no / draw QC"),
        (AUTHORS, "ask 1 7H no. / draw 2C.", "ask 1 7H no / draw 2C"),
        (AUTHORS, "1. ask 1 7H yes / 2) 0 ask 2 7S yes / (3) ask 2 JC yes", "ask 1 7H yes / ask 2 7S yes / ask 2 JC y"),
        (AUTHORS, "1 0 ask 1 7H yes / 12: me ask 2 7S yes", "ask 1 7H yes / ask 2 7S yes"),
        (AUTHORS, "- ask 1 7H yes / * ask 2 7S yes / • ask 2 JC yes", "ask 1 7H yes / ask 2 7S yes / ask 2 JC yes"),
        (FISH, "ask 1 J go fish / draw a nine", "ask 1 J no / draw 9"),
        (FISH, "ask 1 J no / I drew a 9", "ask 1 J no / draw 9"),
        (FISH, "ask 1 J no / draw a", "ask 1 J no / draw A"),
        (FISH, "ask 1 for any jacks? No, go fish! / draw A / 1 ask 2 5s go-fish / 1 draws a card",
         "ask 1 J no / draw A / ask 2 5 no"),
        (FISH, "ask 1 for a 7, go fish, lucky", "ask 1 7 lucky"),
        (FISH, "ask 1 for an ace: yes / ask 2 a yes", "ask 1 A yes / ask 2 A yes"),
        (FISH, "ask 1 7's yes two", "ask 1 7 yes 2"),
        (FISH, "ask 1 J yes 2 jacks", "ask 1 J yes 2"),
        (FISH, "ask 1 J yes 2 JH and JS", "ask 1 J yes JH JS"),
        (FISH, "ask 1 J yes jack of hearts", "ask 1 J yes JH"),
        (FISH, "ask 1 7 yes 2 7s", "ask 1 7 yes 2"),
        (FISH, "ask 1 7 yes 7", "ask 1 7 yes"),
        (FISH, "ask 1 3 yes 3 3", "ask 1 3 yes 2"),
        (FISH, "ask 1 3 yes 1 card", "ask 1 3 yes"),
        (FISH, "ask 1 3 yes 3 cards / book of threes", "ask 1 3 yes 3D 3H 3S"),
        (FISH, "ask 1 3 yes 3 threes", "ask 1 3 yes 3D 3H 3S"),
        (FISH, "ask 1 2 yes x2", "ask 1 2 yes 2 2"),
        # Where only one reading is possible, a number may be the rank or a count.
        (FISH, "ask 2 3 yes / ask 1 3 yes 3", "ask 2 3 yes / ask 1 3 yes"),
        (FISH, "ask 1 7 no / draw 2D / ask 0 2 yes 2", "ask 1 7 no / draw 2D / ask 0 2 yes 2C 2D"),
        (FISH, "ask 1 7 no / draw 9 / ask 0 2 yes 2", "ask 1 7 no / draw 9 / ask 0 2 yes 2C"),
        (LITERATURE, "claim low clubs: me, me, me, 2, 2, 2. Yes.", "claim low-C 0 0 0 2 2 2 yes"),
        (LITERATURE, "claim low\u2013C", "claim low-C"),
    ],
)  # fmt: skip
def test_a_line_reads_as_the_clean_one(start, typed, clean):
    assert read(f"{start} / {typed}").transcript() == read(f"{start} / {clean}").transcript()


@pytest.mark.parametrize(
    "typed",
    [
        "Game: Go Fish players=3 hand_size=3 / Seat 0. / Hand: two 7's and a jack / ask 1 7 yes",
        "game Go Fish with 3 players, hand-size = 3. / seat 0 / hand 2 sevens, J / ask 1 7 yes",
        "1 game go-fish players=3 hand_size=3 / 2 seat 0 / 3 hand 7 7 J / 4: ask 1 7 yes",
        "1. game gofish hand_size=3 / 2. names Al, Mary Ann and Mary / 3. seat Al / hand 7 7 J / ask mary  ann 7 y",
        "game go-fish hand_size=3 / names Zo\u00eb Rene\u0301 Cy / seat ZOE\u0308 / hand 7 7 J / ask Ren\u00e9 7 yes",
        "game go-fish hand_size=3 / names Al O'Neil Cy / seat\u00a0Al\u200b / hand 7 7 J / ask O\u2019Neil 7 yes",
        "game go-fish hand_size=3 / names Drew, Jack, Fish / seat Drew / hand 7 7 jack / Drew asks Jack seven yes",
    ],
)
def test_a_table_reads_as_the_clean_one(typed):
    assert (
        read(typed).redacted.tobytes()
        == read("game go-fish players=3 hand_size=3 / seat 0 / hand 7 7 J / ask 1 7 yes").redacted.tobytes()
    )


def test_names_with_spaces_serve_in_claims_and_jokers_are_read_in_words():
    named = LITERATURE.replace("/ seat 0", "/ names Al, Bo, Mary Ann, Y / seat Al")
    typed = "claim low-C Al Al Al Mary Ann Mary Ann Mary Ann no Al Al Al Y Mary Ann Bo"
    assert read(f"{named} / {typed}").history == read(f"{LITERATURE} / claim low-C 0 0 0 2 2 2 no 0 0 0 3 2 1").history
    hand = "2C 3C 4C 9C 2D 9D, black joker"
    view = read(f"game literature players=8 eights=true / seat 0 / hand {hand} / ask 1 for the red joker, yes")
    assert view.hand[-2:] == ["BJ", "RJ"]
