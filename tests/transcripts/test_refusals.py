"""What people type is read leniently, and what cannot have happened is refused at its line."""

import collections
import pickle
import re

import pytest
from mixes import mixes, positions

from authors_env import AuthorsError, View
from authors_env.transcripts.lines import TranscriptError
from authors_env.transcripts.reading import MAX_LENGTH

AUTHORS = "game authors players=3 ranks=4 / seat 0 / hand 2C 2D 3C 4C 5C 5D"
FISH = "game go-fish players=3 ranks=7 hand_size=3 / seat 0 / hand 2C 2D 3"
LITERATURE = "game literature players=4 suits=2 / seat 0 / hand 2C 3C 4C 9C 2D 9D"


def read(text):
    return View.from_transcript(text.replace(" / ", "\n"))


def test_a_transcript_as_a_person_types_it_reads_as_a_clean_one():
    typed = (
        "\ufeff# Friday\r\nGAME Authors  Ranks = 4\r\nnames Zoë, Bob, Cy\r\n\r\nseat zoë\r\n"
        "Hand 2♣, 2d 3c 4c 5c 5d  # sorted\r\nI ask BOB for 2♥: yes\r\nask cy 2s miss\rBob asks me 3C y"
    )
    clean = read(f"{AUTHORS} / 0 ask 1 2H yes / 0 ask 2 2S no / 1 ask 0 3C yes")
    assert View.from_transcript(typed).redacted.tobytes() == clean.redacted.tobytes()


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("", 1, "begins with its game"),
        ("seat 0", 1, "begins with its game"),
        ("version 2", 1, "up to version 1"),
        ("game author", 1, "did you mean 'authors'"),
        ("game authors players=9", 1, "players must be"),
        ("game authors 4", 1, "OPTION=VALUE"),
        ("game authors / hand 2C", 2, "which seat is yours"),
        ("game authors / seat 4", 2, "the seats are 0 to 3"),
        ("game authors players=4 / names A B C", 2, "4 players, and here are 3 names"),
        ("game authors / names Al al Cy", 2, "two seats"),
        ("game authors / names Al Book Cy", 2, "cannot be a name"),
        ("game authors / seat 0", 2, "cards that you were dealt"),
        ("game authors / seat 0 / ask 1 2C no", 3, "cards that you were dealt"),
        ("game authors / seat 0 / draw 2C", 3, "cards that you were dealt"),
        ("game authors / seat 0 / hand 2C 3C", 3, "is dealt 13 cards"),
        ("game authors / seat 0 / hand 2C 2c", 3, "2C is given twice"),
        ("game authors / seat 0 / hand J", 3, "no card of this deck"),
        (f"{AUTHORS} / seat 1", 4, "one seat line"),
        (f"{AUTHORS} / {'x' * 1001}", 4, "at most 1,000 characters"),
        (f"{AUTHORS} / 0 aks 1 2H no", 4, "did you mean 'ask'"),
        (f"{AUTHORS} / 0 ask 1 2H", 4, "then yes or no"),
        (f"{AUTHORS} / 0 ask 1 2H yes 2S", 4, "the ask was for 2H"),
        (f"{AUTHORS} / 1 ask 2 2H no", 4, "it is the turn of seat 0"),
        (f"{AUTHORS} / 0 ask 0 2H no", 4, "cannot ask oneself"),
        (f"{AUTHORS} / 0 ask 1 2C no", 4, "a card that one holds"),
        (f"{AUTHORS} / 0 ask 1 2H lucky", 4, "lucky_draw=true"),
        (f"{AUTHORS} / 0 claim 2", 4, "no claims in authors"),
        (f"{AUTHORS} / 1 hand 2H", 4, "no other player's hand"),
        (f"{AUTHORS} / hand 2C 2D 3C 4C 5C 5D", 4, "this hand is not over"),
        (f"{AUTHORS} / 1 book 3", 4, "3C has been in your hand since line 3"),
        (f"{AUTHORS} / 0 ask 1 2H no / 0 ask 2 2H no", 5, "it is the turn of seat 1"),
        (f"{AUTHORS} / 0 ask 1 2H no / draw 3D", 5, "no more cards to draw"),
        (f"{AUTHORS} / 0 ask 1 2H no / 1 ask 0 3C no", 5, "3C has been in your hand since line 3"),
        (f"{AUTHORS} / 0 ask 1 2H no / 1 ask 0 3D yes", 5, "you do not hold 3D"),
        (f"{AUTHORS} / 0 ask 1 2H no / 1 ask 2 2H no", 5, "in every deal .* seat 2 holds 2H"),
        (f"{AUTHORS} / 0 ask 1 2H no / 1 ask 2 2H no / nonsense", 5, "in every deal .* seat 2 holds 2H"),
        (f"{AUTHORS} / 0 ask 1 2H no / 1 ask 0 3D no / 2 ask 1 2H yes", 6, "seat 2 holds 2H; and one may not"),
        (f"{AUTHORS} / 0 ask 1 2H yes / 0 ask 2 2S yes / 0 ask 1 2C no", 6, "no longer in play"),
        (f"{AUTHORS} / 0 ask 1 2H yes / 0 ask 1 2S no / 1 ask 0 2C yes", 6, r"card of the book 2.*see line 5"),
        (f"{AUTHORS} / 0 ask 1 2H yes / 2 book 3", 5, "seat 2 cannot have made this book in line 4"),
        (f"{FISH} / 0 ask 1 2 no", 4, "you drew 1 card; add a line 'draw CARD'"),
        (f"{FISH} / 0 ask 1 2 no / 1 ask 2 4 no", 4, "you drew 1 card"),
        (f"{FISH} / 0 ask 1 2 no / draw 2C", 5, "2C has been in your hand"),
        (f"{FISH} / 0 ask 1 2 no / draw 4 5", 5, "no more cards to draw"),
        (f"{FISH} / 0 ask 1 3 yes 3", 4, "rank or a count.* 'yes 1 card' or 'yes 3 cards'"),
        (f"{FISH} / 0 ask 1 2 yes two", 4, "rank or a count.* 'yes 1 card' or 'yes 2 cards'"),
        (f"{FISH} / 0 ask 1 3 yes 3 3s", 4, "rank or a count.* 'yes 2 cards' or 'yes 3 cards'"),
        (f"{FISH} / 0 ask 1 3 yes threes", 4, "does not say how many"),
        (f"{FISH} / 0 ask 1 3 yes 2 fours", 4, "the ask was for 3"),
        (f"{FISH} / 0 ask 1 3 yes no", 4, "both yes and no"),
        (f"{FISH} / 0 ask 1 3C yes", 4, "no book of this deck"),
        ("game go fish / names Mary Ann and Cy", 2, "may be 'Mary Ann', 'Cy', or 'Mary', 'Ann', 'Cy'"),
        ("game authors players=4 / names Bob, Mary Ann, Cy", 2, "here are 3 names: 'Bob', 'Mary Ann', 'Cy'"),
        ("game authors / names 1. Al 2. Bo 3. Cy", 2, "cannot be a name"),
        ("game authors / names Zoe\u0308 Bob Zo\u00eb", 2, "two seats"),
        (f"{FISH} / 0 ask 1 2 yes 3", 4, "too many of rank 2"),
        (f"{FISH} / 0 ask 1 3 no / draw 4 / 1 ask 0 2 yes", 6, "all of a rank is handed over"),
        (f"{FISH} / 0 ask 1 2 no / draw 4 / 1 ask 2 5 no / 1 draw 6C", 7, "no other player's hand or draws"),
        (f"{FISH} / 0 ask 1 2 yes / 1 refill", 5, "does not lead seat 1 to refill"),
        (f"{LITERATURE} / 0 ask 2 5C no", 4, "only opponents"),
        (f"{LITERATURE} / 0 pass 2", 4, "only a player with no cards"),
        (f"{LITERATURE} / 0 claim low-C 0 0 0 2 2 2", 4, "then yes, or no and the true holders"),
        (f"{LITERATURE} / 0 claim low-C 0 0 2 2 2 2 yes", 4, "4C has been in your hand"),
        (f"{LITERATURE} / 0 claim low-C 0 0 0 2 2 1 yes", 4, "named for a teammate"),
        (f"{LITERATURE} / 0 claim low-C / name 1", 5, "named for a teammate"),
        (f"{LITERATURE} / 0 claim low-C / name 2 / name 2 / name 2", 7, "write it whole"),
        (f"{LITERATURE} / 0 claim low-C / ask 1 5C no", 5, "claim of line 4 is open"),
        (f"{LITERATURE} / 0 ask 1 5C no / 1 claim low-D", 5, "another player's claim"),
        ("game authors max_asks=1 ranks=2 / seat 0 / hand 2C 3C / ask 1 2D no / ask 0 2C yes", 5, "game is over"),
    ],
)
def test_a_bad_line_is_refused_with_its_number_and_the_reason(text, line, reason):
    with pytest.raises(TranscriptError, match=f"^line {line}: .*{reason}") as caught:
        read(text)
    assert pickle.loads(pickle.dumps(caught.value)).line == line


