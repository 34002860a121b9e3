"""What the `reader` network is told: a row for the table and for each book in play, and in each such book, a row for
each seat and a cell for each seat and card.

No feature names a rank, a suit or a number of seats, so the same weights serve every table.
Checkpoints depend on every line here, and on the order of the names.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from authors_env.networks.features import (
    Claims,
    Named,
    at,
    by_seat,
    claims_of,
    holdings_of,
    opponents_of,
    own_books,
    pick,
    standings_of,
    table_of,
)
from authors_env.networks.planes import Planes
from authors_env.networks.spec import NetworkSpec
from authors_env.networks.teammates import team_books
from authors_env.networks.timeline import Timeline, replay


class ReaderFeatures(NamedTuple):
    table: Tensor  # [n, feature]
    books: Tensor  # [feature, book]
    book_row: Tensor  # each book's row of the batch
    book_number: Tensor  # and its place in the deck
    seats: Tensor  # [feature, seat, book]
    chance: Tensor  # [seat, card, book]: the belief
    public: Tensor  # [seat, card, book]: an onlooker's belief
    timeline: Timeline
    claims: Claims | None  # where there are teams


def _roles(spec: NetworkSpec, planes: Planes) -> Named:
    """[seat, n]: who each seat is to the observer, and how it stands."""
    rules, parts = spec.rules, planes.parts
    sizes, scores = parts["hand_sizes"], parts["books"].repeat(rules.players // rules.sides, 1)
    seat = torch.arange(rules.players, device=sizes.device)[:, None].expand_as(sizes)
    playing = ((sizes > 0) & (seat > 0)).float()
    order = playing.cumsum(0)
    return {
        "observer": (seat == 0).float(),
        "opponent": (seat % rules.sides != 0).float(),
        "moves_next": playing * (order == 1),
        "moves_last": playing * (order == order[-1]),
        "hand_size": sizes / 10,
        "unplaced_cards": (sizes - (planes.public > 0.9999).sum((1, 2))) / 8,
        "lead": (scores - scores[0]) / 4,
    }


def describe_for_reader(spec: NetworkSpec, planes: Planes) -> ReaderFeatures:
    """The features of a batch of observations that `split_observation` has cut into planes."""
    rules, count = spec.rules, planes.chance.shape[3]
    opponents = opponents_of(rules)
    holdings = holdings_of(planes, slice(None))
    standings = standings_of(spec, planes, {name: plane[opponents] for name, plane in holdings.items()}, opponents)
    own = own_books(spec, planes) | (team_books(planes) if rules.teams else {})

    book_row, book_number = (planes.parts["in_play"].T > 0).nonzero().unbind(1)
    book_places = book_number * count + book_row
    seats = by_seat(book_places, holdings) | by_seat(book_row, _roles(spec, planes))
    return ReaderFeatures(
        torch.stack(list(table_of(spec, planes, standings).values())).T,
        torch.stack(at(book_places, *own.values())),
        book_row,
        book_number,
        torch.stack(list(seats.values())),
        pick(planes.chance.transpose(1, 2).flatten(2), book_places),
        pick(planes.public.transpose(1, 2).flatten(2), book_places),
        replay(spec, planes, book_places),
        claims_of(planes, own["claimable"], book_places) if rules.teams else None,
    )
