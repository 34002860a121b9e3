"""A slow, obvious engine written from the rules alone. It shares only names and event types with the product."""

import itertools

from authors_env.events import Ask, BookLaid, Claim, Deal, Pass, Refill

MAX_BARREN_HANDS = 100


class Reference:
    """One game. `decks(h)` gives the cards of hand h in dealing order."""

    def __init__(self, rules, decks):
        self.rules = rules
        self.decks = decks
        self.seats = range(rules.players)
        self.sides = 2 if rules.teams else rules.players
        self.cards_of = {book: rules.deck.book_cards(index) for index, book in enumerate(rules.deck.books)}
        self.book_of = {card: book for book, cards in self.cards_of.items() for card in cards}
        self.history = []
        self.books = [0] * self.sides
        self.tied = None
        self.hand_number = -1
        self.barren_hands = 0
        self.over = self.truncated = False
        self.winners = []
        self._deal()
        self._next_decision()

    def hand(self, seat):
        return [card for card in self.rules.deck.cards if card in self.hands[seat]]

    # What may be played

    def legal_moves(self):
        if self.over:
            return []
        if self.open_claim:
            return [f"name {seat}" for seat in self._nameable()]
        if not self.rules.teams:
            return self._asks()
        if not self.hands[self.turn] and self.final_claimer is None:
            return [f"pass {seat}" for seat in self._teammates_with_cards() or self._opponents_with_cards()]
        return self._asks() + [f"claim {book}" for book in self.in_play]

    def whole_claims(self, book):
        """Every legal way of claiming `book` in one move."""
        if f"claim {book}" not in self.legal_moves():
            return []
        choices = [[self.turn] if card in self.hands[self.turn] else self._nameable() for card in self.cards_of[book]]
        return [f"claim {book} {' '.join(map(str, named))}" for named in itertools.product(*choices)]

    def _asks(self):
        if self.final_claimer is not None:
            return []
        hand = self.hands[self.turn]
        wanted = [book for book in self.in_play if hand & set(self.cards_of[book])]
        if self.rules.ask == "card":
            wanted = [card for book in wanted for card in self.cards_of[book] if self.rules.bluff or card not in hand]
        return [f"ask {seat} {item}" for seat in self._opponents_with_cards() for item in wanted]

    def _opponents_with_cards(self):
        return [seat for seat in self.seats if self.hands[seat] and seat % self.sides != self.turn % self.sides]

    def _teammates_with_cards(self):
        return [seat for seat in self.seats if self.hands[seat] and seat != self.turn and (seat - self.turn) % 2 == 0]

    def _nameable(self):
        return self._teammates_with_cards() or [self.turn]

    # Moves

    def play(self, move):
        verb, first, *rest = move.split()
        if verb == "ask":
            self._ask(int(first), rest[0])
        elif verb == "pass":
            self.history.append(Pass(self.turn, int(first)))
            self.turn = int(first)
        elif verb == "name":
            self._name(int(first))
        elif rest:
            self._claim(first, tuple(map(int, rest)))
        else:
            self.open_claim = first
            self.named = {card: self.turn for card in self.cards_of[first] if card in self.hands[self.turn]}
            while self.open_claim and not self._teammates_with_cards():
                self._name(self.turn)
        self._next_decision()

    def _ask(self, target, wanted):
        asker = self.turn
        self.asks += 1
        matching = [wanted] if self.rules.ask == "card" else self.cards_of[wanted]
        given = tuple(card for card in matching if card in self.hands[target])
        drawn = self.stock.pop(0) if self.stock and not given else None
        lucky = drawn if self.rules.lucky_draw and drawn in matching else None
        self.hands[target] -= set(given)
        self.hands[asker] |= {drawn} if drawn else set(given)
        self.history.append(Ask(asker, target, wanted, given, drawn is not None, lucky))
        self._lay_books(asker)
        if not given and not lucky:
            self.turn = target if self.rules.after_miss == "asked" else self._left_of(asker)
        if self.rules.after_miss == "asked":
            self._refill(asker)
            self._refill(target)

    def _left_of(self, seat):
        seat = (seat + 1) % self.rules.players
        return self._left_of(seat) if self.rules.teams and not self.hands[seat] else seat

    def _name(self, seat):
        book = self.open_claim
        card = next(card for card in self.cards_of[book] if card not in self.named)
        self.named[card] = seat
        if len(self.named) == len(self.cards_of[book]):
            self.open_claim = None
            self._claim(book, tuple(self.named[card] for card in self.cards_of[book]))

    def _claim(self, book, named):
        holders = tuple(seat for card in self.cards_of[book] for seat in self.seats if card in self.hands[seat])
        team = self.turn % 2
        if any(holder % 2 != team for holder in holders):
            outcome, scorer = "lost", 1 - team
        elif holders == named:
            outcome, scorer = "right", team
        elif self.rules.misplaced == "lost":
            outcome, scorer = "lost", 1 - team
        else:
            outcome, scorer = "void", None
        self.history.append(Claim(self.turn, book, named, holders, outcome))
        self._retire(book, scorer)

    # What happens without a decision

    def _deal(self):
        rules = self.rules
        self.hand_number += 1
        self.turn = self.hand_number % rules.players
        self.stock = list(self.decks(self.hand_number))
        self.hands = [set() for _ in self.seats]
        self.in_play = list(self.cards_of)
        self.hand_books = [0] * self.sides
        self.asks = 0
        self.open_claim = self.final_claimer = None
        self.history.append(Deal(self.turn, self.tied is not None))
        dealt = len(self.stock) if rules.hand_size is None else rules.hand_size * rules.players
        for count in range(dealt):
            self.hands[(self.turn + count) % rules.players].add(self.stock.pop(0))
        dealing_order = [(self.turn + step) % rules.players for step in self.seats]
        for seat in dealing_order:
            self._lay_books(seat)
        if rules.after_miss == "asked":
            for seat in dealing_order:
                self._refill(seat)

    def _lay_books(self, seat):
        for book in list(self.in_play):
            if self.hands[seat] >= set(self.cards_of[book]):
                self.history.append(BookLaid(seat, book))
                self._retire(book, seat % self.sides)

    def _retire(self, book, scorer):
        self.in_play.remove(book)
        for hand in self.hands:
            hand -= set(self.cards_of[book])
        if scorer is not None:
            self.hand_books[scorer] += 1
            if self.tied is None:
                self.books[scorer] += 1

    def _refill(self, seat):
        while self.stock and not self.hands[seat] and not self._hand_is_over():
            drawn, self.stock = self.stock[: self.rules.refill], self.stock[self.rules.refill :]
            self.hands[seat] = set(drawn)
            self.history.append(Refill(seat, len(drawn)))
            self._lay_books(seat)

    def _hand_is_over(self):
        return (
            not self.in_play
            or (self.rules.end_on_empty_hand and not all(self.hands))
            or (self.rules.end_on_empty_stock and not self.stock)
        )

    def _next_decision(self):
        while not self.over:
            if self._hand_is_over():
                self._end_hand()
            elif self._mover_has_a_choice():
                if self.asks >= self.rules.max_asks:
                    self._end_game(self._leaders(), truncated=True)
                return
            elif not self.hands[self.turn] and self.stock:
                self._refill(self.turn)
            else:
                if self.hands[self.turn]:
                    self.history.append(Pass(self.turn, self._left_of(self.turn), forced=True))
                self.turn = self._left_of(self.turn)

    def _mover_has_a_choice(self):
        if self.rules.teams and self.hands[self.turn] and not self._opponents_with_cards():
            self.final_claimer = self.turn
        return bool(self.legal_moves())

    def _leaders(self):
        sides, score = (range(self.sides), self.books) if self.tied is None else (self.tied, self.hand_books)
        return [side for side in sides if score[side] == max(score[other] for other in sides)]

    def _end_hand(self):
        self.barren_hands = 0 if any(self.hand_books) else self.barren_hands + 1
        leaders = self._leaders()
        match_is_on = max(self.books) < (self.rules.target_books or 0)
        if not match_is_on and (len(leaders) == 1 or not self.rules.tiebreak):
            self._end_game(leaders, truncated=False)
        elif self.barren_hands == MAX_BARREN_HANDS:
            self._end_game(leaders, truncated=True)
        else:
            if not match_is_on:
                self.tied = leaders
            self._deal()

    def _end_game(self, winners, *, truncated):
        self.over, self.truncated, self.winners = True, truncated, winners
