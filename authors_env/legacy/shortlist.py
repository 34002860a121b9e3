"""The few asks that a network likes best, among which a strategist chooses. Checkpoints depend on every line here."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from authors_env.jit.compile import Array, entry, inlined
from authors_env.legacy.features import CERTAIN
from authors_env.legacy.tokens import Tokens

FINISHING = 4  # the action feature that is the chance of finishing the book in this turn


class Breadth(NamedTuple):
    """How many asks are listed."""

    length: int
    reach: float  # no ask is listed whose logit is this far below the best
    settled: float  # a row has no choice if its best ask is likelier than this to finish the book


NARROW, WIDE, WIDEST = Breadth(6, 7.0, CERTAIN), Breadth(8, 12.0, np.inf), Breadth(12, 12.0, np.inf)


@inlined
def _are_alike(books: Array, actions: Array, one: int, other: int) -> bool:
    alike = books[one] == books[other]
    for feature in range(actions.shape[1] if alike else 0):
        alike &= abs(actions[one, feature] - actions[other, feature]) < 1e-4
    return bool(alike)


@entry
def _list(
    starts: Array, books: Array, actions: Array, logits: Array, reach: float, settled: float, lists: Array
) -> None:
    """`logits` is used up."""
    for row in range(len(lists)):
        floor = -np.inf
        for place in range(lists.shape[1]):
            best = -1
            for action in range(starts[row], starts[row + 1]):
                if logits[action] > (floor if best < 0 else logits[best]):
                    best = action
            if best < 0 or (place == 0 and actions[best, FINISHING] > settled):
                break
            floor, lists[row, place] = max(floor, logits[best] - reach), best
            for action in range(starts[row], starts[row + 1]):
                if _are_alike(books, actions, action, best):
                    logits[action] = -np.inf


def shortlist(tokens: Tokens, logits: torch.Tensor, breadth: Breadth) -> NDArray[np.int64]:
    """[row with a choice, place]: indices into the legal actions, best first, then -1.

    Of asks that look alike only one is listed.
    """
    rows, books, actions, scores = (
        each.detach().cpu().numpy() for each in (tokens.action_rows, tokens.action_books, tokens.actions, logits)
    )
    lists = np.full((len(tokens.tables), breadth.length), -1, np.int64)
    starts = np.searchsorted(rows, np.arange(len(lists) + 1))
    _list(starts, books, actions, scores.copy(), breadth.reach, breadth.settled, lists)
    return lists[lists[:, 1] >= 0]
