"""An observation cut into named planes, alike at every observation level. The batch is always the last axis."""

from typing import NamedTuple

import torch
from torch import Tensor

from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import EVENT_COLUMNS

HIT, MISS, LUCKY = 1, 2, 3  # the kinds of event that are asks
BOOK, DEAL, FIRST_CLAIM = 5, 6, 9
FADING = 0.8  # what an event weighs against the one after it


class Planes(NamedTuple):
    parts: dict[str, Tensor]  # the observation's own parts
    chance: Tensor  # [seat, book, card, n]: that the seat holds the card; seat 0 is the observer
    public: Tensor  # the same for an onlooker
    asked: Tensor  # [seat, book, n]: how often the seat asked in the book
    recency: Tensor  # how lately it did
    missed_since: Tensor  # 1 where the seat has ended a turn since the book's cards last moved
    holds_some: Tensor  # 1 where the seat must hold a card of the book
    misses: Tensor  # [n]: the latest events that are all misses


def by_seat_and_book(spec: NetworkSpec, seat: Tensor, book: Tensor, values: Tensor, reduce: str) -> Tensor:
    """From [event, ..., n] to [seat, book, ..., n]."""
    seats, books = spec.rules.players, len(spec.rules.deck.books)
    place = (seat * books + book).long().expand_as(values)
    empty = values.new_zeros(seats * books, *values.shape[1:])
    return torch.unflatten(empty.scatter_reduce(0, place, values, reduce), 0, (seats, books))


def _known_from_events(spec: NetworkSpec, events: dict[str, Tensor], weight: Tensor) -> Tensor:
    """[seat, book, card, n]: 1 for whoever last got the card, -1 for those who have missed it since."""
    kind, seat, other, book, cards = (events[name][:, None] for name in ("kind", "seat", "other", "book", "cards"))
    bit_values = 2.0 ** torch.arange(spec.rules.deck.book_size, device=cards.device)[:, None]
    shown = (cards / bit_values).floor() % 2 * weight[:, None]
    got = by_seat_and_book(spec, seat, book, shown * ((kind == HIT) | (kind == LUCKY)), "amax")
    lacked = by_seat_and_book(spec, other, book, shown * (kind == MISS), "amax")
    return torch.where(got.amax(0) > 0, 2 * (got == got.amax(0)).float() - 1, -(lacked > 0).float())


def _spread(known: Tensor, parts: dict[str, Tensor]) -> Tensor:
    """Chances where there is no belief: an unplaced card is shared among the free places that it could be in."""
    holds = (known > 0).float()
    room = (parts["hand_sizes"] - holds.sum((1, 2))).clamp(min=0)[:, None, None] * (known == 0)
    unplaced = (1 - holds.amax(0)) * parts["in_play"][:, None]
    return (holds + unplaced * room / (room.sum(0) + parts["stock"]).clamp(min=1)) * parts["in_play"][:, None]


def split_observation(spec: NetworkSpec, observation: Tensor) -> Planes:
    unused = ("known", "exposed") if "belief" in spec.layout else ()
    # Copying a part out first makes its transpose faster: it is then read in order, and stays in the cache.
    parts = {
        name: observation[:, part.slice].contiguous().T.contiguous().unflatten(0, part.shape)
        for name, part in spec.layout.items()
        if name not in unused
    }
    if not spec.encoding.history_length:
        parts["events"] = observation.new_zeros(1, len(EVENT_COLUMNS), observation.shape[0])
    events = dict(zip(EVENT_COLUMNS, parts["events"].unbind(1), strict=True))
    ages = torch.arange(parts["events"].shape[0], device=observation.device)[:, None]
    is_ask = ((events["kind"] >= HIT) & (events["kind"] <= LUCKY)).float()
    recency = by_seat_and_book(spec, events["seat"], events["book"], is_ask * FADING**ages, "sum")
    lateness, nowhere = FADING**ages, torch.zeros_like(is_ask)
    moved = by_seat_and_book(spec, nowhere, events["book"], lateness * (events["kind"] == HIT), "amax")[:1]
    missed = by_seat_and_book(spec, events["seat"], nowhere, lateness * (events["kind"] == MISS), "amax")[:, :1]
    misses = torch.where(events["kind"] == MISS, ages.shape[0], ages).amin(0).float()

    by_book = len(spec.rules.deck.books), spec.rules.deck.book_size
    if "asked" in parts:
        asked, holds_some = parts["asked"], torch.cat([parts["exposed_some"][None], parts["holds_some"]])
    else:
        asked = by_seat_and_book(spec, events["seat"], events["book"], is_ask, "sum")
        holds_some = torch.zeros_like(asked)
    if "belief" in parts:
        chance, public = parts["belief"][:-1].unflatten(1, by_book), parts["table_belief"].unflatten(1, by_book)
    else:
        if "known" in parts:
            seen = torch.cat([parts["exposed"][None], parts["known"]]).unflatten(1, by_book)
        else:
            seen = _known_from_events(spec, events, is_ask / (1 + ages))
        hand = parts["hand"].unflatten(0, by_book)[None]
        chance = _spread(torch.cat([2 * hand - 1, torch.where(hand > 0, -1.0, seen[1:])]), parts)
        public = _spread(torch.cat([seen[:1], seen[1:].clamp(min=0)]), parts)
    return Planes(parts, chance, public, asked, recency, (missed > moved).float(), holds_some, misses)
