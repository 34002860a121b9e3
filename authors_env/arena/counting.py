"""Plays logged games again in compiled code, to count what each seat did with what it knew."""

from authors_env.engine.legal import ask_of, look, opponents_with_cards, wanted_cards
from authors_env.engine.log import BOOK, CLAIM_LOST, CLAIM_RIGHT, CLAIM_VOID, HIT, MISS, event_at
from authors_env.engine.play import act
from authors_env.engine.records import MAX_SEATS, NEEDS_DEAL, OWN
from authors_env.engine.sets import book_marks, holder_at, item_cards
from authors_env.jit.bits import count
from authors_env.jit.compile import Array, Record, entry, inlined, kernel
from authors_env.jit.memory import local, record
from authors_env.knowledge.deduce import INSIGHT, seat_insight
from authors_env.knowledge.facts import catch_up
from authors_env.knowledge.sampling import suppose
from authors_env.knowledge.state import GAME, begin, deal_until_playable

COUNTERS = 13
(
    ASKS,
    HITS,
    MISSES,
    BOOKS,
    UNASKED,
    KNOWN_MISSES,
    SHOWN,
    SHOWN_LOST,
    RIGHT,
    LOST,
    VOID,
    NO_CHANCE,
    NO_CHANCE_WITH_ASK,
) = range(COUNTERS)
_SHOWN = record(books=("i8", MAX_SEATS))  # by seat, a bit for each book asked in during this hand


@kernel
def _weigh_ask(spec: Record, game: Record, action: int, counts: Array) -> int:
    """Count an ask that is known to miss. Returns how many asks were certain to hit."""
    own, insight, seat = local(OWN), local(INSIGHT), game.public.turn
    look(game.secret, game.public, seat, own)
    seat_insight(spec, game.public, game.facts, own, insight)
    target, item = ask_of(spec, seat, action)
    if not (insight.holds[target] | insight.may_hold[target]) & item_cards(spec, item):
        counts[seat, KNOWN_MISSES] += 1
    certain = 0
    for other in range(spec.players):
        if opponents_with_cards(spec, game.public, seat) >> other & 1:
            held = insight.holds[other]
            sure = book_marks(spec, held | insight.some_of[other]) if spec.ask_rank else held
            certain += count(sure & wanted_cards(spec, own.hand))
    return certain


@kernel
def _open_claim(spec: Record, game: Record, insight: Record) -> bool:
    """Fill `insight` with what the claimer knows. Returns whether any ask of its own could hit."""
    own, seat, theirs = local(OWN), game.public.turn, 0
    look(game.secret, game.public, seat, own)
    seat_insight(spec, game.public, game.facts, own, insight)
    for other in range(spec.players):
        if opponents_with_cards(spec, game.public, seat) >> other & 1:
            theirs |= insight.holds[other] | insight.may_hold[other]
    return bool(theirs & wanted_cards(spec, own.hand))


@kernel
def _weigh_claim(spec: Record, public: Record, event: int, insight: Record, could_hit: bool, counts: Array) -> None:
    """Count a claim that its maker could tell was wrong. It always had another claim, or an ask, with a chance."""
    kind, seat, _, book, _, _ = event_at(public, event)
    for member in range(spec.book_size if kind in (CLAIM_LOST, CLAIM_VOID) else 0):
        if not suppose(spec, insight, holder_at(public.named[book], member), book * spec.book_size + member):
            counts[seat, NO_CHANCE] += 1
            counts[seat, NO_CHANCE_WITH_ASK] += could_hit
            return


@inlined
def _settle_book(spec: Record, shown: Record, book: int, scorer: int, counts: Array) -> None:
    for seat in range(spec.players):
        if shown.books[seat] >> book & 1 and spec.side_of[seat] != scorer:
            counts[seat, SHOWN_LOST] += 1


@kernel
def _count_events(spec: Record, public: Record, first: int, certain: int, shown: Record, counts: Array) -> None:
    for index in range(first, public.event_count):
        kind, seat, _, book, _, _ = event_at(public, index)
        if kind == HIT:
            counts[seat, HITS] += 1
        elif kind == MISS:
            counts[seat, MISSES] += 1
            counts[seat, UNASKED] += certain
        elif kind in (BOOK, CLAIM_RIGHT):
            counts[seat, BOOKS] += 1
            _settle_book(spec, shown, book, spec.side_of[seat], counts)
        elif kind == CLAIM_LOST:
            _settle_book(spec, shown, book, spec.side_of[seat] ^ 1, counts)
        if kind >= CLAIM_RIGHT:
            counts[seat, RIGHT + kind - CLAIM_RIGHT] += 1


@entry
def count_rows(specs: Array, deal_keys: Array, log: Array, lengths: Array, out: Array, start: int, stop: int) -> None:
    """Play the games of the rows from `start` to `stop` again, and add to `out[row, seat, counter]`.

    Each game is dealt from its entry in `deal_keys`, and its actions are the first `lengths[row]` of its `log`.
    """
    spec, game, shown = specs[0], local(GAME), local(_SHOWN)
    insight, could_hit = local(INSIGHT), False
    for row in range(start, stop):
        counts = out[row]
        begin(game, deal_keys[row])
        for action in log[row, : lengths[row]]:
            if game.public.phase == NEEDS_DEAL:
                deal_until_playable(spec, game)
                for seat in range(spec.players):
                    shown.books[seat] = 0
            seat, first, certain = game.public.turn, game.public.event_count, 0
            if action < spec.num_asks:
                certain = _weigh_ask(spec, game, action, counts)
                item = ask_of(spec, seat, action)[1]
                book = 1 << (item if spec.ask_rank else spec.book_of[item])
                counts[seat, ASKS] += 1
                counts[seat, SHOWN] += not shown.books[seat] & book
                shown.books[seat] |= book
            elif action < spec.num_asks + spec.books:
                could_hit = _open_claim(spec, game, insight)
            act(spec, game.secret, game.public, action)
            if action >= spec.num_asks and game.public.event_count > first:
                _weigh_claim(spec, game.public, first, insight, could_hit, counts)
            catch_up(spec, game.public, game.facts)
            _count_events(spec, game.public, first, certain, shown, counts)
