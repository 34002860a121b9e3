"""All that one seat may know. Transcripts and prompts are made from this, and `View` adds them to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from authors_env import moves
from authors_env.engine import legal
from authors_env.engine.faults import reason, refusal
from authors_env.engine.position import EventLog, Position
from authors_env.engine.records import MAX_SEATS
from authors_env.errors import AuthorsError, MalformedMove
from authors_env.events import Ask, Claim, Deal, Pass
from authors_env.jit.compile import Array, Wanted
from authors_env.knowledge.deduce import INSIGHT
from authors_env.knowledge.evidence import Evidence, evidence_by_hand
from authors_env.knowledge.queries import belief_of, claim_chance_of, deals_of, insight_of
from authors_env.knowledge.state import GAME, fault_of, redact
from authors_env.observation.layout import Encoding, compiled_layout
from authors_env.observation.rows import mask_of, observe_rows_up_to, wanted_parts
from authors_env.rules import Rules
from authors_env.support.seeds import checked_seed, stream_key
from authors_env.support.values import whole

MAX_SAMPLES = 1_000_000
# The cards that one seat was dealt and drew: each event's place in the history, with a set of cards.
Receipts = tuple[tuple[int, int], ...]
_INDICES = [np.full(1, index, np.int64) for index in range(MAX_SEATS)]


@dataclass(frozen=True)
class OpenClaim:
    """A claim that is being played in steps.

    Attributes:
        book: The name of the book, like "low-C".
        holders: The seat named for each card, from low to high; None where none has been named yet.
        card: The card whose holder is to be named next.
    """

    book: str
    holders: tuple[int | None, ...]
    card: str


@dataclass(frozen=True)
class Knowledge:
    """What is certain about where the cards are. A *place* is a seat or, in the last row, the stock.

    Attributes:
        holds: By [place, card], whether the card must be there.
        lacks: By [place, card], whether the card cannot be there.
        holds_some: By [place, book], whether at least one card of the book must be there.
    """

    holds: NDArray[np.bool_]
    lacks: NDArray[np.bool_]
    holds_some: NDArray[np.bool_]


def _unpacked(card_sets: NDArray[np.int64], cards: int) -> NDArray[np.bool_]:
    octets = np.ascontiguousarray(card_sets, "<i8")[..., None].view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=cards, bitorder="little").view(np.bool_)


class MoveTexts(NamedTuple):
    """One seat's moves as text by action number, and the other way round."""

    by_action: NDArray[np.object_]
    actions: dict[str, int]


@lru_cache(maxsize=256)
def move_texts(rules: Rules, seat: int, claiming: bool) -> MoveTexts:
    texts = [moves.action_text(rules, seat, action, claiming=claiming) for action in range(rules.num_actions)]
    return MoveTexts(np.array(texts, np.object_), {text: action for action, text in enumerate(texts)})


def observe(
    spec: Array,
    records: Array,
    seat: int,
    layout: Array,
    size: int,
    actions: int,
    parts: tuple[Wanted, Wanted] | None = None,
) -> tuple[Array, Array]:
    """A seat's observation vector and action mask in a lone game. Keeping the layout's `parts` saves finding them."""
    vector, mask = np.empty((1, size), np.float32), np.empty((1, actions), np.int8)
    knowledge, belief = parts or wanted_parts(layout)
    observe_rows_up_to(spec, layout, records, _INDICES[0], _INDICES[seat], vector, mask, 0, 1, knowledge, belief)
    return vector[0], mask[0]


