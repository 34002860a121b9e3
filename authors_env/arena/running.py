"""Makes a command's agents and plays its matches. Whatever ends them early, the games finished are kept."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent
from authors_env.agents.specs import Spec
from authors_env.arena.dealing import files_run_again
from authors_env.arena.games_file import GAMES, GamesFile
from authors_env.arena.matches import Match, Schedule
from authors_env.arena.outcome import Outcome
from authors_env.arena.playing import Rounds, forecasts
from authors_env.arena.report import report_folder, save_report
from authors_env.arena.scoreboard import Scoreboard
from authors_env.errors import AuthorsError
from authors_env.rules import Rules
from authors_env.support.files import PathLike
from authors_env.support.importing import origin
from authors_env.support.progress import progress_bar
from authors_env.support.seeds import checked_seed, stream_key
from authors_env.support.stopping import delayed_termination
from authors_env.support.values import flag, whole

MAX_GAMES = 10**9
MAX_BATCH_SIZE = 2**20
Kind = TypeVar("Kind", bound=Outcome)


def checked_games(games: object) -> int:
    """The number of games for a match, as an int."""
    return whole("games", games, 1, MAX_GAMES)


@dataclass
class Arena:
    """The settings that all measurements share, as `evaluate` describes them, and the agents made under them."""

    games: int
    given_seed: int | None
    sample: bool | None = None
    trust_pickle: bool = False
    trust_code: bool = False
    explain: bool = False
    report: PathLike | None = None
    overwrite: bool = False
    progress: bool | None = None
    batch_size: int | None = None
    threads: int | None = None
    _ready_made: list[Agent] = field(default_factory=list, init=False)
    _code_folders: set[Path] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        self.games, self.seed = checked_games(self.games), checked_seed(self.given_seed)
        self.explain = flag("explain", self.explain) or self.report is not None
        if self.batch_size is not None:
            self.batch_size = whole("batch_size", self.batch_size, 1, MAX_BATCH_SIZE)

    def agent(self, spec: Spec, rules: Rules, place: int, **options: object) -> Agent:
        """Make an agent, whose seed follows from its `place`. It shares no module-level state of a user's file."""
        options |= {"sample": self.sample, "trust_pickle": self.trust_pickle, "trust_code": self.trust_code}
        names_a_file = isinstance(spec.target, str) and ".py:" in spec.target.lower()
        with files_run_again(self._code_folders if names_a_file else set()):
            agent = make_agent(spec, rules, stream_key(self.seed, "arena agent", place), **options)
        if source := origin(getattr(agent, "target", None)):
            self._code_folders.add(Path(source.path).parent)
        if isinstance(spec.target, Agent):
            self._ready_made.append(agent)
        return agent

    def schedule(self, rules: Rules, matches: Sequence[Match]) -> Schedule:
        """These matches, under these settings."""
        return Schedule(rules, self.seed, matches, self.games, self.explain)

    def play(
        self, schedule: Schedule, folder: Path | None = None, games_file: GamesFile | None = None
    ) -> tuple[Scoreboard, BaseException | None]:
        """The board of the games finished, and whatever stopped the rest. If none finished, that is raised."""
        for line in forecasts(schedule):
            print(line, file=sys.stderr)
        board, total = Scoreboard(schedule), schedule.games * len(schedule.matches)
        try:
            with progress_bar(total, "playing", "games", show=self.progress is None or self.progress) as bar:
                for played in Rounds(schedule, self.batch_size, self.threads, bar.update, folder):
                    if games_file:
                        games_file.add(played)
                    board = board.plus(played)
        except (KeyboardInterrupt, Exception) as error:
            if not board.games:
                raise
            return board, error
        finally:
            for agent in schedule.agents:
                if agent not in self._ready_made:  # those are their maker's to close
                    agent.close()
        return board, None

    def run(
        self,
        schedule: Schedule,
        conclude: Callable[[Scoreboard], Kind],
        notes: Sequence[str],
        columns: Mapping[str, Sequence[object]] | None = None,
    ) -> Kind:
        """Play a schedule, and write its report if one is wanted. An error carries the figures so far as `outcome`.

        Args:
            schedule: What to play.
            conclude: Makes the outcome from the games finished.
            notes: Are added to the outcome's.
            columns: Are added to games.csv, each with a value for each match.
        """
        with ExitStack() as stack:
            folder = games_file = None
            if self.report is not None:
                stack.enter_context(delayed_termination())
                folder = report_folder(self.report, GAMES, overwrite=self.overwrite)
                games_file = stack.enter_context(closing(GamesFile(folder, schedule, columns or {})))
            board, stop = self.play(schedule, folder, games_file)
            outcome = conclude(board)
            outcome.batch_size = self.batch_size
            outcome.notes += notes
            failure = stop if isinstance(stop, Exception) else None
            if failure:
                first_line = str(failure).partition("\n")[0]
                outcome.notes.append(f"An error ended the run: {first_line or repr(failure)}")
            if folder and games_file and (unsaved := self._save(outcome, folder, games_file)):
                outcome.notes.append(str(unsaved))
                failure = failure or unsaved
        if failure:
            vars(failure)["outcome"] = outcome
            failure.add_note(f"The figures of the {board.games:,} games finished are this error's `outcome`.")
            raise failure
        if stop:
            with suppress(OSError):  # the terminal may be gone
                print("authors-env: interrupted; the figures are those of the games finished.", file=sys.stderr)
        return outcome

    def _save(self, outcome: Outcome, folder: Path, games_file: GamesFile) -> AuthorsError | None:
        """Write the report, and return the error if any of it could not be written."""
        try:
            save_report(outcome, folder, overwrite=self.overwrite)
            games_file.finish(outcome.games)
        except AuthorsError as error:
            return error
        return AuthorsError(games_file.lost) if games_file.lost else None
