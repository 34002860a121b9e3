"""What `deep-cards` reads of its own team: each teammate's cards, the claim under way, and what an ask would tell them.

Checkpoints depend on every line here, and on the order of the names.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from authors_env.networks.features import TEAMMATES, Features, Named, at, by_seat, holdings_of, product, sure
from authors_env.networks.planes import Planes
from authors_env.networks.spec import NetworkSpec


class Team(NamedTuple):
    teammates: Tensor  # [feature, teammate, book]
    books: Tensor  # [feature, book]
    asks: Tensor  # [feature, legal ask]


def _chance_of_the_claim(planes: Planes) -> Tensor:
    """[n]: that the holders named so far are right, and so is the likeliest for each other card."""
    holds = (planes.chance[::2] * planes.parts["claim_book"][:, None]).sum(1)
    named = planes.parts["claim_holders"].transpose(0, 1)[::2]
    return product((named * holds).sum(0) + (1 - named.sum(0)) * holds.amax(0), 0)


def team_books(planes: Planes) -> Named:
    """[book, n]: whether the team surely has each book, and how the open claim stands."""
    ours, claiming = planes.chance[::2], planes.parts["claim_book"]
    return {
        # A claim is paid up to six moves later. Unless the value sees it coming, a rash one gets little blame.
        "claiming": claiming,
        "claim_chance": claiming * _chance_of_the_claim(planes),
        "surely_ours": sure(product(ours.sum(0), 1)),
        "surely_claimable": sure(product(ours.amax(0), 1)),
    }


def describe_team(spec: NetworkSpec, planes: Planes, common: Features) -> Team:
    count = common.table.shape[0]
    book_places = common.book_number * count + common.book_row
    teammates = by_seat(book_places, holdings_of(planes, TEAMMATES))
    teammates |= by_seat(common.book_row, {"hand_size": planes.parts["hand_sizes"][TEAMMATES] / 10})
    asks = {"thought_mine": planes.public[0], "likeliest_teammate": planes.chance[TEAMMATES].amax(0)}
    card, row = common.ask_place % len(spec.rules.askable), common.ask_place // spec.rules.num_asks
    return Team(
        torch.stack(list(teammates.values())),
        torch.stack(at(book_places, *team_books(planes).values())),
        torch.stack(at(card * count + row, *asks.values())),
    )
