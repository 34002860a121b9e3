"""The rules in force, in plain English. The text is part of the prompt, and changes only with its version."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from authors_env.cards import RANK_WORDS, SUIT_WORDS
from authors_env.rules import Rules


def spaced(items: Iterable[object]) -> str:
    """The items with a space between them."""
    return " ".join(map(str, items))


def counted(number: int, noun: str) -> str:
    """Like "1 card" or "2 cards"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@lru_cache
def rulebook(rules: Rules) -> str:
    """Every rule that can apply under `rules`, and no other, as a list with a rule on each line."""
    title = "Literature" if rules.teams else "Go Fish" if rules.ask == "rank" else "Authors"
    turns = _claims(rules) if rules.teams else _empty_hands(rules)
    sentences = [*_cards(rules), *_asks(rules), *turns, *_ending(rules)]
    heading = f"You are playing {title}, a card game for {rules.players} players. The rules:"
    return "\n".join([heading, *(f"- {sentence}" for sentence in sentences)])


def _cards(rules: Rules) -> Iterator[str]:
    deck = rules.deck
    yield f"The seats are numbered 0 to {rules.players - 1}. The next seat after the last is seat 0."
    if rules.teams:
        even, odd = (", ".join(map(str, range(team, rules.players, 2))) for team in range(2))
        yield f"Seats {even} are team 0, and seats {odd} are team 1. Teammates cannot talk or see each other's cards."
    ranks, suits = {card[0] for card in deck.cards}, {card[1] for card in deck.cards}
    letters = [f"{rank} is {word}" for word, rank in RANK_WORDS.items() if rank in ranks and rank.isalpha()]
    letters += [f"{suit} is {word}" for word, suit in SUIT_WORDS.items() if suit in suits]
    jokers = " BJ and RJ are the black and red jokers." if rules.eights else ""
    yield f"The deck has {len(deck.cards)} cards, each written as rank then suit: {', '.join(letters)}.{jokers}"
    if rules.teams:
        books = (f"{name} is {spaced(deck.book_cards(book))}" for book, name in enumerate(deck.books))
        yield f"The cards form {len(deck.books)} books: {'; '.join(books)}."
    else:
        yield f"The ranks are {spaced(deck.books)}. A book is all {deck.book_size} cards of one rank."
    if rules.stock_size and rules.hand_size:
        yield f"Each player is dealt {counted(rules.hand_size, 'card')}. The rest are the stock, face down."
    else:
        yield "The whole deck is dealt."
    scorer = "that player's team" if rules.teams else "that player"
    yield f"A whole book in one player's hand is laid down at once, and scores for {scorer}."


def _asks(rules: Rules) -> Iterator[str]:
    whom = "an opponent" if rules.teams else "another player"
    if rules.ask == "rank":
        yield f"On your turn, ask {whom} who has cards for a rank of which you hold at least one card."
        yield "If they hold any of that rank, they give you all of them and you move again."
    else:
        bluff = f"You may {'bluff, and' if rules.bluff else 'not'} ask for a card that you hold."
        yield f"On your turn, ask {whom} who has cards for one exact card. You must hold a card of its book. {bluff}"
        yield "If they hold the card, they give it to you and you move again."
    draw = "you draw a card that only you see, if the stock has any, and " if rules.stock_size else ""
    follower = "the player you asked" if rules.after_miss == "asked" else "the next seat"
    yield f"If not, you miss: {draw}the turn goes to {follower}."
    if rules.lucky_draw:
        yield f"If you draw the very {rules.ask} that you asked for, you show the card and move again."
    yield "Answers are honest. Everyone hears each ask and its answer, and sees the cards that are handed over."


def _empty_hands(rules: Rules) -> Iterator[str]:
    if rules.end_on_empty_hand:
        return
    if not rules.stock_size:
        yield "A player with no cards keeps their books, and their turn goes to the next seat."
        return
    when = "at once" if rules.after_miss == "asked" else "on their turn"
    yield (
        f"A player with no cards draws {counted(rules.refill, 'card')} {when}, or what is left of the stock. "
        "Once the stock is empty, their turn goes to the next seat. So does the turn of a player with nobody to ask."
    )


def _claims(rules: Rules) -> Iterator[str]:
    if rules.after_miss == "left":
        yield "After a miss, seats with no cards are skipped."
    yield (
        "Instead of asking, you may claim any book in play, by naming the seat on your team that holds each of its "
        "cards. Name yourself for exactly the cards in your hand, and for each other card a teammate who has cards. "
        "If no teammate has cards, name yourself for all."
    )
    misplaced = "the other team scores" if rules.misplaced == "lost" else "nobody scores"
    yield (
        "If a claim is all right, your team scores the book. If an opponent holds any of its cards, the other team "
        f"scores. If your team holds them all but you misplace one, {misplaced}. The cards are shown and leave play, "
        "and you move again."
    )
    yield (
        "If you have no cards on your turn, pass it to a teammate who has cards, or if there is none, to an opponent "
        "who has cards."
    )
    yield (
        "Once a team has no cards, nobody asks. The first player to have the turn while holding cards must claim "
        "every remaining book."
    )


def _ending(rules: Rules) -> Iterator[str]:
    side = "team" if rules.teams else "player"
    ends = ["no book is left in play"]
    if rules.end_on_empty_hand:
        ends.append("any player has no cards")
    if rules.end_on_empty_stock:
        ends.append("the stock is empty")
    if rules.target_books:
        yield (
            f"A hand ends when {', or when '.join(ends)}. Then all the cards are dealt again. Books add up until a "
            f"hand ends with a {side} at {rules.target_books} or more, and the {side} with the most books wins."
        )
    else:
        yield f"The game ends when {', or when '.join(ends)}. The {side} with the most books wins."
    if rules.tiebreak:
        yield "After a tie for the most, everyone plays a tie-break hand. Of those tied, the most books in it wins."
    else:
        yield "A tie for the most is a shared win."
    yield f"If a hand reaches {counted(rules.max_asks, 'ask')}, the game stops and is won by the books as they stand."
