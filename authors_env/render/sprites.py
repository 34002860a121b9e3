"""The small pictures that a table is made of. Each is drawn once, large, and shrunk for smooth edges."""

import math
from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

from authors_env.cards import JOKERS

CARD = (62, 88)
INK, RED, PAPER = "#1c2126", "#c0262d", "#fdfaf2"
STAR = "*"  # stands for a joker's suit
_FINE = 4


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """The font that Pillow carries, so that a picture does not depend on those of the system."""
    return ImageFont.load_default(size)


@lru_cache(maxsize=256)
def panel(size: tuple[int, int], fill: str, outline: str | None = None, width: int = 1, radius: int = 8) -> Image.Image:
    """A rounded rectangle, with an `outline` that is `width` pixels thick."""
    large = Image.new("RGBA", (size[0] * _FINE, size[1] * _FINE))
    corners = (0, 0, large.width - 1, large.height - 1)
    ImageDraw.Draw(large).rounded_rectangle(corners, radius * _FINE, fill, outline, width * _FINE)
    return large.reduce(_FINE)


def _heart() -> list[tuple[float, float]]:
    angles = [math.tau * step / 80 for step in range(80)]
    heights = [13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t) for t in angles]
    return [(0.5 + 0.47 * math.sin(t) ** 3, (13 - y) / 31) for t, y in zip(angles, heights, strict=True)]


def _star() -> list[tuple[float, float]]:
    points = [(math.tau * step / 10, 0.21 if step % 2 else 0.52) for step in range(10)]
    return [(0.5 + reach * math.sin(angle), 0.54 - reach * math.cos(angle)) for angle, reach in points]


_STEM = [(0.46, 0.45), (0.54, 0.45), (0.56, 0.82), (0.68, 0.98), (0.32, 0.98), (0.44, 0.82)]
_OUTLINES = {
    "C": [_STEM],
    "D": [[(0.5, 0.0), (0.9, 0.5), (0.5, 1.0), (0.1, 0.5)]],
    "H": [_heart()],
    "S": [[(x, 0.82 - 0.84 * y) for x, y in _heart()], _STEM],
    STAR: [_star()],
}
_CLUB_LEAVES = ((0.5, 0.25), (0.26, 0.57), (0.74, 0.57))


@cache
def suit_mark(suit: str, size: int, colour: str) -> Image.Image:
    """The symbol of a suit, or with STAR of a joker, in a square of `size` pixels."""
    side = size * _FINE
    large = Image.new("RGBA", (side, side))
    draw = ImageDraw.Draw(large)
    for outline in _OUTLINES[suit]:
        draw.polygon([(x * side, y * side) for x, y in outline], colour)
    for x, y in _CLUB_LEAVES if suit == "C" else ():
        draw.ellipse([(x - 0.23) * side, (y - 0.23) * side, (x + 0.23) * side, (y + 0.23) * side], colour)
    return large.reduce(_FINE)


def _blank_face() -> Image.Image:
    return panel(CARD, PAPER, "#8d8877", radius=6).copy()


def _joker_face(colour: str) -> Image.Image:
    face = _blank_face()
    for place, letter in enumerate("JOKER"):
        ImageDraw.Draw(face).text((10, 12 + 13 * place), letter, colour, font(13), anchor="mm")
    face.alpha_composite(suit_mark(STAR, 34, colour), (22, 46))
    return face


@cache
def card_face(card: str) -> Image.Image:
    """The face of a card, by its name."""
    if card in JOKERS:
        return _joker_face((INK, RED)[JOKERS.index(card)])
    rank, suit = card.replace("T", "10")[:-1], card[-1]
    colour = RED if suit in "DH" else INK
    face = _blank_face()
    ImageDraw.Draw(face).text((11, 13), rank, colour, font(15 if rank == "10" else 19), anchor="mm")
    face.alpha_composite(suit_mark(suit, 14, colour), (4, 25))
    face.alpha_composite(suit_mark(suit, 34, colour), (22, 46))
    return face


@cache
def card_back(size: tuple[int, int]) -> Image.Image:
    """The back of a card of this width and height."""
    return panel(size, "#8c2f39", PAPER, max(1, size[0] // 16), max(2, size[0] // 10))


@cache
def felt(size: tuple[int, int]) -> Image.Image:
    """Green cloth, lit from the middle."""
    shade = Image.radial_gradient("L").resize(size)
    return Image.composite(Image.new("RGB", size, "#0b3528"), Image.new("RGB", size, "#1e7554"), shade)
