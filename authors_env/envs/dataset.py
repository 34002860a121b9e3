"""Records an agent's decisions in the one-seat environment as a Minari dataset."""

import dataclasses
import os
import re
import secrets
import shutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent, own_rules
from authors_env.agents.specs import AGENTS, read_spec
from authors_env.envs.learners import Learners
from authors_env.envs.settings import Settings
from authors_env.errors import AuthorsError, brief, require
from authors_env.networks.spec import ENCODING_KEYWORDS
from authors_env.rules import OPTIONS, PRESETS, Rules
from authors_env.support.files import user_path
from authors_env.support.progress import progress_bar
from authors_env.support.seeds import checked_seed, stream_key, stream_keys
from authors_env.support.values import choice, whole
from authors_env.version import __version__

if TYPE_CHECKING:
    from minari import MinariDataset
    from minari.data_collector import EpisodeBuffer

FORMAT = 2  # in format 1, the last step of a game that was cut off is truncated and not terminated
DEFAULT_GAMES, MAX_GAMES = 1000, 10**8
_MAX_ID_LENGTH = 200
_SIDE_BY_SIDE = 128  # games, and so the episodes that are in memory at once
_ENV_KEYWORDS = (*ENCODING_KEYWORDS, "reward", "win_bonus")
_EPISODE_OVERHEAD = 2**16  # bytes; more than HDF5 takes for an episode beside its arrays


class _Episode(NamedTuple):
    """One game as Minari takes it, and what is stored beside it."""

    buffer: "EpisodeBuffer"
    metadata: dict[str, Any]


def _play(agent: Agent, learners: Learners, seeds: list[int]) -> list[_Episode]:
    """One game for each seed: the game that the environment deals after `reset(seed=seed)`."""
    from minari import EpisodeMetadataCallback
    from minari.data_collector import EpisodeBuffer

    tables = learners.tables
    spare_rows = tables.count - len(seeds)
    learners.reset(tables.all_rows, seeds + seeds[:1] * spare_rows)
    games = playing = tables.all_rows[: len(seeds)]
    observed = [(playing, *learners.observe_some(playing))]
    played: list[tuple[NDArray[Any], ...]] = []
    while len(playing):
        actions = tables.waiting()
        actions[playing] = learners.seating.ask(agent, playing)
        outcome = learners.play(actions)
        played.append((playing, actions[playing], *(column[playing] for column in outcome)))
        observed.append((playing, *learners.observe_some(playing)))
        playing = playing[~tables.over[playing]]

    results = {"seat": learners.seats[games], **learners.results(games)}
    episodes = []
    for row, (observations, masks, *steps) in enumerate(zip(*_by_game(observed), *_by_game(played), strict=True)):
        fields = dict(zip(("actions", "rewards", "terminations", "truncations"), steps, strict=True))
        buffer = EpisodeBuffer(seed=seeds[row], observations=observations, infos={"action_mask": masks}, **fields)
        metadata = EpisodeMetadataCallback()(fields) | {name: values[row].item() for name, values in results.items()}
        episodes.append(_Episode(buffer, metadata))
    return episodes


def _by_game(steps: Sequence[Sequence[NDArray[Any]]]) -> list[list[NDArray[Any]]]:
    """From `(rows, *columns)` for each step to, for each column, each game's entries in order."""
    rows, *columns = (np.concatenate(column) for column in zip(*steps, strict=True))
    order = np.argsort(rows, kind="stable")
    ends = np.bincount(rows).cumsum()[:-1]
    return [np.split(column[order], ends) for column in columns]


def _lasting_names(role: str, agents: object) -> list[str]:
    """Agents as the dataset stores them: by name, with paths that hold in any working folder."""
    names = []
    for agent in agents if isinstance(agents, list | tuple) else [agents]:
        if not isinstance(agent, str | os.PathLike):
            raise AuthorsError(f"a dataset stores its {role} by name or path, so it cannot be {brief(agent)}")
        target, name = str(read_spec(agent).target), os.fspath(agent).strip()
        is_file = target.lower() not in AGENTS and os.path.exists(user_path(target.rpartition(":")[0] or target))
        names.append(os.path.join(os.getcwd(), os.path.expanduser(name)) if is_file else name)
    return names


def _minari_id(dataset_id: str) -> str:
    """The ID under which Minari can store a dataset that the user calls so."""
    from minari.dataset.minari_dataset import parse_dataset_id

    try:
        # With a namespace of one letter, or one called "data", Minari could no longer list any local dataset.
        unlistable = re.fullmatch(r"\w/[^/]+|(.+/)?data/.+", dataset_id)
        stored_id = dataset_id.replace("/", "-") if unlistable else dataset_id
        parse_dataset_id(stored_id if len(stored_id) <= _MAX_ID_LENGTH else "")
    except (ValueError, TypeError):
        raise AuthorsError(
            f"a dataset's ID is [NAMESPACE/]NAME-vNUMBER in at most {_MAX_ID_LENGTH} letters, digits, dashes and "
            f"underscores, like authors/closer-v0, not {brief(dataset_id)}"
        ) from None
    if unlistable:
        warnings.warn(f"Minari cannot list the namespace of {dataset_id}, so the ID will be {stored_id}", stacklevel=3)
    return stored_id