class SeatView(Position):
    """One seat's snapshot of a game. It holds a copy of the public state and this seat's cards, and nothing else."""

    seat: int
    """Whose view this is."""

    def __init__(self, rules: Rules, games: Array, seat: int, log: EventLog, receipts: Receipts = ()) -> None:
        # Several times as quick as np.zeros, which visits every field of a record.
        super().__init__(rules, np.frombuffer(bytearray(GAME.itemsize), GAME), log)
        self.seat = seat
        self._receipts = receipts
        # Worked out when first needed, or beforehand for a whole batch of views.
        self._known_texts: MoveTexts | None = None
        self._known_mask = self._known_belief = b""
        redact(games, 0, seat, self._records)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_known_texts": None}

    def _with_log(self, log: EventLog) -> Self:
        """This view, on another log of the same events. Agents that remember know a game by its log."""
        twin = object.__new__(type(self))
        twin.__dict__ = {**vars(self), "_log": log}
        return twin

    @property
    def redacted(self) -> Array:
        """A copy of the game record without its secrets, for compiled agents."""
        records = np.zeros(1, GAME)
        np.frombuffer(records, np.uint8)[:] = np.frombuffer(self._records, np.uint8)
        return records

    def _own(self, field: str) -> int:
        return int(self._records["secret"][field].item())

    @property
    def hand(self) -> list[str]:
        """This seat's cards, sorted by book."""
        return self.rules.deck.names(self._records["secret"]["hands"].item(self.seat))

    def _received(self, *, dealt: bool) -> dict[int, tuple[str, ...]]:
        history, names = self.history, self.rules.deck.names
        return {at: tuple(names(cards)) for at, cards in self._receipts if isinstance(history[at], Deal) == dealt}

    @property
    def dealt(self) -> dict[int, tuple[str, ...]]:
        """The cards dealt to this seat in each hand so far, books among them, by the index in `history` of the deal."""
        return self._received(dealt=True)

    @property
    def draws(self) -> dict[int, tuple[str, ...]]:
        """The cards that this seat drew in all hands so far, by the index in `history` of its `Ask` or `Refill`."""
        return self._received(dealt=False)

    @property
    def open_claim(self) -> OpenClaim | None:
        """The claim that this seat is in the middle of, or None."""
        deck, unnamed, named = self.rules.deck, self._own("unnamed"), self._own("named")
        if not unnamed:
            return None
        book = (unnamed.bit_length() - 1) // deck.book_size
        waiting = deck.names(unnamed)
        holders = (None if card in waiting else named >> 3 * at & 7 for at, card in enumerate(deck.book_cards(book)))
        return OpenClaim(deck.books[book], tuple(holders), waiting[0])

    def actions(self) -> list[int]:
        """The action numbers of all the moves that this seat has seen, in order, each as its mover numbers it.

        Claims come in their steps, and this seat's own open claim comes last.
        """
        rules, actions = self.rules, []
        for event in self.history:
            if isinstance(event, Ask):
                actions.append(moves.ask_action(rules, event.seat, event.target, rules.askable.index(event.wanted)))
            elif isinstance(event, Claim):
                actions += moves.claim_actions(rules, event.seat, event.book, event.named)
            elif isinstance(event, Pass) and not event.forced:
                actions.append(moves.seat_action(rules, event.seat, event.target))
        if claim := self.open_claim:
            actions += moves.claim_actions(rules, self.seat, claim.book, claim.holders)
        return actions

    def observation(
        self, observation: str = "belief", history_length: int = 16, version: int = 0, recall: bool = False
    ) -> NDArray[np.float32]:
        """The vector that the environments give this seat, laid out by `observation_layout`.

        Args:
            observation: How much is worked out for the seat: "history", "knowledge" or "belief".
            history_length: How many of the latest events the vector holds, from 0 to 512.
            version: The `-vN` of the environment's id.
            recall: Whether to append what the events leave out, such as the hand as dealt and the seat's own draws.
        """
        layout = compiled_layout(self.rules, Encoding(observation, history_length, version, recall))
        return np.asarray(observe(self._spec, self._records, self.seat, *layout, self.rules.num_actions)[0])

    def action_mask(self) -> NDArray[np.int8]:
        """By action number, 1 where it is legal; all 0 off turn."""
        return np.frombuffer(bytearray(self._mask()), np.int8)

    def _mask(self) -> bytes:
        if not self._known_mask:
            mask = np.empty(self.rules.num_actions, np.int8)
            mask_of(self._spec, self._records, self.seat, mask)
            self._known_mask = mask.tobytes()
        return self._known_mask

    def _texts(self) -> MoveTexts:
        if self._known_texts is None:
            self._known_texts = move_texts(self.rules, self.seat, self.rules.teams and bool(self._own("unnamed")))
        return self._known_texts

    def legal_moves(self) -> list[str]:
        """The legal moves as text, in the order of their action numbers, with a claim in its steps; none off turn."""
        moves: list[str] = self._texts().by_action[np.frombuffer(self._mask(), np.bool_)].tolist()
        return moves

    def describe(self, action: int) -> str:
        """The move that the number `action` stands for at this seat, legal or not, like "ask 2 JC"."""
        return str(self._texts().by_action[moves.checked_action(self.rules, action)])

    def to_actions(self, move: str) -> list[int]:
        """The action numbers of a move: one, or several for a whole claim.

        Args:
            move: A move as text, like "ask 2 JC".

        Raises:
            IllegalMove: If this seat cannot play it now. The message says which rule it breaks.
        """
        action = self._texts().actions.get(move) if isinstance(move, str) else None
        if action is not None and self._mask()[action]:
            return [action]
        rules, parsed = self.rules, moves.parse_move(self.rules, move)
        text = moves.move_text(rules, parsed)
        if self.over or self.turn != self.seat:
            raise refusal(self.seat, text, reason(legal.GAME_OVER if self.over else legal.OFF_TURN))
        if parsed.verb == "ask":
            if parsed.seats[0] == self.seat:
                raise refusal(self.seat, text, "one cannot ask oneself")
            action = moves.ask_action(rules, self.seat, parsed.seats[0], parsed.item)
        elif parsed.verb == "claim":
            action = moves.claim_action(rules, parsed.item)
        else:
            if (parsed.verb == "name") != bool(self._own("unnamed")):
                why = "no claim is open" if parsed.verb == "name" else reason(legal.CLAIM_IS_OPEN)
                raise refusal(self.seat, text, why)
            action = moves.seat_action(rules, self.seat, parsed.seats[0])
        if fault := fault_of(self._spec, self._records, 0, self.seat, action):
            raise refusal(self.seat, text, reason(fault))
        if parsed.verb != "claim":
            return [action]
        if parsed.seats:
            self._check_holders(parsed, text)
        return moves.claim_actions(rules, self.seat, rules.deck.books[parsed.item], parsed.seats)

    def _check_holders(self, claim: moves.Move, text: str) -> None:
        rules, hand = self.rules, self.hand
        teammates = [
            seat
            for seat, size in enumerate(self.hand_sizes)
            if size and seat != self.seat and rules.side(seat) == rules.side(self.seat)
        ]
        for card, holder in zip(rules.deck.book_cards(claim.item), claim.seats, strict=True):
            if card not in hand and teammates:
                if holder not in teammates:
                    raise refusal(self.seat, text, f"{card} is named for seat {holder}, but {reason(legal.BAD_HOLDER)}")
            elif holder != self.seat:
                why = "it is in the claimer's hand" if card in hand else "no teammate has cards"
                raise refusal(self.seat, text, f"{card} must be named for the claimer, since {why}")

    def _evidence(self) -> Sequence[Evidence]:
        """What this seat has seen of each hand's deck."""
        return evidence_by_hand(self.rules, self.seat, self.history, self.dealt | self.draws)

    def _insight(self, *, public: bool = False) -> Array:
        insight = np.zeros(1, INSIGHT)
        insight_of(self._spec, self._records, self.seat, not public, insight)
        return insight

    def knowledge(self, *, public: bool = False) -> Knowledge:
        """What this seat can deduce for certain about where the cards are.

        Args:
            public: Leave out this seat's own cards, and so give what anyone at the table can deduce.
        """
        insight, deck, places = self._insight(public=public), self.rules.deck, self.rules.players + 1
        card_sets = np.concatenate([insight["holds"], ~insight["may_hold"], insight["some_of"]])[:, :places]
        holds, ruled_out, some_of = _unpacked(card_sets, len(deck.cards))
        holds_some = (holds | some_of).reshape(places, len(deck.books), -1).any(axis=2)
        return Knowledge(holds, ruled_out & ~holds, np.asarray(holds_some))

    def belief(self, *, public: bool = False) -> NDArray[np.float32]:
        """The probability that each seat holds each card, as [seat, card] with a last row for the stock.

        Seats are absolute. It is an estimate from what is known, and has no model of a particular player.

        Args:
            public: Leave out this seat's own cards, and so give an onlooker's belief.
        """
        shape = self.rules.players + 1, len(self.rules.deck.cards)
        if self._known_belief and not public:
            return np.ndarray(shape, np.float32, bytearray(self._known_belief))
        chances = np.empty(shape, np.float32)
        belief_of(self._spec, self._records, self._insight(public=public), chances)
        return chances

    def claim_chance(self, claim: str) -> float:
        """The probability that the cards of a book lie as a claim names them.

        Args:
            claim: A whole claim, like "claim low-C 0 0 2 4 4 2".
        """
        parsed = moves.parse_move(self.rules, claim)
        if parsed.verb != "claim" or not parsed.seats:
            raise MalformedMove("claim_chance takes a whole claim, like 'claim low-C 0 0 2 4 4 2'")
        named = sum(seat << 3 * place for place, seat in enumerate(parsed.seats))
        return claim_chance_of(self._spec, self._records, self._insight(), parsed.item, named)

    def sample_deals(self, count: int, seed: int | None = None) -> NDArray[np.bool_]:
        """Where the cards might be now, drawn from the belief, as [deal, place, card].

        Each deal fits all that this seat has deduced. For games that can be played on, use `sample_games`.

        Args:
            count: How many deals to draw.
            seed: The same seed gives the same deals. None takes a fresh one.
        """
        deals = np.empty((whole("count", count, 0, MAX_SAMPLES), self.rules.players + 1), np.int64)
        if not deals_of(self._spec, self._records, self._insight(), stream_key(checked_seed(seed), "deals"), deals):
            raise AuthorsError("no deal that fits this view was found")
        return _unpacked(deals, len(self.rules.deck.cards))

    def __str__(self) -> str:
        rules = self.rules
        side = "team" if rules.teams else "seat"
        if self.over:
            status = f"{'cut off' if self.truncated else 'over'}, won by {side} {' and '.join(map(str, self.winners))}"
        else:
            status = f"seat {self.turn} to move"
        stock = f"; stock: {self.stock_size}" if rules.stock_size else ""
        lines = [
            f"{rules.game}, as seat {self.seat} sees it: {status}",
            f"hand: {' '.join(self.hand) or 'empty'}",
            f"cards by seat: {' '.join(map(str, self.hand_sizes))}{stock}",
            f"books by {side}: {' '.join(map(str, self.books))}",
        ]
        if claim := self.open_claim:
            lines.append(f"claiming {claim.book}: who holds {claim.card}?")
        return "\n".join([*lines, *(f"  {event}" for event in self.history[-8:])])
