"""What the `cards` network reads: a row for the table, for each book that one can play for, for each opponent in such
a book, and for each legal ask.

No feature names a rank, a suit or a number of seats, so the same weights serve every table.
Checkpoints depend on every line here, and on the order of the names.
"""

import functools
from typing import NamedTuple

import torch
from torch import Tensor

from authors_env.networks.planes import Planes
from authors_env.networks.spec import NetworkSpec
from authors_env.rules import Rules

CERTAIN = 0.9999
TEAMMATES = slice(2, None, 2)
# A seat that must hold one of a book's unplaced cards is expected to hold one, or as the belief is rough, nearly.
_SUSPECTED = 0.6
Named = dict[str, Tensor]


class Claims(NamedTuple):
    prior: Tensor  # [book]: the logarithm of the chance of a right claim
    hopeless: Tensor  # [book]: whether the team cannot hold it all
    doubtful: Tensor  # [book]: whether the opponents are suspected of holding some
    seats: Tensor  # [n, seat, feature], to name a holder or to pass
    seat_prior: Tensor
    hopeless_seats: Tensor  # [n, seat]: whether naming it would spoil the claim
    doubtful_seats: Tensor  # [n, seat]: whether it would give a seat more, or fewer, cards than are believed


class Features(NamedTuple):
    table: Tensor  # [n, feature]
    books: Tensor  # [book, feature]
    book_row: Tensor  # each book's row of the batch
    book_number: Tensor  # and its place in the deck
    targets: Tensor  # [opponent and book, feature]
    asks: Tensor  # [legal ask, feature]
    ask_target: Tensor  # each ask's row of `targets`
    ask_place: Tensor  # and its place among all the batch's asks
    ask_prior: Tensor  # the logarithm of the chance of a hit
    claims: Claims | None  # where there are teams
    in_play: Tensor  # [n, book of the deck]


def product(factors: Tensor, dim: int) -> Tensor:
    """Quicker than `prod` over an axis as short as a book."""
    return functools.reduce(torch.mul, factors.unbind(dim))


def sure(chance: Tensor) -> Tensor:
    return (chance + (1 - CERTAIN)).floor()


def ask_prior(hit: Tensor) -> Tensor:
    """A sure miss is a way to wait, and must stay likely enough to be tried."""
    return (hit + 0.15).log()


def at(places: Tensor, *planes: Tensor) -> list[Tensor]:
    return [plane.flatten().index_select(0, places) for plane in planes]


def pick(values: Tensor, places: Tensor) -> Tensor:
    """As `index_select` on the last axis, where `gather` is the faster."""
    return values.gather(-1, places.expand(*values.shape[:-1], -1))


def by_seat(places: Tensor, planes: Named) -> Named:
    """From [seat, ...] to [seat, place]."""
    return {name: pick(plane.flatten(1), places) for name, plane in planes.items()}


def holdings_of(planes: Planes, seats: slice) -> Named:
    """[seat, book, n]: what each of these seats may hold of each book."""
    chance, spotted = planes.chance[seats], planes.public.amax(0)
    absent, scale = 1 - chance, 2 / chance.shape[2]
    any_card = torch.maximum(1 - product(absent, 2), planes.holds_some[seats])
    placed = sure(planes.public).sum(2)
    return {
        "expected": chance.sum(2) * scale,
        "certain": sure(chance).sum(2) * scale,
        "any_card": any_card,
        "surely_some": planes.holds_some[seats],
        "asked": planes.asked[seats].sqrt() / 2,
        "recency": planes.recency[seats],
        "passed_over": planes.missed_since[seats] * (placed.sum(0) - placed[seats]) * scale * any_card,
        "finishing": product(torch.addcmul(chance, absent, spotted), 2) * any_card,
    }


