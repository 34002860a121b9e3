"""Deals and moves, and all that follows from them without a decision."""

from authors_env.engine.legal import ask_of, opponents_with_cards, teammates_with_cards
from authors_env.engine.log import (
    BOOK,
    CLAIM_LOST,
    CLAIM_RIGHT,
    CLAIM_VOID,
    DEAL,
    FORCED_PASS,
    HIT,
    LUCKY,
    MISS,
    PASS,
    REFILL,
    announce,
)
from authors_env.engine.recall import dealt_origin, drawn_origin, remember_hand
from authors_env.engine.records import MAX_CARDS, MAX_CLAIMS, MAX_SEATS, NEEDS_DEAL, PLAYING
from authors_env.engine.scoring import end_game, end_hand, score_book
from authors_env.engine.sets import book_cards, item_cards, seat_after, whole_books
from authors_env.jit.bits import count, lowest
from authors_env.jit.chance import below, draw
from authors_env.jit.compile import Record, inlined, kernel


@inlined
def _set_hand(secret: Record, public: Record, seat: int, hand: int) -> None:
    secret.hands[seat] = hand
    public.sizes[seat] = count(hand)
    public.with_cards = public.with_cards & ~(1 << seat) | (1 << seat if hand else 0)


@kernel
def _take(spec: Record, secret: Record, public: Record, seat: int, cards: int) -> None:
    """Add cards to a hand and lay down the books that they complete."""
    hand = secret.hands[seat] | cards
    complete = whole_books(spec, hand)
    _set_hand(secret, public, seat, hand & ~complete)
    public.in_play &= ~complete
    complete &= spec.first_cards
    while complete:
        score_book(public, spec.side_of[seat])
        announce(public, BOOK, seat, seat, spec.book_of[lowest(complete)], 0, 0)
        complete &= complete - 1


@inlined
def _draw_card(spec: Record, secret: Record, public: Record, origin: int) -> int:
    card = secret.deck[spec.cards - public.stock]
    secret.origins[card] = origin
    public.stock -= 1
    return int(1 << card)


@kernel
def _refill(spec: Record, secret: Record, public: Record, seat: int) -> None:
    while public.stock and not secret.hands[seat]:
        cards, origin = 0, drawn_origin(spec, public, seat)
        for _ in range(min(spec.refill, public.stock)):
            cards |= _draw_card(spec, secret, public, origin)
        announce(public, REFILL, seat, seat, 0, 0, count(cards))
        _take(spec, secret, public, seat, cards)


@inlined
def _hand_is_over(spec: Record, public: Record) -> bool:
    return bool(
        public.in_play == 0
        or (spec.end_on_empty_hand and count(public.with_cards) < spec.players)
        or (spec.end_on_empty_stock and public.stock == 0)
    )


@kernel
def _settle(spec: Record, secret: Record, public: Record) -> None:
    """Refill and pass until the seat on turn has a legal move, or the hand is over."""
    while not _hand_is_over(spec, public):
        seat = public.turn
        can_ask = secret.hands[seat] != 0 and opponents_with_cards(spec, public, seat) != 0
        if can_ask or spec.teams:
            if secret.hands[seat] and not can_ask:
                public.final_claimer = True
            if public.asks >= spec.max_asks:
                end_game(spec, public, True)
            return
        if public.stock and not secret.hands[seat]:
            _refill(spec, secret, public, seat)
            continue
        public.turn = seat_after(spec, seat, 1)
        if secret.hands[seat]:
            announce(public, FORCED_PASS, seat, public.turn, 0, 0, 0)
    end_hand(spec, public)
    if public.phase == NEEDS_DEAL:
        remember_hand(spec, secret, public)


@inlined
def _refills_at_once(spec: Record) -> bool:
    return bool(spec.turn_to_asked and spec.stock_size and not spec.end_on_empty_hand)


@kernel
def new_game(secret: Record, public: Record, deal_key: int) -> None:
    """Begin a game; its first hand is still to be dealt."""
    secret.deal_key = deal_key
    public.event_count = public.hand_number = public.barren_hands = 0
    public.contenders = public.winners = 0
    public.truncated = False
    public.phase = NEEDS_DEAL
    for seat in range(MAX_SEATS):
        public.totals[seat] = secret.earlier_hands[seat] = 0


@kernel
def shuffle(spec: Record, secret: Record, public: Record) -> None:
    """Order the deck. The order depends on the key and the hand's number alone, and not on how the game went."""
    key = draw(secret.deal_key, public.hand_number)
    for card in range(spec.cards):
        place = below(draw(key, card), card + 1)
        secret.deck[card] = secret.deck[place]
        secret.deck[place] = card


