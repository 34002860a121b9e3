"""Replays the window of events, to set each ask beside what its seat could have asked for at that moment.

The belief says which deals are possible, and a player's choices say which are likely. A book looks the same to the
table from one of its events to the next, so each book has a short list of states: one before its first event, and one
after each. All the states of a batch lie along one axis, ordered by row, book and time. Running sums along that axis
then replay every book at once, with no loop, so that the network still exports.

Checkpoints depend on every line here, and on the order of the names.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from authors_env.networks.features import Named, pick, product, sure
from authors_env.networks.planes import BOOK, DEAL, FADING, FIRST_CLAIM, HIT, LUCKY, Planes
from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import EVENT_COLUMNS


class Timeline(NamedTuple):
    """A "view" is one seat's prospects in one state of a book. The other tensors index the views."""

    views: Tensor  # [feature, seat and state]
    asks: Tensor  # [feature, ask], for the asks in the window
    asker: Tensor  # [ask]: the seat and the row, as one index
    book: Tensor  # [ask]
    chosen: Tensor  # [ask]: the asker's view of that book just before
    others: Tensor  # [ask, book]: its view of each other book then; one past the last view where there was none
    latest: Tensor  # [seat, row and book]: each seat's view of each book now
    cards: Tensor  # [feature, seat, card of the book, row and book]


class _States(NamedTuple):
    """For each state: where it is, and the event that led to it."""

    row: Tensor
    book: Tensor
    time: Tensor  # 0 before the book's first event, and the window's length for the newest event
    event: Named
    at_time: Tensor  # [row, book, time]: the state that the book was in
    first: Tensor  # the first state of the same row and book
    last: Tensor

    def so_far(self, values: Tensor) -> Tensor:
        """The running sum along the last axis, within each row and book."""
        total = values.cumsum(-1)
        return total - pick(total, self.first)


def _one_hot(seat: Tensor, seats: int) -> Tensor:
    """From [...] to [seat, ...]."""
    return (seat == torch.arange(seats, device=seat.device).view(-1, *[1] * seat.ndim)).float()


def _is_ask(kind: Tensor) -> Tensor:
    return (kind >= HIT) & (kind <= LUCKY)


def _list_states(spec: NetworkSpec, planes: Planes) -> _States:
    # An empty event before the oldest stands for the start.
    events = torch.nn.functional.pad(planes.parts["events"], (0, 0, 0, 0, 0, 1))
    kind, book = (events[:, EVENT_COLUMNS.index(name)] for name in ("kind", "book"))
    in_this_hand = (kind == DEAL).float().cumsum(0) == 0
    changes_a_book = in_this_hand & (_is_ask(kind) | (kind == BOOK) | (kind >= FIRST_CLAIM))
    changed = torch.where(changes_a_book, book, -1).flip(0).T

    window, count = events.shape[0] - 1, events.shape[2]
    books = torch.arange(len(spec.rules.deck.books), device=kind.device)
    is_start = torch.arange(window + 1, device=kind.device) == 0
    begins = (changed.contiguous()[:, None] == books[:, None]) | is_start
    row, book, time = begins.nonzero().unbind(1)
    at_time = (begins.flatten().int().cumsum(0, dtype=torch.int32) - 1).view_as(begins)

    place = (window - time) * count + row
    event = dict(zip(EVENT_COLUMNS, pick(events.transpose(0, 1).flatten(1), place), strict=True))
    first, last = (pick(at_time[:, :, end].flatten().long(), row * books.shape[0] + book) for end in (0, -1))
    return _States(row, book, time, event, at_time, first, last)


class _Cards(NamedTuple):
    """[seat, card, state], or without the seat. All but `held` is as the table saw it in that state."""

    named: Tensor  # [card, state]: what the event asked for
    hidden: Tensor  # [card, state]: nobody has been seen to get it
    shown: Tensor  # the seat got it last
    possible: Tensor  # it is hidden, and the seat has not been seen to lack it
    held: Tensor  # with hindsight, the chance that the seat held it then


def _follow_cards(spec: NetworkSpec, planes: Planes, states: _States) -> _Cards:
    rules, event = spec.rules, states.event
    kind, seat, other = event["kind"], event["seat"], event["other"]
    bit_values = 2.0 ** torch.arange(rules.deck.book_size, device=kind.device)[:, None]
    named = (event["cards"] / bit_values).floor() % 2

    # Laying a book shows its cards, as if the seat got them from itself. A lucky card comes from the stock.
    moves = named * ((kind == HIT) | (kind == LUCKY)) + (kind == BOOK)
    giver = torch.where(kind == LUCKY, rules.players, other)
    times_moved = states.so_far(moves)
    first_move = moves * (times_moved == 1)
    # Seats are counted from 1 in these sums, so that 0 is nobody.
    holder = states.so_far(moves * (seat - giver) + first_move * (giver + 1)) - 1
    first_holder = pick(states.so_far(first_move * (giver + 1)), states.last) - 1
    hidden, shown = (times_moved == 0).float(), _one_hot(holder, rules.players)

    lacking = _one_hot(other, rules.players) * _is_ask(kind)
    if rules.ask == "card" and not rules.bluff:
        lacking = lacking + _one_hot(seat, rules.players) * _is_ask(kind)
    lacks = states.so_far(lacking[:, None] * (named if rules.ask == "card" else torch.ones_like(named)))

    believed = pick(planes.chance.transpose(1, 2).flatten(2), states.book * planes.chance.shape[3] + states.row)
    dealt = torch.addcmul(_one_hot(first_holder, rules.players), believed, (first_holder < 0).float())
    return _Cards(named, hidden, shown, hidden * (lacks == 0), torch.addcmul(shown, hidden, dealt))


