"""Finds and reads a TOML config, and lays `--set` overrides over it."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

from authors_env.agents.names import imports_code
from authors_env.errors import AuthorsError, brief, unknown
from authors_env.networks.design import SHIPPED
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
    format_needed,
    keys_of,
)
from authors_training.start import as_in_the_first_release, is_legacy, start_file

MAX_CONFIG_BYTES = 64 << 10
MAX_NESTING = 8
_RULES = ("game", *OPTIONS)
_CHECKS = {
    **keys_of(Config),
    **{f"{name}.{key}": check for name, section in SECTIONS.items() for key, check in keys_of(section).items()},
}
KEYS = (*_CHECKS, *(f"rules.{option}" for option in _RULES))
_OPTIONS, _OPTION = "network.options", re.compile(r"(?i:(?:network\.)?options)\.(\w+)")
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
        if option := _OPTION.fullmatch(key):
            value = _literal(value) if short_form and isinstance(value, str) else value
            values[_OPTIONS] = values.get(_OPTIONS, {}) | _CHECKS[_OPTIONS](_OPTIONS, {option[1]: value})
            continue
        name = _full_key(key, short_form=short_form)
        if name in values:
            raise AuthorsError(f"{name} is given twice")
        if short_form and isinstance(value, str) and name in ("env.opponents", "env.partner", "self_play.tables"):
            value = _listed(value)
        values[name] = _CHECKS[name](name, value) if name in _CHECKS else value
    return values


def _literal(text: str) -> Any:
    """A number, a truth value or a list as what it spells; anything else as text."""
    try:
        return _parsed(f"value = {text.lower() if text.lower() in ('true', 'false') else text}")["value"]
    except AuthorsError:
        return text


def _listed(text: str) -> Any:
    """`[3, 4]`, `["self", "closer"]` and, since a shell eats quotes, `[self, closer]`."""
    if not text.startswith("["):
        return text
    try:
        return _parsed(f"list = {text}")["list"]
    except AuthorsError:
        return [word.strip() for word in text.strip("[]").split(",")]


def _refuse_unless_a_strategist_fits(config: Config) -> None:
    from authors_env.legacy.checkpoint import suits_a_strategist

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
    for key, names in (("opponents", config.env.opponents), ("partner", config.env.partner)):
        if config.trainer != SELF_PLAY and {SELF, PAST} & {name.lower() for name in names}:
            raise AuthorsError(f"env.{key}: {SELF!r} and {PAST!r} need trainer = {SELF_PLAY!r}")
    if config.env.partner and not rules.teams:
        raise AuthorsError(f"env.partner needs a game with teams, like literature; {rules.game} has none")
    for key in values:
        if format_needed(key) not in (None, config.format):
            hint = f"; a network's sizes go in [{_OPTIONS}]" if key.startswith("network.") else ""
            raise AuthorsError(
                f"{key} is a key of format {format_needed(key)}, and this is format {config.format}{hint}"
            )
    if config.trainer == LOOKAHEAD and config.format != 1:
        raise AuthorsError(f"trainer = {LOOKAHEAD!r} needs format = 1")
    if config.trainer == MASKABLE_PPO and (config.processes > 1 or config.ppo.minibatch_steps):
        raise AuthorsError(f"processes and ppo.minibatch_steps need trainer = {SELF_PLAY!r}")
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
        if str(tree.get("format", FORMAT)) not in map(str, range(1, FORMAT + 1)):
            raise AuthorsError(f"format is {brief(tree['format'])}, and this release reads up to format {FORMAT}")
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
    if _OPTIONS in changes:
        changes[_OPTIONS] = values.get(_OPTIONS, {}) | changes[_OPTIONS]
    values |= changes
    # A config that states no format is of format 1, as in release 0.1, unless it has a key that did not exist then.
    if "network.name" in values or ("format" not in values and FORMAT in map(format_needed, values)):
        values["format"] = FORMAT
    try:
        return _assembled(values)
    except AuthorsError as error:
        raise AuthorsError(f"{origin}{' with --set' if overrides else ''}: {error}") from None


def _tree(path: Path) -> dict[str, Any]:
    text = read_text(path, "config", MAX_CONFIG_BYTES)
    try:
        if not (tree := _parsed(text)):
            raise AuthorsError("the config is empty")
    except AuthorsError as error:
        raise AuthorsError(f"{path}: {error}") from None
    return tree


def _as_in_the_first_release(path: Path, overrides: Mapping[str, Any] | None) -> Config | None:
    """The format-1 config that was shipped under this one's name, if there was one and the overrides suit it."""
    earlier = path.parent / "format-1" / path.name
    if not earlier.is_file():
        return None
    try:
        config = config_from(_tree(earlier), overrides, str(path))
    except AuthorsError:
        return None
    return config if config.format < FORMAT else None


def load_config(name: PathLike, overrides: Mapping[str, Any] | None = None, *, trust_code: bool = False) -> Config:
    """Read a file or a shipped config, with overrides like `{"steps": 1e6, "network.name": "gru"}` on top.

    A network or an agent that the file names by its code is refused without `trust_code`.
    """
    path = find_config(name)
    tree, earlier = _tree(path), _as_in_the_first_release(path, overrides)
    try:
        typed = _checked(iter((overrides or {}).items()), short_form=True)
    except AuthorsError as error:
        raise AuthorsError(f"--set: {error}") from None
    if earlier and (
        1 in (typed.get("format"), *map(format_needed, typed))
        or (earlier.start_from and is_legacy(start_file(as_in_the_first_release(earlier.start_from), earlier.rules)))
    ):
        return replace(earlier, trust_code=trust_code)
    config = config_from(tree, overrides, str(path))
    named = {
        "env.opponents": config.env.opponents,
        "env.partner": config.env.partner,
        "saving.check_against": [config.saving.check_against],
    }
    code = [f"agent {brief(each)}" for key in named.keys() - typed for each in named[key] if imports_code(each)]
    if config.network.name not in SHIPPED and "network.name" not in typed:
        code.append(f"network {brief(config.network.name)}")
    if code and not trust_code:
        raise AuthorsError(f"{path}: the {min(code)} would run code; allow it with --trust-code")
    return replace(config, trust_code=trust_code, earlier=earlier)
