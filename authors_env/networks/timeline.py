"""Replays the window of events, to set each ask beside what its seat could have asked for at that moment.

The belief says which deals are possible, and a player's choices say which are likely. A book looks the same to the
table from one of its events to the next, so each book has a short list of states: one before its first event, and one
after each. All the states of a batch lie along one axis, ordered by book, row and time. Running sums along that axis
then replay every book at once, with no loop, so that the network still exports.

Checkpoints depend on every line here, and on the order of the names.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from authors_env.networks.features import Named, pick
from authors_env.networks.planes import BOOK, DEAL, FADING, HIT, LUCKY, MISS, Planes
from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import EVENT_COLUMNS


class Timeline(NamedTuple):
    """The asks of all seats but the observer, each paired with every book that is still in play.

    A "view" is what one seat had to go on in one state of a book.
    """

    asks: Tensor  # [feature, ask]: the asker's view of the book that it chose, and what came of the ask
    pairs: Tensor  # [feature, pair]: its view of the pair's book at that moment
    pair_ask: Tensor  # [pair]
    pair_place: Tensor  # [pair]: the asker and the book, as an index into `now`
    now: Tensor  # [feature, seat and book]: the latest views


class _States(NamedTuple):
    """For each state: where it is, and the event that led to it."""

    place: Tensor  # the book and the row, as one index
    event: Named
    at_event: Tensor  # [book, event]: the state that the book was in after the event
    first: Tensor  # [place]: its first state
    last: Tensor

    def so_far(self, values: Tensor) -> Tensor:
        """The running sum along the last axis, within each book and row."""
        total = values.cumsum(-1)
        return total - pick(total, pick(self.first, self.place))


def _is_ask(kind: Tensor) -> Tensor:
    return (kind >= HIT) & (kind <= LUCKY)


def _list_events(planes: Planes) -> Named:
    """The asks and laid books of each row's hand, oldest first. An empty event before them stands for the start."""
    window = torch.nn.functional.pad(planes.parts["events"], (0, 0, 0, 0, 0, 1))
    ages, columns, count = window.shape
    kind, is_start = window[:, EVENT_COLUMNS.index("kind")], torch.arange(ages, device=window.device) == ages - 1
    in_this_hand = (kind == DEAL).float().cumsum(0) == 0
    row, time = (in_this_hand & (_is_ask(kind) | (kind == BOOK)) | is_start[:, None]).flip(0).T.nonzero().unbind(1)
    age = ages - 1 - time
    places = (age * columns + torch.arange(columns, device=row.device)[:, None]) * count + row
    events = dict(zip(EVENT_COLUMNS, pick(window.flatten(), places.flatten()).view(columns, -1), strict=True))
    return events | {"row": row, "age": age.float()}


def _list_states(events: Named, books: int, count: int) -> _States:
    begins = (events["book"] == torch.arange(books, device=events["row"].device)[:, None]) | (events["kind"] == 0)
    book, index = begins.nonzero().unbind(1)
    event = {name: pick(events[name], index) for name in ("kind", "seat", "other", "cards", "row", "age")}
    first = (event["kind"] == 0).nonzero()[:, 0]
    last = torch.cat([first[1:], first.new_full((1,), book.shape[0])]) - 1
    at_event = (begins.flatten().cumsum(0) - 1).view_as(begins)
    return _States(book * count + event["row"], event, at_event, first, last)


class _Counts(NamedTuple):
    """For each state, numbers of the book's cards."""

    moved: Tensor  # those that the event's seat got
    moved_again: Tensor  # those of them that had been seen to move before
    narrowed: Tensor  # those that have never moved, and have been asked for in vain


def _count_cards(spec: NetworkSpec, states: _States) -> _Counts:
    kind = states.event["kind"]
    shifted = (states.event["cards"] / 2.0 ** torch.arange(spec.rules.deck.book_size + 1).to(kind)[:, None]).floor()
    named = shifted[:-1] - 2 * shifted[1:]  # the bits of `cards`, as [card, state]
    moves = named * ((kind == HIT) | (kind == LUCKY)).float()
    times_moved, misses = states.so_far(moves), states.so_far(named * (kind == MISS).float())
    narrowed = (1 - times_moved).relu() * misses.clamp(max=1)
    return _Counts(moves.sum(0), (moves * (times_moved - 1).clamp(max=1)).sum(0), narrowed.sum(0))


