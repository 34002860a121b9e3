"""What a page is told about the table. It is made from a view, so it cannot hold a hidden card."""

from collections.abc import Sequence
from itertools import compress

from authors_env.play.chances import card_percents, hit_percents
from authors_env.play.choices import choices_of
from authors_env.play.results import closing_notes, hand_results
from authors_env.render.recap import book_owners
from authors_env.rules import Rules
from authors_env.view import View

LOG_LENGTH = 600
Json = dict[str, object]


def outline_of(rules: Rules) -> Json:
    """As much of a scene as a page needs to tell the `rules`."""
    return {"rules": rules.to_dict(resolved=True), "teams": rules.teams, "has_stock": rules.stock_size > 0}


def _events(view: View, open_views: Sequence[View]) -> list[Json]:
    """The latest events. A draw that was seen has its cards, and a deal has the result of the hand before it."""
    results = hand_results(view)
    drawn = {index: cards for seeing in (view, *open_views) for index, cards in seeing.draws.items()}
    events = []
    for index, event in list(enumerate(view.history))[-LOG_LENGTH:]:
        entry: Json = {"kind": type(event).__name__.lower(), **vars(event)}
        if index in drawn:
            entry["drawn"] = drawn[index]
        if index in results:
            entry["ended"] = vars(results[index])
        events.append(entry)
    return events


def scene_of(view: View, names: Sequence[str], *, playing: bool, open_views: Sequence[View] = ()) -> Json:
    """All that a page needs to draw one position.

    Args:
        view: The view of the seat from which the table is seen.
        names: The name of each seat's player.
        playing: Whether a person sits in that seat, as opposed to watching a replay from it.
        open_views: Other seats' views, whose draws are named too. A replay gives them when all hands are face up.
    """
    rules, deck, history = view.rules, view.rules.deck, view.history
    known, choices = view.knowledge(), choices_of(view)
    return {
        **outline_of(rules),
        "sides": [rules.side(seat) for seat in range(rules.players)],
        "deck": [{"name": name, "cards": deck.book_cards(book)} for book, name in enumerate(deck.books)],
        "askable": rules.askable,
        "names": list(names),
        "seat": view.seat,
        "human": view.seat if playing else None,
        "turn": view.turn,
        "over": view.over,
        "truncated": view.truncated,
        "winners": view.winners,
        "notes": closing_notes(view),
        "contenders": view.contenders,
        "hand_number": view.hand_number,
        "hand": view.hand,
        "hand_sizes": view.hand_sizes,
        "stock": view.stock_size,
        "books": view.books,
        "hand_books": view.hand_books,
        "owners": book_owners(view),
        "events": _events(view, open_views),
        "events_before": max(0, len(history) - LOG_LENGTH),
        "holds": [list(compress(deck.cards, row)) for row in known.holds],
        "holds_some": [list(compress(deck.books, row)) for row in known.holds_some],
        "belief": card_percents(view).tolist(),
        "hit_chances": hit_percents(view).tolist(),
        "asks": {"targets": choices.targets, "wanted": choices.wanted},
        "claims": {"books": choices.books, "holders": choices.holders},
        "passes": choices.receivers,
    }
