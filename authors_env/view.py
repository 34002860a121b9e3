"""`View` and the types that it returns. It is defined beside `Game`, since each of the two makes the other."""

from authors_env.game import View
from authors_env.seat_view import Knowledge, OpenClaim

__all__ = ["Knowledge", "OpenClaim", "View"]
