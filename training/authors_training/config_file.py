"""Finds and reads a TOML config, and lays `--set` overrides over it."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from authors_env.agents.names import imports_code
from authors_env.errors import AuthorsError, brief, unknown
from authors_env.legacy.checkpoint import suits_a_strategist
from authors_env.rules import OPTIONS, Rules
from authors_env.support.files import PathLike, read_text, user_path
from authors_env.support.values import choice
from authors_training.config import (
    FORMAT,
    LOOKAHEAD,
    MASKABLE_PPO,
    PAST,
    SECTIONS,
    SELF,
    SELF_PLAY,
    UNUSED_SECTIONS,
    Config,
    keys_of,
)

MAX_CONFIG_BYTES = 64 << 10
MAX_NESTING = 8
_RULES = ("game", *OPTIONS)
_CHECKS = {
    **keys_of(Config),
    **{f"{name}.{key}": check for name, section in SECTIONS.items() for key, check in keys_of(section).items()},
}
KEYS = (*_CHECKS, *(f"rules.{option}" for option in _RULES))
_STRINGS_AND_COMMENTS = re.compile(r'"(?:[^"\\\n]|\\.)*"?|\'[^\'\n]*\'?|#.*')
_LONG_DOTTED_KEY = re.compile(rf"\.(?:[^.=,\n]*\.){{{MAX_NESTING}}}")


def shipped_configs() -> dict[str, Path]:
    files = resources.files("authors_env.configs").iterdir()
    return dict(sorted((file.name[:-5], Path(str(file))) for file in files if file.name.endswith(".toml")))


def find_config(name: PathLike) -> Path:
    """A path as given, or else the shipped config of that name."""
    path = user_path(name)
    if os.path.isfile(path) or len(path.parts) > 1:
        return path
    shipped = shipped_configs()
    return shipped[choice("config (and no such file)", re.sub(r"(?i)\.toml$", "", path.name), shipped)]


def _parsed(text: str) -> dict[str, Any]:
    bare, depth = _STRINGS_AND_COMMENTS.sub("", text), 0
    for bracket in re.findall(r"[][{}]", bare):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_NESTING:
            break
    if depth > MAX_NESTING or _LONG_DOTTED_KEY.search(bare):
        raise AuthorsError(f"nested more than {MAX_NESTING} deep")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        # The parser names a line, and never the key.
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
        problem = re.sub("Cannot overwrite a value", "a key is repeated", str(error)[:200])
        raise AuthorsError(f"not valid TOML: {problem}: {brief(line.strip())}") from None


def _flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict) and not prefix and key not in _CHECKS:
            choice("section", key, ("rules", *SECTIONS))
            yield from _flattened(value, f"{key}.")
        else:
            yield prefix + key, value


def _full_key(key: str, *, short_form: bool) -> str:
    """The key as it is spelt in KEYS. On the command line its section may be left out."""
    by_last_word = {name.rpartition(".")[2]: name for name in KEYS}
    try:
        return choice("key", key, KEYS)
    except AuthorsError:
        try:
            found = by_last_word[choice("key", key.rpartition(".")[2], by_last_word)]
        except AuthorsError:
            raise unknown("key", key, by_last_word if short_form and "." not in key else KEYS) from None
    if short_form and "." not in key:
        return found
    raise AuthorsError(f"unknown key {brief(key)}; did you mean {found!r}?")


def _checked(pairs: Iterator[tuple[str, Any]], *, short_form: bool = False) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        name = _full_key(key, short_form=short_form)
        if name in values:
            raise AuthorsError(f"{name} is given twice")
        if short_form and isinstance(value, str) and name in ("env.opponents", "self_play.tables"):
            value = _listed(value)
        values[name] = _CHECKS[name](name, value) if name in _CHECKS else value
    return values


def _listed(text: str) -> Any:
    """`[3, 4]`, `["self", "closer"]` and, since a shell eats quotes, `[self, closer]`."""
    if not text.startswith("["):
        return text
    try:
        return _parsed(f"list = {text}")["list"]
    except AuthorsError:
        return [word.strip() for word in text.strip("[]").split(",")]


def _refuse_unless_a_strategist_fits(config: Config) -> None:
    if not config.start_from or not config.network.depth:
        raise AuthorsError(f"trainer = {LOOKAHEAD!r} needs start_from, with a deep network")
    if not suits_a_strategist(config.rules) or config.env.observation != "belief":
        raise AuthorsError(
            f"trainer = {LOOKAHEAD!r} needs authors with 3 or 4 players and no other option, observed at 'belief'"
        )


def _assembled(values: Mapping[str, Any]) -> Config:
    def section(name: str) -> dict[str, Any]:
        return {key.rpartition(".")[2]: value for key, value in values.items() if key.rpartition(".")[0] == name}

    try:
        rules = Rules.from_dict(section("rules"))
    except AuthorsError as error:
        raise AuthorsError(f"rules: {error}") from None
    config = Config(**section(""), rules=rules, **{name: kind(**section(name)) for name, kind in SECTIONS.items()})
    if not config.env.opponents:
        raise AuthorsError("env.opponents must name at least one agent")
    if config.trainer != SELF_PLAY and {SELF, PAST} & {name.lower() for name in config.env.opponents}:
        raise AuthorsError(f"env.opponents: {SELF!r} and {PAST!r} need trainer = {SELF_PLAY!r}")
    for unused in UNUSED_SECTIONS[config.trainer]:
        if section(unused):
            raise AuthorsError(f"{unused}.{next(iter(section(unused)))} does not apply to trainer = {config.trainer!r}")
    if config.trainer == LOOKAHEAD:
        _refuse_unless_a_strategist_fits(config)
    rollout = config.ppo.rollout_steps * config.env.games
    if config.trainer == MASKABLE_PPO and rollout % config.maskable_ppo.batch_size == 1:
        raise AuthorsError(f"maskable_ppo.batch_size leaves a minibatch of one in a rollout of {rollout:,} steps")
    try:
        tables = len(config.table_rules)
    except AuthorsError as error:
        raise AuthorsError(f"self_play.tables: {error}") from None
    if config.env.games < tables:
        raise AuthorsError(f"env.games must be at least {tables}, one for each of self_play.tables")
    return config


def config_from(tree: Mapping[str, Any], overrides: Mapping[str, Any] | None = None, origin: str = "config") -> Config:
    """A checked config from the tables of a TOML file, with overrides like {"ppo.epochs": "2"} on top."""
    try:
        if tree.get("format", FORMAT) not in (FORMAT, str(FORMAT)):
            raise AuthorsError(f"format is {brief(tree['format'])}, and this release reads format {FORMAT}")
        values = _checked(_flattened(tree))
    except AuthorsError as error:
        raise AuthorsError(f"{origin}: {error}") from None
    try:
        changes = _checked(iter((overrides or {}).items()), short_form=True)
    except AuthorsError as error:
        raise AuthorsError(f"--set: {error}") from None
    if "trainer" in changes:
        unused = UNUSED_SECTIONS[changes["trainer"]]
        values = {key: value for key, value in values.items() if not key.startswith(unused)}
    values |= changes | {"format": FORMAT}
    try:
        return _assembled(values)
    except AuthorsError as error:
        raise AuthorsError(f"{origin}{' with --set' if overrides else ''}: {error}") from None


def load_config(name: PathLike, overrides: Mapping[str, Any] | None = None, *, trust_code: bool = False) -> Config:
    """Read a file or a shipped config. Agents in it that would import code are refused without `trust_code`."""
    path = find_config(name)
    text = read_text(path, "config", MAX_CONFIG_BYTES)
    try:
        if not (tree := _parsed(text)):
            raise AuthorsError("the config is empty")
    except AuthorsError as error:
        raise AuthorsError(f"{path}: {error}") from None
    config = config_from(tree, overrides, str(path))
    typed = _checked(iter((overrides or {}).items()), short_form=True)
    named = {"env.opponents": config.env.opponents, "saving.check_against": [config.saving.check_against]}
    for agent in (agent for key, agents in named.items() if key not in typed for agent in agents):
        if imports_code(agent) and not trust_code:
            raise AuthorsError(f"{path}: the agent {brief(agent)} would run Python code; allow it with --trust-code")
    return config
