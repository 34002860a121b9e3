"""A batch of observations as the network's input: a row for each table, each book in play and each legal action."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from authors_env.engine.records import spec_of
from authors_env.jit.compile import Array
from authors_env.jit.threads import run_sliced
from authors_env.legacy.action_features import ACTION_FEATURES
from authors_env.legacy.features import TABLE_FEATURES, book_features, card_columns, seat_slots
from authors_env.legacy.rows import LINKS, UNUSED, describe_rows
from authors_env.legacy.timeline_features import timeline_card_columns, timeline_features
from authors_env.networks.spec import NetworkSpec
from authors_env.observation.layout import compiled_layout

_GRAIN = 512  # observations a thread


class Tokens(NamedTuple):
    """The rows, and the indices that link them."""

    tables: Tensor  # [observation, feature]
    books: Tensor  # [book in play, feature]
    book_rows: Tensor  # each book's observation
    book_seats: Tensor  # [book, seat slot], into [observation, seat] flattened; for deep networks only
    book_cards: Tensor  # [book, card slot]; likewise
    actions: Tensor  # [legal action, feature], sorted by observation
    action_rows: Tensor
    action_books: Tensor
    action_numbers: Tensor
    action_cells: Tensor  # into [book, seat slot, card slot], flattened


def book_inputs(book_size: int, teams: bool, deep: bool) -> int:
    """The length of a book's row."""
    return book_features(book_size, teams) + (timeline_features(book_size, teams) if deep else 0)


def chance_columns(book_size: int, teams: bool) -> slice:
    """Where a deep network's book row has the belief, as a grid of [seat slot, card slot]."""
    start = book_features(book_size, teams)
    return slice(start, start + seat_slots(teams) * book_size)


def columns_by_card(book_size: int, teams: bool) -> list[list[int]]:
    """For each card slot, all the columns of a deep network's book row that describe that card."""
    start = book_features(book_size, teams)
    return [
        [*card_columns(slot), *(start + column for column in timeline_card_columns(book_size, teams, slot))]
        for slot in range(book_size)
    ]


def checked_vectors(spec: NetworkSpec, observation: Tensor) -> Array:
    """The observations for compiled code, which checks no bounds."""
    if observation.shape[1:] != (spec.observation_size,):
        raise ValueError(f"observations must have shape (n, {spec.observation_size}), not {tuple(observation.shape)}")
    return np.ascontiguousarray(observation.detach().cpu().numpy(), np.float32)


def tokenise(spec: NetworkSpec, observation: Tensor, mask: Tensor, *, deep: bool) -> Tokens:
    """Describe each observation and its legal actions. For a `deep` network, books also get their timeline."""
    rules, book_size = spec.rules, spec.rules.deck.book_size
    vectors = checked_vectors(spec, observation)
    masks = np.ascontiguousarray(mask.cpu().numpy().reshape(len(vectors), spec.actions), np.bool_)
    starts = np.zeros((1 + len(vectors), 2), np.int64)
    starts[1:, 0] = np.count_nonzero(vectors[:, spec.layout["in_play"].slice] > 0, axis=1).cumsum()
    starts[1:, 1] = np.count_nonzero(masks, axis=1).cumsum()
    live, legal = starts[-1].tolist()
    written = [
        torch.empty(len(vectors), TABLE_FEATURES),
        torch.empty(live, book_inputs(book_size, rules.teams, deep)),
        torch.empty(live, dtype=torch.int64),
        torch.empty(live if deep else 0, seat_slots(rules.teams), dtype=torch.int64),
        torch.empty(live if deep else 0, book_size, dtype=torch.int64),
        torch.empty(legal, ACTION_FEATURES),
        torch.empty(LINKS, legal, dtype=torch.int64),
    ]
    inputs = spec_of(rules), compiled_layout(rules, spec.encoding)[0], vectors, masks
    timeline_start = book_features(book_size, rules.teams)
    outputs = [tensor.numpy() for tensor in written]

    def describe(start: int, stop: int) -> None:
        describe_rows(*inputs, start, stop, starts, timeline_start, *outputs)

    run_sliced(describe, len(vectors), grain=_GRAIN)

    *by_book, actions, links = (tensor.to(observation.device) for tensor in written)
    used = links[0] != UNUSED
    if not used.all():
        actions, links = actions[used], links[:, used]
    return Tokens._make([*by_book, actions, *links])