@contextmanager
def _new_dataset(dataset_id: str) -> Iterator[Path]:
    """A hidden folder, which takes the dataset's place only once it is whole."""
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

    namespace = dataset_id.rpartition("/")[0]
    try:
        if os.path.lexists(path := get_dataset_path(dataset_id)):
            raise AuthorsError(f"{path} already exists; choose another ID, or run: minari delete {dataset_id}")
        # Minari cannot write under a relative path.
        draft = get_dataset_path(f".{secrets.token_hex(6)}.partial").absolute()
        draft.mkdir()
        try:
            yield draft / "data"
            if namespace and namespace not in list_local_namespaces():
                create_namespace(namespace)
            draft.rename(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise AuthorsError(f"cannot write the dataset {dataset_id}: {error}") from None


def _require_room(folder: Path, episodes: list[_Episode]) -> None:
    """Raise OSError unless the dataset's file can grow by these episodes.

    HDF5 crashes the process when a write fails, so Python tries first. Unlike asking for the free space, this also
    meets quotas and limits on a file's size.
    """
    [path] = folder.glob("*.hdf5")
    size = path.stat().st_size
    with path.open("ab") as file:
        for buffer, _ in episodes:
            array_bytes = np.asarray(buffer.observations).nbytes + (buffer.infos or {})["action_mask"].nbytes
            # HDF5 stores an array in whole chunks, which can nearly double it.
            file.write(bytes(2 * array_bytes + _EPISODE_OVERHEAD))
        file.truncate(size)


def record(
    agent: object,
    dataset_id: str,
    against: object = "closer",
    game: str | Rules | None = None,
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    *,
    partner: object = None,
    seat: int | None = None,
    sample: bool | None = None,
    trust_pickle: bool = False,
    trust_code: bool = False,
    progress: bool = True,
    **options: Any,
) -> "MinariDataset":
    """Play an agent in the learner's seat of the Gymnasium environment, and write its games as a Minari dataset.

    Args:
        agent: The agent whose decisions are recorded, as `make_agent` takes it.
        dataset_id: The dataset's name for Minari, like "authors/closer-v0". One that exists is refused.
        against: The name or path of the agent in the other seats, or a list from which each seat is drawn.
        game: A preset's name, or `Rules`. By default, a checkpoint's own rules, or else "authors".
        games: The number of games. Each is one episode.
        seed: Fixes the deals and the agents' random choices.
        partner: The agent's teammates in Literature, given as `against` is. None draws them from `against`.
        seat: The agent's seat. None draws it for each game.
        sample: Whether a recorded network draws its moves, rather than playing its best.
        trust_pickle: Allows a `.zip` as an agent. Loading one runs code from the file.
        trust_code: Allows a checkpoint that names the code of its network.
        progress: Shows a progress bar.
        **options: Those of `Rules`, and the dataset's `observation`, `history_length`, `recall`, `version`, `reward`
            and `win_bonus`. The agent itself observes what it always does.
    """
    minari = require("minari", "datasets", "recording a dataset")
    require("h5py", "datasets", "recording a dataset")
    from minari.dataset.minari_storage import MinariStorage

    dataset_id = _minari_id(dataset_id)
    games = whole("games", games, 1, MAX_GAMES)
    seed = checked_seed(seed)
    for key in options:
        choice("option", key, (*OPTIONS, *_ENV_KEYWORDS))
    opponents = _lasting_names("opponents", against)
    partners = None if partner is None else _lasting_names("partner", partner)
    settings = Settings.read(game or own_rules([agent, *opponents, *(partners or ())]) or "authors", options)
    rules = settings.rules
    trust = {"trust_pickle": trust_pickle, "trust_code": trust_code}
    player = make_agent(agent, rules, stream_key(seed, "recorded agent"), sample=sample, **trust)
    count = min(games, max(_SIDE_BY_SIDE // (rules.target_books or 1), 1))
    learners = Learners(settings, count, opponents, partners, seat=seat, record=player.needs_log, **trust)

    reward = {"reward": "books", "win_bonus": settings.win_weight} if settings.book_weight else {"reward": "win"}
    others = {"opponents": opponents, "partner": partners, "seat": learners.fixed_seat}
    keywords = {**rules.to_dict(), **vars(settings.encoding), **reward, **others}
    env_spec = dataclasses.replace(gymnasium.spec(f"{PRESETS[rules.game].env_name}-v0"), kwargs=keywords)

    with closing(player), closing(learners), _new_dataset(dataset_id) as folder:
        storage = MinariStorage.new(folder, settings.observation_space(), settings.action_space(), env_spec, "hdf5")
        storage.update_metadata(
            {
                "dataset_id": dataset_id,
                "minari_version": minari.__version__,
                "algorithm_name": player.name,
                "description": f"The decisions of {player.name} in one seat of {rules}. Masks are in the infos.",
                "authors_env": {"format": FORMAT, "version": __version__, "seed": seed},
            }
        )
        with progress_bar(games, "recording", "games", show=progress) as bar:
            for first in range(0, games, count):
                numbers = range(first, min(first + count, games))
                episodes = _play(player, learners, stream_keys(seed, "recorded game", numbers).tolist())
                _require_room(folder, episodes)
                storage.update_episodes([episode.buffer for episode in episodes])
                storage.update_episode_metadata([episode.metadata for episode in episodes], numbers)
                bar.update(len(numbers))
    return minari.load_dataset(dataset_id)