def _views(spec: NetworkSpec, planes: Planes, states: _States) -> Named:
    """[seat, state]. All but `held`, and what follows from it, is as the table saw it in that state."""
    size, kind = spec.rules.deck.book_size, states.event["kind"]
    seats = torch.arange(spec.rules.players).to(kind)[:, None]
    # These are one-hot. A comparison would be slower, since its result has to be converted.
    asker, asked = ((1 - (states.event[name] - seats).abs()).relu() for name in ("seat", "other"))
    hit, missed = (kind == HIT).float(), _is_ask(kind).float() * (kind != HIT)
    moved, moved_again, narrowed = _count_cards(spec, states)
    gained = states.so_far(asker * (moved - size * (kind == BOOK)) - asked * (hit * moved))
    shown = states.so_far(asker * moved - asked * (hit * moved_again))
    entered = states.so_far(asker * (hit + missed)).clamp(max=1)

    # With hindsight, the seat held what it is believed to hold now, less what it has gained since.
    dealt = planes.chance.sum(2).flatten(1) - pick(gained, states.last)
    held = torch.maximum(pick(dealt, states.place) + gained, shown)
    elsewhere, askers, holds_any = shown.sum(0) - shown, entered.sum(0), held.clamp(max=1)
    return {
        "held": held * (2 / size),
        "holds_any": holds_any,
        "completing": 2 * holds_any * (held + elsewhere - size).clamp(max=0).exp(),
        "shown": shown * (2 / size),
        "shown_elsewhere": elsewhere * (2 / size),
        "entered": entered,
        "other_askers": (askers - entered) / 2,
        "untouched": (1 - askers).relu().expand_as(held),
        "just_hit": asker * hit,
        "missed": states.so_far(asker * missed).clamp(max=2),
        "denied": states.so_far(asked * missed).clamp(max=2),
        "narrowed": narrowed.expand_as(held),
    }


def replay(spec: NetworkSpec, planes: Planes, book_places: Tensor) -> Timeline:
    """The timeline of each row's hand. One longer than the window is replayed from the oldest event that is left.

    `book_places` lists the books in play, by their places in a plane of [book, row].
    """
    events, in_play = _list_events(planes), planes.parts["in_play"]
    books, count = in_play.shape
    states = _list_states(events, books, count)
    views = torch.stack(list(_views(spec, planes, states).values()))

    def view_before(event: Tensor, book: Tensor) -> Tensor:
        state = pick(states.at_event.flatten(), book * states.at_event.shape[1] + event - 1)
        return pick(views.flatten(1), pick(events["seat"], event).long() * views.shape[2] + state)

    ask = (_is_ask(events["kind"]) & (events["seat"] > 0)).nonzero()[:, 0]
    kind, row, seat, book, age = (pick(events[name], ask) for name in ("kind", "row", "seat", "book", "age"))
    outcome = torch.stack([(kind == HIT).float(), FADING**age, (age / 32).clamp(max=2)])

    pair_book, pair_ask = pick(in_play, row).nonzero().unbind(1)
    is_chosen = (pair_book == pick(book, pair_ask)).float()
    listed = torch.arange(book_places.shape[0], device=row.device)
    place_in_list = listed.new_zeros(books * count).scatter(0, book_places, listed)
    pair_number = pick(place_in_list, pair_book * count + pick(row, pair_ask))
    return Timeline(
        torch.cat([view_before(ask, book.long()), outcome]),
        torch.cat([view_before(pick(ask, pair_ask), pair_book), is_chosen[None]]),
        pair_ask,
        pick(seat.long(), pair_ask) * listed.shape[0] + pair_number,
        pick(views, pick(states.last, book_places)).flatten(1),
    )