def test_a_line_is_refused_that_is_impossible_only_by_counting():
    """Seat 1 has two cards, so it cannot have asked within three books."""
    start = "game authors players=3 hand_size=2 ranks=6 / seat 0 / hand 2C 3C / ask 2 2D no / draw 4C"
    asks = "1 ask 0 2C yes / 1 ask 0 3C yes"
    assert read(f"{start} / {asks}").hand == ["4C"]
    with pytest.raises(TranscriptError, match=r"line 8: .*lets seat 1 hold a card of the book 4"):
        read(f"{start} / {asks} / 1 ask 0 4C yes")


def test_a_book_that_must_have_been_laid_is_asked_for():
    start = "game authors players=3 ranks=3 suits=2 / seat 0 / hand 2C 2D"
    with pytest.raises(TranscriptError, match=r"line 4: after this seat 1 must have laid a book"):
        read(f"{start} / 1 ask 2 3C yes")
    assert read(f"{start} / 1 ask 2 3C yes / 1 book 3").books == (1, 1, 0)


def test_an_open_claim_may_be_followed_by_the_whole_of_it():
    whole = "0 claim low-C 0 0 0 2 2 2 no 0 0 0 2 2 1"
    assert read(f"{LITERATURE} / claim low-C / name 2").open_claim.card == "6C"
    assert read(f"{LITERATURE} / claim low-C / name 2 / {whole}").history == read(f"{LITERATURE} / {whole}").history