def _catch_chance(cards: _Cards, candidates: Tensor) -> Tensor:
    """[seat, card, state]: that the seat's ask would hit, if a hidden card is with one of the other `candidates`."""
    others = candidates.sum(0) - candidates
    return (1 - cards.hidden) - cards.shown + others.clamp(max=1) / others.clamp(min=1)


def _views(states: _States, cards: _Cards, entered: Tensor, catch: Tensor) -> Named:
    """[seat, state]: how well an ask in the book would have gone for the seat."""
    scale = 2 / cards.hidden.shape[0]
    askers = entered.sum(0)
    missing, shown = 1 - cards.held, cards.shown.sum(1)
    catch_from_askers = torch.maximum(catch, _catch_chance(cards, cards.possible * entered[:, None]))
    just_hit = _one_hot(states.event["seat"], entered.shape[0]) * (states.event["kind"] == HIT)
    return {
        "shown": shown * scale,
        "shown_elsewhere": (shown.sum(0) - shown) * scale,
        "possible": cards.possible.sum(1) * scale,
        "held": cards.held.sum(1) * scale,
        "surely_held": sure(cards.held).sum(1) * scale,
        "holds_any": 1 - product(missing, 1),
        "entered": entered,
        "other_askers": (askers - entered) / 2,
        "untouched": (askers == 0).float().expand_as(entered),
        "just_hit": just_hit,
        "best_catch": (catch * missing).amax(1),
        "completing": 2 * product(torch.addcmul(cards.held, missing, catch), 1),
        "completing_from_askers": 2 * product(torch.addcmul(cards.held, missing, catch_from_askers), 1),
        "completing_as_seen": 2 * product(cards.shown + catch_from_askers, 1),
    }


def _cards_passed_over(named: Tensor, catch: Tensor, place: Tensor, places: int) -> Tensor:
    """[feature, card, place], from [card, ask]. Who asks for a hard card before an easy one probably holds that."""
    easier_by = catch - (catch * named).amax(0)
    by_ask = torch.stack([1 - named, 3 * easier_by, (easier_by >= 0) * (1 - named)])
    empty = by_ask.new_zeros(*by_ask.shape[:2], places)
    return empty.scatter_reduce(2, place.expand_as(by_ask), by_ask, "amax")


def replay(spec: NetworkSpec, planes: Planes) -> Timeline:
    """The timeline of each row's hand. One longer than the window is replayed from the oldest event that is left."""
    states = _list_states(spec, planes)
    cards = _follow_cards(spec, planes, states)
    seats, (count, books, times) = spec.rules.players, states.at_time.shape
    kind, total = states.event["kind"], states.row.shape[0]
    asking = _one_hot(states.event["seat"], seats) * _is_ask(kind)
    entered, catch = states.so_far(asking).clamp(max=1), _catch_chance(cards, cards.possible)

    after = _is_ask(kind).nonzero()[:, 0]
    row, book, time, seat = (pick(each, after) for each in (*states[:3], states.event["seat"].long()))
    chosen = seat * total + after - 1
    all_books = torch.arange(books, device=row.device)
    then = pick(states.at_time.flatten(), ((row * books * times + time)[:, None] + all_books * times).flatten()).long()
    is_gone = pick((kind == BOOK) | (kind >= FIRST_CLAIM), then).view(-1, books)
    others = torch.where(
        is_gone | (all_books == book[:, None]), seats * total, then.view(-1, books) + seat[:, None] * total
    )

    named, its_catch = pick(cards.named, after), pick(catch.transpose(0, 1).flatten(1), chosen)
    age = times - 1 - time
    asks = {
        "hit": (pick(kind, after) == HIT).float(),
        "catch": (its_catch * named).amax(0),
        "recent": FADING**age,
        "age": (age / 32).clamp(max=2),
    }
    now = states.at_time[:, :, -1].flatten().long()
    passed = _cards_passed_over(named, its_catch, (seat * count + row) * books + book, seats * count * books)
    return Timeline(
        torch.stack(list(_views(states, cards, entered, catch).values())).flatten(1),
        torch.stack(list(asks.values())),
        seat * count + row,
        book,
        chosen,
        others,
        now + total * torch.arange(seats, device=row.device)[:, None],
        passed.unflatten(2, (seats, -1)).transpose(1, 2),
    )
