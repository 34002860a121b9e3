"""Sets up tables: the one that the command line asks for, and those chosen on the start page."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from authors_env.errors import AuthorsError
from authors_env.play.lineup import Lineup
from authors_env.play.sitting import Sitting
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key


@dataclass(frozen=True)
class Seating:
    """The rules, the person's seat, and the agents by name. Where no agent is named, `Lineup` chooses."""

    rules: Rules = field(default_factory=Rules)
    seat: int = 0
    against: Sequence[str] = ()
    partners: Sequence[str] = ()
    adviser: str | None = None


class Host:
    """`asked_for` is the command line's table. `sitting` is the one in use, if any, made from `seating`."""

    def __init__(
        self,
        asked_for: Seating,
        seed: int,
        save_to: Path | None = None,
        *,
        trust_pickle: bool = False,
        trust_code: bool = False,
    ) -> None:
        self.asked_for = self.seating = asked_for
        self.sitting: Sitting | None = None
        self._seed, self._save_to, self._tables = seed, save_to, 0
        self._trust = {"trust_pickle": trust_pickle, "trust_code": trust_code}

    @classmethod
    def around(cls, sitting: Sitting) -> "Host":
        """A host whose first table is already set."""
        host = cls(Seating(sitting.rules, sitting.seat), sitting.seed, sitting.save_to)
        host.sitting, host._tables = sitting, 1
        return host

    def open(self, seating: Seating, tell: Callable[[str], None] = lambda _work: None) -> Sitting:
        """Replace the table in use, unless the new one cannot be set. `tell` hears what takes the time."""
        seed = stream_key(self._seed, "table", self._tables) if self._tables else self._seed
        lineup = Lineup(seating.rules, seed, **self._trust)
        tell(f"Loading the players: {', '.join(dict.fromkeys([*seating.against, *seating.partners])) or 'champion'}")
        agents = lineup.seated(seating.seat, seating.against, seating.partners)
        try:
            # A named adviser is checked now. The default one may need torch, which is not worth a wait before any hint.
            adviser = None if seating.adviser is None else lineup.agent(seating.adviser, "adviser")
        except AuthorsError as error:
            if seating is self.asked_for:
                raise
            print(f"authors: the usual adviser stands in at this table ({error})", file=sys.stderr)
            adviser = None
        tell("Dealing the cards")
        sitting = Sitting(
            seating.rules, seed, seating.seat, agents, lambda: adviser or lineup.agent(None, "adviser"), self._save_to
        )
        self.save()
        self.sitting, self.seating, self._tables = sitting, seating, self._tables + 1
        return sitting

    def save(self) -> None:
        """Save the game in use, if there is one and saving was asked for."""
        if self.sitting is not None:
            self.sitting.save()