@kernel
def deal(spec: Record, secret: Record, public: Record) -> None:
    """Deal the deck as it lies."""
    first = public.hand_number % spec.players
    public.phase, public.turn, public.stock = PLAYING, first, spec.stock_size
    public.in_play = (1 << spec.cards) - 1
    public.asks = public.with_cards = secret.unnamed = secret.named = 0
    public.final_claimer = False
    for seat in range(MAX_SEATS):
        secret.hands[seat] = public.sizes[seat] = public.books[seat] = 0
    for card in range(MAX_CARDS):
        secret.origins[card] = 0
    for book in range(MAX_CLAIMS):
        public.named[book] = public.holders[book] = 0
    announce(public, DEAL, first, first, 0, 0, 1 if public.contenders else 0)
    for steps in range(spec.players):
        seat, cards = seat_after(spec, first, steps), 0
        for place in range(steps, spec.cards - spec.stock_size, spec.players):
            card = secret.deck[place]
            secret.origins[card] = dealt_origin(seat)
            cards |= 1 << card
        _take(spec, secret, public, seat, cards)
    if _refills_at_once(spec):
        for steps in range(spec.players):
            _refill(spec, secret, public, seat_after(spec, first, steps))
    _settle(spec, secret, public)


@inlined
def _ask(spec: Record, secret: Record, public: Record, action: int) -> None:
    seat = public.turn
    target, item = ask_of(spec, seat, action)
    wanted = item_cards(spec, item)
    book = item if spec.ask_rank else spec.book_of[item]
    start = book * spec.book_size
    public.asks += 1
    gained = secret.hands[target] & wanted
    if gained:
        _set_hand(secret, public, target, secret.hands[target] & ~gained)
        announce(public, HIT, seat, target, book, gained >> start, count(gained))
    else:
        gained = _draw_card(spec, secret, public, drawn_origin(spec, public, seat)) if public.stock else 0
        if spec.lucky_draw and gained & wanted:
            announce(public, LUCKY, seat, target, book, gained >> start, 1)
        else:
            announce(public, MISS, seat, target, book, wanted >> start, count(gained))
            turn = target if spec.turn_to_asked else seat_after(spec, seat, 1)
            while spec.teams and not secret.hands[turn]:
                turn = seat_after(spec, turn, 1)
            public.turn = turn
    if gained:
        _take(spec, secret, public, seat, gained)
        if _refills_at_once(spec):
            _refill(spec, secret, public, seat)
            _refill(spec, secret, public, target)


@kernel
def _resolve_claim(spec: Record, secret: Record, public: Record, book: int) -> None:
    seat, cards = public.turn, book_cards(spec, book)
    holders, opposed = 0, False
    for holder in range(spec.players):
        held = (secret.hands[holder] & cards) >> (book * spec.book_size)
        opposed |= held != 0 and spec.side_of[holder] != spec.side_of[seat]
        while held:
            holders |= holder << (3 * lowest(held))
            held &= held - 1
        _set_hand(secret, public, holder, secret.hands[holder] & ~cards)
    public.in_play &= ~cards
    public.named[book], public.holders[book] = secret.named, holders
    outcome = CLAIM_RIGHT if holders == secret.named else CLAIM_LOST if opposed or spec.misplaced_lost else CLAIM_VOID
    if outcome != CLAIM_VOID:
        score_book(public, spec.side_of[seat] ^ int(outcome == CLAIM_LOST))
    secret.unnamed = secret.named = 0
    announce(public, outcome, seat, seat, book, 0, 0)


@kernel
def _claim_or_pass(spec: Record, secret: Record, public: Record, index: int) -> None:
    seat = public.turn
    if index < spec.books:
        # Every card starts out named for the claimer; those in other hands are then renamed one by one.
        secret.named = seat * 0o111111
        if teammates_with_cards(spec, public, seat):
            secret.unnamed = book_cards(spec, index) & ~secret.hands[seat]
        else:
            _resolve_claim(spec, secret, public, index)
        return
    chosen = seat_after(spec, seat, index - spec.books)
    if not secret.unnamed:
        public.turn = chosen
        announce(public, PASS, seat, chosen, 0, 0, 0)
        return
    card = lowest(secret.unnamed)
    book = spec.book_of[card]
    secret.named ^= (seat ^ chosen) << (3 * (card - book * spec.book_size))
    secret.unnamed &= secret.unnamed - 1
    if not secret.unnamed:
        _resolve_claim(spec, secret, public, book)


@kernel
def act(spec: Record, secret: Record, public: Record, action: int) -> None:
    """Play a legal action. If it ends a hand and not the game, the phase becomes NEEDS_DEAL."""
    if action < spec.num_asks:
        _ask(spec, secret, public, action)
    else:
        _claim_or_pass(spec, secret, public, action - spec.num_asks)
    _settle(spec, secret, public)