def standings_of(spec: NetworkSpec, planes: Planes, holdings: Named, seats: slice) -> Named:
    """[seat, n]: how each of these seats stands, whatever the book."""
    rules, parts = spec.rules, planes.parts
    sizes, scores = parts["hand_sizes"][seats], parts["books"].repeat(rules.players // rules.sides, 1)
    playing = (sizes > 0).float()
    order = playing.cumsum(0)
    return {
        "moves_next": playing * (order == 1),
        "moves_last": playing * (order == order[-1]),
        "hand_size": sizes / 10,
        "lead": (scores[seats] - scores[0]) / 4,
        "threat": holdings["finishing"].sum(1) / 2,
        "outlook": (scores[seats] - scores[0]) / 4 + holdings["expected"].square().sum(1) / 8,
    }


def _pooled(holdings: Named, standings: Named) -> Named:
    """From [seat, book] to [book]: the opponents' holdings, seen four ways."""
    expected = holdings["expected"]
    longest = (expected >= expected.amax(0) - 1e-4).float()
    longest, following = longest / longest.sum(0), standings["moves_next"]
    pooled = {f"longest_{name}": (longest * plane).sum(0) for name, plane in standings.items()}
    for name, plane in holdings.items():
        pooled |= {f"total_{name}": plane.sum(0), f"longest_{name}": (longest * plane).sum(0)}
        pooled[f"next_{name}"] = (following * plane).sum(0)
    return pooled | {f"most_{name}": holdings[name].amax(0) for name in ("any_card", "recency", "finishing")}


def table_of(spec: NetworkSpec, planes: Planes, standings: Named) -> Named:
    """[n]: the score, and how far the hand has come."""
    rules, parts = spec.rules, planes.parts
    mine, best, left = parts["books"][0], parts["books"][1:].amax(0), parts["in_play"].sum(0)
    totals = parts.get("totals", parts["books"])
    lead, zero = totals[0] - totals[1:].amax(0), torch.zeros_like(mine)
    return {
        "books": mine / 4,
        "best_other_books": best / 4,
        "books_left": left / 8,
        "best_other_outlook": standings["outlook"].amax(0),
        "threat": standings["threat"].sum(0),
        "lead": lead.clamp(-1, 1),
        "lead_per_book_left": 2 * (lead / (left + 1)).clamp(-1, 1),
        "cannot_win": (lead + left < 0).float(),
        "cannot_lose": (lead > left).float(),
        "hand_size": parts["hand_sizes"][0] / 10,
        "stock": parts["stock"][0] / 20,
        "no_stock": (parts["stock"][0] == 0).float(),
        "opponents_playing": (standings["hand_size"] > 0).float().sum(0) / 3,
        "misses": planes.misses.clamp(max=16) / 8,
        "seats": zero + 4 / rules.players - 1,
        "asked_moves_next": zero + (rules.after_miss == "asked"),
        "final_claimer": parts["final_claimer"][0] if rules.teams else zero,
    }


def _hopeless_claims(planes: Planes, claimable: Tensor) -> Tensor:
    """[book, n]. Each card may be ours, and yet an opponent must hold one of them, or our hands lack the room."""
    sizes, possible = planes.parts["hand_sizes"][:, None], (planes.chance > 0).sum(2)
    least = torch.maximum(sure(planes.chance).sum(2), planes.holds_some)
    most = torch.minimum(possible, sizes - (least.sum(1, keepdim=True) - least))
    theirs = torch.maximum(least, sizes - (possible.sum(1, keepdim=True) - possible))[1::2]
    return (claimable == 0) | (theirs.amax(0) > 0) | (most[::2].sum(0) < planes.chance.shape[2])


def _crowds_out(owed: Tensor, in_book: Tensor, to_come: Tensor) -> Tensor:
    """[seat, n]: whether naming it would leave too few of the cards `to_come` for the seats that are `owed` one."""
    due = owed * (((in_book * to_come).sum(1) == 0) | (owed.sum(0) > to_come.sum(0)))
    return due.amax(0) > due


def _seats(planes: Planes) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """[n, seat, feature] for naming a holder or passing; each seat's prior; and whether it is hopeless, doubtful."""
    parts = planes.parts
    naming, named = parts["claim_card"].sum(0), parts["claim_holders"].sum(0)
    in_book = (planes.chance * parts["claim_book"][:, None]).sum(1)
    # The belief knows nothing of the cards named so far, and would name a seat for more than its hand has room for.
    to_come = (1 - parts["claim_holders"].sum(1)) * (1 - parts["claim_card"])
    elsewhere = torch.maximum(sure(planes.chance).sum(2), planes.holds_some) * (1 - parts["claim_book"])
    room = parts["hand_sizes"] - named - elsewhere.sum(1) - (sure(in_book) * to_come).sum(1)
    holds = (in_book * parts["claim_card"]).sum(1) * (room > 0)
    features = {
        "naming": naming.expand_as(holds),
        "holds_the_card": holds,
        "expected_in_book": in_book.sum(1) / 3,
        "named_so_far": named / 3,
        "room": room.clamp(0, 4) / 2,
        "hand_size": parts["hand_sizes"] / 10,
        "sure_cards": sure(planes.chance).sum((1, 2)) / 5,
        "books_shown": planes.holds_some.sum(1) / 3,
    }
    # A seat that must hold some of the book has to be named, before the cards that it may hold run out.
    owed = (planes.holds_some * parts["claim_book"]).sum(1) * (named == 0)
    hopeless = (holds == 0) | _crowds_out(owed, in_book, to_come)
    # The observation does not say who must hold an unplaced card beside a placed one, but the belief shows it.
    unplaced = 1 - sure(in_book).amax(0)
    expected, given = (in_book * unplaced).sum(1), (parts["claim_holders"] * unplaced[:, None]).sum(0)
    ours = (torch.arange(holds.shape[0], device=holds.device) % 2 == 0)[:, None]
    suspected = ours & (expected >= _SUSPECTED) & (given == 0)
    doubtful = _crowds_out(suspected.float(), in_book, to_come * unplaced) | (given >= (expected - 0.2).clamp(min=1))
    return torch.stack(list(features.values())).permute(2, 1, 0), (holds + 0.002).log().T, hopeless.T, doubtful.T


def claims_of(planes: Planes, claimable: Tensor, book_places: Tensor) -> Claims:
    doubtful = planes.chance[1::2].sum((0, 2)) >= _SUSPECTED
    chance, hopeless, doubtful = at(book_places, claimable, _hopeless_claims(planes, claimable), doubtful)
    return Claims((chance + 0.002).log(), hopeless, doubtful, *_seats(planes))


def opponents_of(rules: Rules) -> slice:
    """The seats of the observer's opponents."""
    return slice(1, None, 2 if rules.teams else 1)


def own_books(spec: NetworkSpec, planes: Planes) -> Named:
    """[book, n]: what the observer's side holds of each book, and its chances of getting the rest."""
    rules, size = spec.rules, spec.rules.deck.book_size
    hand, seen, likeliest = planes.chance[0], planes.public[0], planes.chance[opponents_of(rules)].amax(0)
    team = planes.chance[::2] if rules.teams else hand[None]
    ours, held, claimable = team.sum(0), hand.sum(1), product(team.amax(0), 1)
    completing = product(ours + likeliest, 1)
    hardest = (ours + likeliest).amin(1)
    own = {
        "held": held * (2 / size),
        "one_missing": (held == size - 1).float(),
        "two_missing": (held == size - 2).float(),
        "exposed": sure(seen).sum(1) * (2 / size),
        "suspected": (seen * hand).sum(1) * (2 / size),
        "shown_some": planes.holds_some[0],
        "asked": planes.asked[0].sqrt() / 2,
        "recency": planes.recency[0],
        "sure_hits": sure(likeliest).sum(1) * (2 / size),
        "best_hit": likeliest.amax(1),
        "hardest_card": hardest,
        "completing": completing,
        "completing_root": completing.sqrt(),
    }
    if rules.teams:
        own |= {"with_teammates": (ours.sum(1) - held) * (2 / size), "ours": product(ours, 1), "claimable": claimable}
        own |= {"can_ask": held.clamp(max=1), "teammates_shown": planes.holds_some[TEAMMATES].sum(0)}
    return own


def describe(spec: NetworkSpec, planes: Planes, mask: Tensor) -> Features:
    rules, count = spec.rules, mask.shape[0]
    books, opponents = len(rules.deck.books), opponents_of(rules)
    holdings = holdings_of(planes, opponents)
    standings = standings_of(spec, planes, holdings, opponents)

    own = own_books(spec, planes)
    # Without claims nothing can be done about a book of which one holds no card, so only the table's row tells of it.
    open_to_us = planes.parts["in_play"] > 0 if rules.teams else own["held"] > 0
    book_number, book_row = open_to_us.nonzero().unbind(1)
    book_places = book_number * count + book_row
    their_holdings, their_standings = by_seat(book_places, holdings), by_seat(book_row, standings)

    # An ask is for a card, or for a rank, which is here a book of one card.
    hits = planes.chance[opponents] if rules.ask == "card" else holdings["any_card"][:, :, None]
    onlooker = planes.public[opponents] if rules.ask == "card" else planes.public[opponents].amax(2, keepdim=True)
    items = hits.shape[2]
    # The place of each ask that there could be in those books, as [seat, book, item].
    seats = torch.arange(rules.players - 1, device=mask.device)[:: opponents.step, None, None]
    first = (book_row * rules.num_asks + book_number * items)[:, None] + torch.arange(items, device=mask.device)
    places = first + seats * (books * items)
    legal = mask[:, : rules.num_asks].flatten().index_select(0, places.flatten()).view_as(places)
    target, book, item = legal.nonzero().unbind(1)
    of_book, row, number = (each.index_select(0, book) for each in (book_places, book_row, book_number))
    of_item = (number * items + item) * count + row
    of_ask = target * (books * items * count) + of_item
    of_target = target * book_row.shape[0] + book
    hit, foreseen = at(of_ask, hits, onlooker)
    best, anywhere = at(of_item, hits.amax(0), hits.sum(0))
    prior = ask_prior(hit)
    asks = {
        "hit": hit,
        "log_hit": prior,
        "sure_hit": sure(hit),
        "sure_miss": (hit == 0).float(),
        "foreseen": foreseen,
        "below_best_seat": 2 * (best - hit),
        "above_hardest_card": 2 * (best - own["hardest_card"].flatten().index_select(0, of_book)),
        "with_other_opponents": anywhere - hit,
    }
    return Features(
        torch.stack(list(table_of(spec, planes, standings).values())).T,
        torch.stack([*at(book_places, *own.values()), *_pooled(their_holdings, their_standings).values()]).T,
        book_row,
        book_number,
        torch.stack([*their_holdings.values(), *their_standings.values()]).flatten(1).T,
        torch.stack(list(asks.values())).T,
        of_target,
        places.flatten().index_select(0, of_target * items + item),
        prior,
        claims_of(planes, own["claimable"], book_places) if rules.teams else None,
        planes.parts["in_play"].T,
    )
