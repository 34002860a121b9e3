"""How each seat has treated each book, from the window of events: the evidence of what it chose not to ask for.

Time is counted in the seat's own turns, since each turn in which it let a book lie says that it holds little of it.
Checkpoints depend on every line here, and on the order of the names.
"""

import torch
from torch import Tensor

from authors_env.networks.planes import HIT, LUCKY, MISS, Planes, by_seat_and_book
from authors_env.networks.spec import NetworkSpec


def habits(spec: NetworkSpec, planes: Planes, book_number: Tensor, book_row: Tensor) -> Tensor:
    """[feature, seat, book], for the books that these two name."""
    kind, seat, _, book, _, _ = planes.parts["events"].unbind(1)
    (window, count), seats = kind.shape, spec.rules.players
    ages = torch.arange(window, device=kind.device)[:, None]
    is_ask, is_miss = ((kind >= HIT) & (kind <= LUCKY)).float(), (kind == MISS).float()

    def greatest(by: Tensor, values: Tensor) -> Tensor:
        plane = by_seat_and_book(spec, by, book, values, "amax").flatten(1)
        return plane.gather(1, (book_number * count + book_row).expand(seats, -1))

    # Each is a number of events back from now, or else 0.
    first_ask, first_hit = greatest(seat, is_ask * (ages + 1)), greatest(0 * seat, (kind == HIT) * (ages + 1.0))[:1]
    # And these are the whole window where there was none.
    last_ask, last_miss = (window - greatest(seat, each * (window - ages)) for each in (is_ask, is_miss))
    opening, entered = first_ask.amax(0, keepdim=True), (first_ask > 0).float()

    ended = (seat == torch.arange(seats, device=kind.device)[:, None, None]) * is_miss
    turns = torch.nn.functional.pad(ended.cumsum(1), (0, 0, 1, 0)).flatten(1)

    def turns_since(events_back: Tensor) -> Tensor:
        return turns.gather(1, (events_back.long() * count + book_row).expand(seats, -1))

    in_all = turns_since(torch.full_like(opening, window))
    spans = {
        "since_any_ask": turns_since(last_ask.amin(0, keepdim=True)),
        "since_first_hit": turns_since(first_hit),
        "since_opening": turns_since(opening),
        "since_own_ask": turns_since(last_ask),
        "before_own_ask": (in_all - turns_since(first_ask)) * entered,
    }
    others = {
        "turns": in_all.clamp(max=6) / 3,
        "opened": entered * (first_ask == opening),
        "last_missed": entered * (last_miss == last_ask),
    }
    return torch.stack([*(span.clamp(max=3) / 2 for span in spans.values()), *others.values()])
