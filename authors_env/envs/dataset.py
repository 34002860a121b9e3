"""Records an agent's decisions in the one-seat environment as a Minari dataset."""

import dataclasses
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from numpy.typing import NDArray

from authors_env import __version__
from authors_env.agents.base import Agent
from authors_env.agents.names import make_agent, own_rules
from authors_env.agents.specs import AGENTS, read_spec
from authors_env.agents.user import checked_actions, illegal
from authors_env.bots.baselines import OUTSIDE
from authors_env.envs.learners import Learners
from authors_env.envs.settings import Settings
from authors_env.errors import AuthorsError, brief, require
from authors_env.rules import OPTIONS, PRESETS, Rules
from authors_env.support.files import user_path
from authors_env.support.progress import progress_bar
from authors_env.support.seeds import checked_seed, stream_key, stream_keys
from authors_env.support.values import choice, is_none, whole
from authors_env.tables.tables import Rows, Tables

FORMAT = 1
DEFAULT_GAMES, MAX_GAMES = 1000, 10**8
_MAX_ID_LENGTH = 200
_SIDE_BY_SIDE = 128  # games, and so the episodes that are in memory at once
_ENV_KEYWORDS = ("observation", "history_length", "version", "reward", "win_bonus")


class _Episode(NamedTuple):
    """Minari's `EpisodeBuffer`, and what it stores beside it."""

    buffer: Any
    metadata: dict[str, Any]


def _chosen(agent: Agent, tables: Tables, rows: Rows, key: int) -> Rows:
    actions = tables.waiting()
    if agent.driver == OUTSIDE:
        actions[rows] = checked_actions(agent, agent.choose(tables, rows), rows)
    else:
        actions[rows] = tables.baseline_actions(rows, np.full(len(rows), agent.driver), key)
    if len(refused := np.flatnonzero(tables.find_illegal(actions))):
        row = int(refused[0])
        raise illegal(agent.name, tables.refusal(row, int(actions[row])), row)
    return actions


def _play(agent: Agent, learners: Learners, seeds: list[int]) -> list[_Episode]:
    """One game for each seed: the game that the environment deals after `reset(seed=seed)`."""
    from minari import EpisodeMetadataCallback
    from minari.data_collector import EpisodeBuffer

    tables = learners.tables
    everyone = live = tables.all_rows[: len(seeds)]
    learners.reset(tables.all_rows, [*seeds, *seeds[:1] * (tables.count - len(seeds))])
    seen = [(live, *learners.observe_some(live))]
    done: list[tuple[NDArray[Any], ...]] = []
    while len(live):
        actions = _chosen(agent, tables, live, stream_key(seeds[0], "recorded move", len(done)))
        outcome = learners.play(actions)
        done.append((live, actions[live], outcome.rewards[live], outcome.terminated[live], outcome.truncated[live]))
        seen.append((live, *learners.observe_some(live)))
        live = live[~tables.over[live]]
    results = {"seat": learners.seats[everyone], **learners.results(everyone)}
    episodes = []
    for row, (observations, masks, *steps) in enumerate(zip(*_by_game(seen), *_by_game(done), strict=True)):
        fields = dict(zip(("actions", "rewards", "terminations", "truncations"), steps, strict=True))
        buffer = EpisodeBuffer(seed=seeds[row], observations=observations, infos={"action_mask": masks}, **fields)
        metadata = EpisodeMetadataCallback()(fields) | {name: values[row].item() for name, values in results.items()}
        episodes.append(_Episode(buffer, metadata))
    return episodes


def _by_game(steps: Sequence[Sequence[NDArray[Any]]]) -> list[list[NDArray[Any]]]:
    """From `(rows, *columns)` for each step to, for each column, each game's entries in order."""
    rows, *columns = (np.concatenate(column) for column in zip(*steps, strict=True))
    order, ends = np.argsort(rows, kind="stable"), np.bincount(rows).cumsum()[:-1]
    return [np.split(column[order], ends) for column in columns]


