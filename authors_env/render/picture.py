"""Lays out one seat's view of the table."""

import math
import textwrap

from PIL import Image, ImageDraw

from authors_env.events import Ask
from authors_env.render import sprites
from authors_env.render.recap import book_owners
from authors_env.view import View

# Multiples of 16, which every video codec takes as they are.
WIDTH, HEIGHT = 960, 608
_FELT, _MIDDLE = 720, (360, 236)
_PLATE, _TILE = (136, 60), (42, 46)
_TEXT, _DIM, _GOLD, _DARK = "#f4efe2", "#a9bdb2", "#f2c75c", "#10201b"
_SIDES = ("#f2c75c", "#7cc4f2", "#f29a8a", "#c3a6f5", "#8fdc9f", "#f5a8d4")

Point = tuple[float, float]


class _Painter:
    def __init__(self, view: View) -> None:
        self.view, self.rules = view, view.rules
        self.image = Image.new("RGB", (WIDTH, HEIGHT), _DARK)
        self.image.paste(sprites.felt((_FELT, HEIGHT)))
        self.draw = ImageDraw.Draw(self.image)

    def put(self, sprite: Image.Image, middle: Point) -> None:
        self.image.paste(sprite, (round(middle[0] - sprite.width / 2), round(middle[1] - sprite.height / 2)), sprite)

    def write(self, text: str, at: Point, size: int, colour: str = _TEXT, anchor: str = "mm") -> None:
        self.draw.text((round(at[0]), round(at[1])), text, colour, sprites.font(size), anchor=anchor)

    def place(self, seat: int) -> Point:
        """The observer sits at the bottom, and the next seat to their left."""
        angle = math.tau * (seat - self.view.seat) / self.rules.players
        return _MIDDLE[0] - 280 * math.sin(angle), _MIDDLE[1] + 190 * math.cos(angle)

    def seat(self, seat: int) -> None:
        view, side = self.view, self.rules.side(seat)
        x, y = self.place(seat)
        lit = side in view.winners if view.over else seat == view.turn
        self.put(sprites.panel(_PLATE, _DARK, _GOLD if lit else "#3c5a4e", 3 if lit else 1, 12), (x, y))
        team = f", team {side}" if self.rules.teams else ""
        self.write(f"Seat {seat}{team}", (x, y - 13), 16, _SIDES[side])
        self.put(sprites.card_back((13, 18)), (x - 48, y + 12))
        self.write(str(view.hand_sizes[seat]), (x - 37, y + 12), 16, anchor="lm")
        self.write(f"{view.books[side]} book{'s' * (view.books[side] != 1)}", (x + 56, y + 12), 15, anchor="rm")

    def last_ask(self) -> None:
        """What was asked for, on a tag by the asker, and the answer by the one asked."""
        ask = next((event for event in reversed(self.view.history) if isinstance(event, Ask)), None)
        if ask is None or self.view.over:
            return
        for seat, words in ((ask.seat, f"{ask.wanted}?"), (ask.target, "Yes" if ask.hit else "No")):
            x, y = self.place(seat)
            at = (x, y + 44 if y < _MIDDLE[1] + 1 else y - 44)
            self.put(sprites.panel((52, 22), sprites.PAPER, radius=11), at)
            self.write(words, at, 15, sprites.INK)

    def books(self) -> None:
        books, owners = self.rules.deck.books, book_owners(self.view)
        across = math.ceil(len(books) / 2) if self.rules.teams and len(books) > 4 else 7
        top = _MIDDLE[1] - (48 if self.rules.stock_size else 25)
        for index, book in enumerate(books):
            row, column = divmod(index, across)
            in_row = min(across, len(books) - row * across)
            self.book(book, owners, (_MIDDLE[0] + (column - (in_row - 1) / 2) * 47, top + row * 51))
        if self.rules.stock_size:
            self.put(sprites.card_back((26, 36)), (_MIDDLE[0] - 40, top + 104))
            self.write(f"Stock {self.view.stock_size}", (_MIDDLE[0] - 18, top + 104), 16, anchor="lm")

    def book(self, book: str, owners: dict[str, int | None], at: Point) -> None:
        owner = owners.get(book)
        if book in owners:
            colour, fill = sprites.INK, _DIM if owner is None else _SIDES[owner]
        else:
            colour, fill = _DIM, "#14503b"
        self.put(sprites.panel(_TILE, fill, "#4f8f75", radius=6), at)
        x, y = at[0], at[1] - 7 * (book in owners)
        half, _, suit = book.partition("-")
        if suit or book == "eights":
            self.write({"low": "Lo", "high": "Hi", "eights": "8s"}[half], (x - 8, y), 14, colour)
            self.put(sprites.suit_mark(suit or sprites.STAR, 14, colour), (x + 10, y))
        else:
            self.write(book.replace("T", "10"), (x, y), 20, colour)
        if book in owners:
            scorer = "void" if owner is None else f"{'team' if self.rules.teams else 'seat'} {owner}"
            self.write(scorer, (x, y + 20), 11, colour)

    def hand(self) -> None:
        deck, hand = self.rules.deck, self.view.hand
        books = [deck.cards.index(card) // deck.book_size for card in hand]
        # A gap of half a step parts one book from the next.
        steps = [at + len(set(books[: at + 1])) / 2 - 0.5 for at in range(len(hand))]
        for card, step in zip(hand, steps, strict=True):
            stride = min(40, (_FELT - 24 - sprites.CARD[0]) / max(1, steps[-1]))
            self.put(sprites.card_face(card), (_FELT / 2 + (step - steps[-1] / 2) * stride, HEIGHT - 72))

    def status(self) -> str:
        view = self.view
        if view.over:
            winners = f"{'team' if self.rules.teams else 'seat'} {' and '.join(map(str, view.winners))}"
            return f"{'Cut off; won' if view.truncated else 'Won'} by {winners}"
        if claim := view.open_claim:
            return f"Claiming {claim.book}: who holds {claim.card}?"
        return f"Seat {view.turn} to move"

    def log(self) -> None:
        left, y = _FELT + 16, 60
        match = f", hand {self.view.hand_number + 1}" if self.rules.target_books or self.view.hand_number else ""
        self.write(f"{self.rules.game}{match}", (left, 30), 22, _GOLD, "lm")
        paragraphs = [(self.status(), _GOLD)]
        paragraphs += [(str(event), _DIM if age else _TEXT) for age, event in enumerate(self.view.history[:-25:-1])]
        for text, colour in paragraphs:
            lines = textwrap.wrap(text, 32)
            if y + 18 * len(lines) > HEIGHT:
                break
            for line in lines:
                self.write(line, (left, y), 14, colour, "lm")
                y += 18
            y += 8


def draw_table(view: View) -> Image.Image:
    """The table as this seat sees it, in WIDTH by HEIGHT pixels."""
    painter = _Painter(view)
    for seat in range(view.rules.players):
        painter.seat(seat)
    painter.books()
    painter.last_ask()
    painter.hand()
    painter.log()
    return painter.image
