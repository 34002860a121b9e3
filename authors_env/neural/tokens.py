"""A batch of observations, from tables of any size, as the network's input."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from authors_env.engine.records import spec_of
from authors_env.errors import AuthorsError
from authors_env.jit.compile import Array
from authors_env.neural.features import ACTION_FEATURES, TABLE_FEATURES, TRUTH_FEATURES, book_features, describe_rows
from authors_env.observation.layout import Encoding, compiled_layout
from authors_env.rules import Rules


class Source(NamedTuple):
    """Some `rows` of a batch of observations. `hands` is the truth, [row, seat from the observer], for a critic."""

    rules: Rules
    encoding: Encoding
    observations: Array
    masks: Array
    rows: Array
    hands: Array = None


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


def tokenise(sources: Sequence[Source], device: torch.device | str = "cpu") -> Tokens:
    rules, with_truth = sources[0].rules, sources[0].hands is not None
    rows = sum(len(source.rows) for source in sources)
    live = legal = 0
    for source in sources:
        start = int(compiled_layout(source.rules, source.encoding)[0]["in_play"][0])
        live += int(np.count_nonzero(source.observations[source.rows, start : start + len(source.rules.deck.books)]))
        legal += int(np.count_nonzero(source.masks[source.rows]))
    tables, actions = np.empty((rows, TABLE_FEATURES), np.float32), np.zeros((legal, ACTION_FEATURES), np.float32)
    books, book_rows = (
        np.zeros((live, book_features(rules.deck.book_size, rules.teams)), np.float32),
        np.empty(live, np.int64),
    )
    truths = np.zeros((live if with_truth else 1, TRUTH_FEATURES), np.float32)
    links, cursor = np.zeros((4, legal), np.int64), np.zeros(3, np.int64)
    for source in sources:
        hands = source.hands if with_truth else np.empty((len(source.rows), 0), np.int64)
        describe_rows(
            spec_of(source.rules), compiled_layout(source.rules, source.encoding)[0],
            source.observations, source.masks, source.rows, hands,
            cursor, tables, books, book_rows, truths, actions, links,
        )  # fmt: skip
    _, live, legal = cursor.tolist()
    arrays = (tables, books[:live], book_rows[:live], truths[:live], actions[:legal], *links[:, :legal])
    return Tokens(*(torch.from_numpy(array).to(device) for array in arrays))