@pytest.mark.parametrize(("text", "message"), [(b"game", "is text"), (" " * (MAX_LENGTH + 1), "at most")], ids=range(2))
def test_what_is_no_transcript_is_refused(text, message):
    with pytest.raises(AuthorsError, match=message):
        View.from_transcript(text)


def altered(lines, rules, rng):
    """The lines with one dropped, or with one word of it changed; and that line's index."""
    at = rng.randrange(3, len(lines))
    words = lines[at].split()
    place = rng.randrange(len(words))
    kinds = rules.deck.cards, ("yes", "no"), [str(seat) for seat in range(rules.players)], rules.deck.books
    words[place] = rng.choice(next((kind for kind in kinds if words[place] in kind), [words[place]]))
    return [*lines[:at], *[" ".join(words)] * (rng.random() < 0.85), *lines[at + 1 :]], at


def read_altered_transcripts(games, each):
    """A view is read off a game that the engine played, so one that repeats the lines proves them possible."""
    verdicts = collections.Counter()
    for game, rng in games:
        collections.deque(positions(game, rng, limit=rng.choice((4, 12, 40))), 0)
        true_lines = game.view(game.turn).transcript().splitlines()
        for _ in range(each):
            lines, at = altered(true_lines, game.rules, rng)
            try:
                written = View.from_transcript("\n".join(lines)).transcript().splitlines()
            except TranscriptError as error:
                step = max(index for index in range(3, at + 1) if index == 3 or re.match(MOVE, true_lines[index - 1]))
                assert error.line >= step, (lines, error)  # noqa: PT017 - either outcome may be right
                verdicts["refused"] += 1
            else:
                moves = [line.partition(" lucky")[0].removesuffix(" no") for line in lines if re.match(MOVE, line)]
                for typed, line in zip(moves, [line for line in written if re.match(MOVE, line)], strict=True):
                    assert set(typed.split()) <= set(line.split()), lines
                assert {line for line in lines if " book " in line} <= set(written), lines
                verdicts["read"] += lines != true_lines
    return verdicts


MOVE = r"hand |\d (ask|claim) "


def test_an_altered_transcript_is_refused_or_could_have_happened():
    verdicts = read_altered_transcripts(mixes(40, "altered"), each=6)
    assert verdicts["refused"] > 80
    assert verdicts["read"] > 10


@pytest.mark.slow
def test_the_same_for_many_more():
    assert read_altered_transcripts(mixes(400, "more altered"), each=10)["read"] > 200