def _lasting_names(role: str, agents: Any) -> list[str]:
    """Agents as the dataset stores them: by name, with paths that hold in any working folder."""
    names = []
    for agent in agents if isinstance(agents, list | tuple) else [agents]:
        if not isinstance(agent, str | os.PathLike):
            raise AuthorsError(f"a dataset stores its {role} by name or path, so it cannot be {brief(agent)}")
        target, name = str(read_spec(agent).target), os.fspath(agent).strip()
        is_file = target.lower() not in AGENTS and os.path.exists(user_path(target.rpartition(":")[0] or target))
        names.append(os.path.join(os.getcwd(), os.path.expanduser(name)) if is_file else name)
    return names


@contextmanager
def _new_dataset(dataset_id: str) -> Iterator[Path]:
    """A hidden folder, which takes the dataset's place only once it is whole."""
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

    try:
        namespace, _, _ = parse_dataset_id(dataset_id if len(dataset_id) <= _MAX_ID_LENGTH else "")
    except (ValueError, TypeError):
        raise AuthorsError(
            f"a dataset's ID is [NAMESPACE/]NAME-vNUMBER in at most {_MAX_ID_LENGTH} characters, "
            f"like authors/closer-v0, not {brief(dataset_id)}"
        ) from None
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


def record(
    agent: Any,
    dataset_id: str,
    against: Any = "closer",
    game: str | Rules | None = None,
    games: int = DEFAULT_GAMES,
    seed: int | None = 0,
    *,
    partner: Any = None,
    seat: int | None = None,
    sample: bool | None = None,
    trust_pickle: bool = False,
    trust_code: bool = False,
    progress: bool = True,
    **options: Any,
) -> Any:
    """Write `games` games of `agent`, one episode each, and return the `minari.MinariDataset`.

    The agent has the learner's seat of the Gymnasium environment, and `against`, `partner` and `seat` mean what
    `opponents`, `partner` and `seat` do there. `options` are those of `Rules`, and the dataset's `observation`,
    `history_length`, `version`, `reward` and `win_bonus`: the agent itself observes what it always does.
    """
    minari = require("minari", "datasets", "recording a dataset")
    require("h5py", "datasets", "recording a dataset")
    from minari.dataset.minari_storage import MinariStorage

    games, seed = whole("games", games, 1, MAX_GAMES), checked_seed(seed)
    for key in options:
        choice("option", key, (*OPTIONS, *_ENV_KEYWORDS))
    others: dict[str, Any] = {"opponents": _lasting_names("opponents", against)}
    if partner is not None:
        others["partner"] = _lasting_names("partner", partner)
    named = [agent, *(name for names in others.values() for name in names)]
    settings = Settings.read(game or own_rules(named) or "authors", options)
    rules, trust = settings.rules, {"trust_pickle": trust_pickle, "trust_code": trust_code}
    seat = None if is_none(seat) else whole("seat", seat, 0, rules.players - 1)

    reward = {"reward": "books", "win_bonus": settings.win_weight} if settings.book_weight else {"reward": "win"}
    keywords = {**rules.to_dict(), **vars(settings.encoding), **reward, **others, "seat": seat}
    env_spec = dataclasses.replace(gymnasium.spec(f"{PRESETS[rules.game].env_name}-v0"), kwargs=keywords)

    with _new_dataset(dataset_id) as folder:
        player = make_agent(agent, rules, stream_key(seed, "recorded agent"), sample=sample, **trust)
        count = min(games, max(_SIDE_BY_SIDE // (rules.target_books or 1), 1))
        learners = Learners(settings, count, seat=seat, record=player.driver == OUTSIDE, **others, **trust)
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
                storage.update_episodes([episode.buffer for episode in episodes])
                storage.update_episode_metadata([episode.metadata for episode in episodes], numbers)
                bar.update(len(numbers))
    return minari.load_dataset(dataset_id)
