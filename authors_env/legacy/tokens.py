"""A batch of observations, from tables of any size, as the network's input."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from authors_env.engine.records import spec_of
from authors_env.errors import AuthorsError
from authors_env.jit.compile import Array
from authors_env.jit.threads import run_sliced
from authors_env.legacy.action_features import ACTION_FEATURES
from authors_env.legacy.features import TABLE_FEATURES, TRUTH_FEATURES, book_features, seat_slots
from authors_env.legacy.rows import LINKS, UNUSED, count_rows, describe_rows
from authors_env.legacy.timeline_features import timeline_features
from authors_env.observation.layout import Encoding, compiled_layout
from authors_env.rules import Rules

_GRAIN = 512  # observations a thread
_Given = tuple[Array, Array, Array, Array, Array]  # the rules, the layout, observations, masks, and the rows to take


class Source(NamedTuple):
    """Some `rows` of a batch of observations. `hands` is the truth, [row, seat from the observer], for a critic."""

    rules: Rules
    encoding: Encoding
    observations: Array
    masks: Array
    rows: Array
    hands: Array = None
    unread: Array = None  # [row]: where a strategist is to infer nothing from how the others chose their asks


class Tokens(NamedTuple):
    tables: torch.Tensor  # [observation, feature]
    books: torch.Tensor  # [book in play, feature]
    book_rows: torch.Tensor  # each book's observation
    truths: torch.Tensor  # [book in play, feature], if the truth was given
    actions: torch.Tensor  # [legal action, feature], sorted by observation
    action_rows: torch.Tensor
    action_books: torch.Tensor
    action_numbers: torch.Tensor
    action_hits: torch.Tensor
    action_cells: torch.Tensor  # into [book, seat slot, card slot], flattened
    book_seats: torch.Tensor  # [book, seat slot], into [observation, seat] flattened; for deep networks only
    book_cards: torch.Tensor  # [book, card slot]; likewise


def whole_batch(rules: Rules, encoding: Encoding, observations: Array, masks: Array) -> Source:
    """A source of all the rows of arrays that a user gave, checked since compiled code will index them."""
    vectors = np.ascontiguousarray(observations, np.float32)
    size = compiled_layout(rules, encoding)[1]
    if vectors.ndim != 2 or vectors.shape[1] != size:
        raise AuthorsError(
            f"observations must have shape (n, {size}) for {rules} with observation={encoding.observation!r} "
            f"and history_length={encoding.history_length}, not {vectors.shape}"
        )
    legal = np.ascontiguousarray(np.asarray(masks) != 0).view(np.int8)
    if legal.shape != (len(vectors), rules.num_actions):
        raise AuthorsError(f"masks must have shape ({len(vectors)}, {rules.num_actions}), not {legal.shape}")
    return Source(rules, encoding, vectors, legal, np.arange(len(vectors), dtype=np.int64))


def book_inputs(book_size: int, teams: bool, deep: bool) -> int:
    return book_features(book_size, teams) + (timeline_features(book_size, teams) if deep else 0)


def chance_columns(book_size: int, teams: bool) -> slice:
    """Where a deep network's book row has the belief, as a grid of [seat slot, card slot]."""
    start = book_features(book_size, teams)
    return slice(start, start + seat_slots(teams) * book_size)


def truth_inputs(book_size: int, teams: bool, deep: bool) -> int:
    return TRUTH_FEATURES + (seat_slots(teams) * book_size if deep else 0)


def _in_parts(sources: Sequence[Source], job: Callable[[_Given, Array, int, int], None]) -> None:
    """Share all sources' rows among the threads. `job` also gets the true hands, and its range of rows."""

    def sliced(start: int, stop: int) -> None:
        offset = 0
        for source in sources:
            part = slice(max(start - offset, 0), max(stop - offset, 0))
            if len(rows := source.rows[part]):
                shapes = spec_of(source.rules), compiled_layout(source.rules, source.encoding)[0]
                hands = np.empty((len(rows), 0), np.int64) if source.hands is None else source.hands[part]
                first = offset + part.start
                job((*shapes, source.observations, source.masks, rows), hands, first, first + len(rows))
            offset += len(source.rows)

    run_sliced(sliced, sum(len(source.rows) for source in sources), grain=_GRAIN)


def tokenise(sources: Sequence[Source], device: torch.device | str = "cpu", *, deep: bool = False) -> Tokens:
    shape, pinned = (sources[0].rules.deck.book_size, sources[0].rules.teams), torch.device(device).type == "cuda"
    counts = np.zeros((1 + sum(len(source.rows) for source in sources), 2), np.int64)
    _in_parts(sources, lambda given, _, start, stop: count_rows(*given, counts[1 + start : 1 + stop]))
    starts = counts.cumsum(axis=0)
    live, legal = starts[-1].tolist()
    written = [
        torch.empty(size, dtype=dtype, pin_memory=pinned)
        for size, dtype in (
            ((len(starts) - 1, TABLE_FEATURES), torch.float32),
            ((live, book_inputs(*shape, deep)), torch.float32),
            ((live,), torch.int64),
            ((live if deep else 0, seat_slots(shape[1])), torch.int64),
            ((live if deep else 0, shape[0]), torch.int64),
            ((live, TRUTH_FEATURES if sources[0].hands is None else truth_inputs(*shape, deep)), torch.float32),
            ((legal, ACTION_FEATURES), torch.float32),
            ((LINKS, legal), torch.int64),
        )
    ]
    arrays, left_out = [tensor.numpy() for tensor in written], []

    def describe(given: _Given, hands: Array, start: int, _stop: int) -> None:
        left_out.append(describe_rows(*given, hands, start, starts, book_features(*shape), *arrays))

    _in_parts(sources, describe)
    tables, books, book_rows, seats, cards, truths, actions, links = (
        tensor.to(device, non_blocking=pinned) for tensor in written
    )
    if any(left_out):
        used = (links[0] != UNUSED).nonzero()[:, 0]
        actions, links = actions.index_select(0, used), links.index_select(1, used)
    rows, of_books, numbers, hits, cells = links
    return Tokens(tables, books, book_rows, truths, actions, rows, of_books, numbers, hits, cells, seats, cards)
