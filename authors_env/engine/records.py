"""The engine's data: the rules, what everyone sees, what one seat sees, and what nobody may."""

from functools import lru_cache

import numpy as np

from authors_env.jit.compile import Array
from authors_env.jit.memory import record
from authors_env.rules import OPTION_TABLE, Rules

MAX_SEATS = 8
MAX_CARDS = 54
MAX_BOOKS = 13
MAX_BOOK_SIZE = 6
MAX_CLAIMS = 9
EVENT_CAPACITY = 512
MAX_BARREN_HANDS = 100

PLAYING, NEEDS_DEAL, OVER = 0, 1, 2

# A field is filled from the attribute of `Rules` with its name; `ask_rank` is true where `ask` is "rank", and so on.
SPEC = record(
    players="i8",
    sides="i8",
    cards="i8",
    books="i8",
    book_size="i8",
    askable="i8",
    num_asks="i8",
    num_actions="i8",
    stock_size="i8",
    refill="i8",
    target_books="i8",
    max_asks="i8",
    first_cards="i8",  # the lowest card of every book
    last_cards="i8",
    teams="?",
    ask_rank="?",
    turn_to_asked="?",
    lucky_draw="?",
    bluff="?",
    end_on_empty_hand="?",
    end_on_empty_stock="?",
    tiebreak="?",
    misplaced_lost="?",
    book_of=("i1", MAX_CARDS),
    side_of=("i1", MAX_SEATS),
    team_of=("i2", MAX_SEATS),  # the seats on each seat's side, as bits
)

PUBLIC = record(
    in_play="i8",
    event_count="i8",
    asks="i4",
    hand_number="i4",
    with_cards="i2",  # seats, as bits
    contenders="i1",  # the sides still tied in a tie-break hand, as bits; 0 in any other hand
    winners="i1",
    phase="i1",
    turn="i1",
    stock="i1",
    barren_hands="i1",
    truncated="?",
    final_claimer="?",  # whether the seat on turn is
    sizes=("i1", MAX_SEATS),
    books=("i1", MAX_SEATS),  # by side, in this hand
    totals=("i2", MAX_SEATS),  # by side, with this hand and without tie-breaks
    named=("i4", MAX_CLAIMS),  # by book, three bits a card; both are 0 for a book that has not been claimed
    holders=("i4", MAX_CLAIMS),
    events=("i4", EVENT_CAPACITY),  # a ring of the latest
)

# An open claim is secret: the cards that it skips are in the claimer's hand.
SECRET = record(
    hands=("i8", MAX_SEATS),
    deal_key="i8",
    unnamed="i8",  # the open claim's cards that still need a holder; 0 if no claim is open
    named="i4",
    deck=("i1", MAX_CARDS),  # in dealing order; its tail is the stock
    origins=("i2", MAX_CARDS),  # by card, how it left the deck, as engine/recall.py packs it
    earlier_hands=("i8", MAX_SEATS),  # by seat, a hash of what it saw in a match's earlier hands
)

OWN = record(seat="i8", hand="i8", unnamed="i8", named="i8")
RECALL = record(origins=("i2", MAX_CARDS), earlier_hands="i8")  # one seat's share of those fields of SECRET


@lru_cache(maxsize=256)
def spec_of(rules: Rules) -> Array:
    """The rules as a one-element SPEC array, shared by all games with these rules."""
    deck, seats = rules.deck, range(rules.players)
    spec = np.zeros(1, SPEC)
    first_cards = sum(1 << card for card in range(0, len(deck.cards), deck.book_size))
    worded = {f"{name}_{getattr(rules, name)}": True for name, option in OPTION_TABLE.items() if option.words}
    for name in SPEC.names or ():
        if isinstance(value := getattr(rules, name, worded.get(name)), int) and name != "refill":
            spec[name] = value
    spec["cards"], spec["books"], spec["book_size"] = len(deck.cards), len(deck.books), deck.book_size
    spec["askable"], spec["refill"] = len(rules.askable), min(rules.refill, MAX_CARDS)
    spec["first_cards"], spec["last_cards"] = first_cards, first_cards << (deck.book_size - 1)
    spec["turn_to_asked"] = rules.after_miss == "asked"
    spec["book_of"] = np.arange(MAX_CARDS) // deck.book_size
    for seat in seats:
        spec["side_of"][0, seat] = rules.side(seat)
        spec["team_of"][0, seat] = sum(1 << other for other in seats if rules.side(other) == rules.side(seat))
    return spec
