"""How each hand of a longer game ended. The engine deals the next hand in the same move, so it is read from events."""

from dataclasses import dataclass
from itertools import pairwise

from authors_env.engine.position import Position
from authors_env.events import Deal
from authors_env.render.recap import owners_after


@dataclass(frozen=True)
class HandResult:
    """The table as a hand left it. The fields mean what those of a `Position` do, and `owners` is by book."""

    hand_number: int
    owners: dict[str, int | None]
    hand_books: tuple[int, ...]
    books: tuple[int, ...]


def hand_results(position: Position) -> dict[int, HandResult]:
    """The result of each hand but the latest, under the place in the history of the deal that followed it."""
    rules, history = position.rules, position.history
    deals = [(index, event) for index, event in enumerate(history) if isinstance(event, Deal)]
    results, totals = {}, (0,) * rules.sides
    for number, ((start, deal), (end, _)) in enumerate(pairwise(deals)):
        owners = owners_after(rules, history[start:end])
        made = tuple(map(list(owners.values()).count, range(rules.sides)))
        if not deal.tiebreak:
            totals = tuple(map(sum, zip(totals, made, strict=True)))
        results[end] = HandResult(number, owners, made, totals)
    return results
