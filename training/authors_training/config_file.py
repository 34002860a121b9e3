"""Finds and reads a TOML config, and lays `--set` overrides over it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from authors_env.agents.names import imports_code
from authors_env.errors import AuthorsError, brief, unknown
from authors_env.networks.factory import SHIPPED
from authors_env.rules import OPTIONS
from authors_env.support.files import PathLike, read_text, user_path
from authors_env.support.values import choice
from authors_training.config import FORMAT, LOOKAHEAD, SCHEMA, Config
from authors_training.config_migration import FORMAT_1_KEYS, is_format_1, migrate
from authors_training.config_types import THE_VALUE, stands_for_an_object
from authors_training.hyperparameters import UNUSED_SECTIONS
from authors_training.start import keys_of_start, load_start
from authors_training.toml_text import parse_toml, toml_value

MAX_CONFIG_BYTES = 64 << 10
KEYS = (
    *(key for key, value in SCHEMA.dump_python(Config()).items() if not isinstance(value, dict)),
    *(f"rules.{option}" for option in ("game", *OPTIONS)),
    *(f"{part.name}.{key.name}" for part in fields(Config) if is_dataclass(part.type) for key in fields(part.type)),
)
_SECTIONS = tuple(dict.fromkeys(key.partition(".")[0] for key in (*KEYS, *FORMAT_1_KEYS) if "." in key))
_NETWORK_OPTION = re.compile(r"(?i:(?:network\.)?options)\.(\w+)")
Values = dict[str, Any]  # by dotted key


def shipped_configs() -> dict[str, Path]:
    """Return the file of each shipped config, by its name."""
    files = sorted(Path(str(file)) for file in resources.files("authors_env.configs").iterdir())
    return {file.stem: file for file in files if file.suffix == ".toml"}


def find_config(name: PathLike) -> Path:
    """Return the path as it is given, or else that of the shipped config of this name."""
    path = user_path(name)
    if os.path.isfile(path) or len(path.parts) > 1:
        return path
    shipped = shipped_configs()
    return shipped[choice("config (and no such file)", re.sub(r"(?i)\.toml$", "", path.name), shipped)]


def _dotted(tree: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, dict) and name not in KEYS:
            section = choice("section", name, _SECTIONS)
            yield from ((f"{section}.{key}", inner) for key, inner in value.items())
        else:
            yield name, value


def _full_key(key: str, *, section_optional: bool) -> str:
    """A key as `KEYS` spells it. On the command line its section may be left out."""
    known = (*FORMAT_1_KEYS, *KEYS)
    by_last_word = {name.rpartition(".")[2]: name for name in known}
    is_short = section_optional and "." not in key
    try:
        return choice("key", key, known)
    except AuthorsError:
        pass
    try:
        meant = by_last_word[choice("key", key.rpartition(".")[2], by_last_word)]
    except AuthorsError:
        raise unknown("key", key, [name.rpartition(".")[2] if is_short else name for name in KEYS]) from None
    if not is_short:
        raise AuthorsError(f"unknown key {brief(key)}; did you mean {meant!r}?")
    return meant


def _values(pairs: Iterable[tuple[str, Any]], origin: str, *, typed: bool) -> Values:
    """The pairs by their full keys. A single option of the network joins the table `network.options`."""
    values: Values = {}
    options = {}
    try:
        for key, value in pairs:
            if option := _NETWORK_OPTION.fullmatch(key):
                options[option[1]] = toml_value(value) if typed and isinstance(value, str) else value
            elif (name := _full_key(key, section_optional=typed)) in values:
                raise AuthorsError(f"{name} is given twice")
            elif name == "network.options" and not isinstance(value, Mapping):
                raise AuthorsError(f"{name} must be a table, not {brief(value)}")
            else:
                values[name] = value
    except AuthorsError as error:
        raise AuthorsError(f"{origin}: {error}") from None
    return _overlaid(values, {"network.options": options}) if options else values


def _overlaid(values: Values, changes: Values) -> Values:
    merged = values | changes
    if "network.options" in changes:
        merged["network.options"] = {**values.get("network.options", {}), **changes["network.options"]}
    return merged


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "too_long":
        return f"{key} may have at most {problem['ctx']['max_length']} entries"
    if problem["type"] != "value_error":
        return f"{key} {problem['msg'].replace('Input should', 'must')}, not {brief(problem['input'])}"
    message = str(problem["ctx"]["error"])
    if message.startswith(THE_VALUE):
        return key + message.removeprefix(THE_VALUE)
    return f"{key}: {message}" if key else message


def _validated(values: Values) -> Config:
    tree: dict[str, Any] = {}
    for key, value in (values | {"format": FORMAT}).items():
        section, _, name = key.rpartition(".")
        table = tree.setdefault(section, {}) if section else tree
        table[name] = value
    try:
        config = SCHEMA.validate_python(tree)
    except ValidationError as error:
        raise AuthorsError(_first_problem(error)) from None
    for key in values:
        if key.partition(".")[0] in UNUSED_SECTIONS.get(config.trainer, ()):
            raise AuthorsError(f"{key} does not apply to trainer = {config.trainer!r}")
    return config


def _merged(tree: Mapping[str, Any], typed: Values, origin: str) -> Values:
    """The keys of a file, with those that the user typed on top."""
    if str(tree.get("format", FORMAT)) not in map(str, range(1, FORMAT + 1)):
        raise AuthorsError(f"{origin}: format is {brief(tree['format'])}, and this release reads up to format {FORMAT}")
    values = _values(_dotted(tree), origin, typed=False)
    if "trainer" in typed:
        # The file's sections for its own trainer are dropped with it.
        trainer = choice("trainer", typed["trainer"], (*UNUSED_SECTIONS, LOOKAHEAD))
        unused = UNUSED_SECTIONS.get(trainer, ())
        values = {key: value for key, value in values.items() if key.partition(".")[0] not in unused}
    return _overlaid(values, typed)


def _checked(values: Values, origin: str) -> tuple[Config, list[str]]:
    """The config, and what its migration changed."""
    try:
        values, changes = migrate(values) if is_format_1(values) else (values, [])
        return _validated(values), changes
    except AuthorsError as error:
        raise AuthorsError(f"{origin}: {error}") from None


def _defaults_from_start(config: Config, values: Values) -> Values:
    """A config that names no network takes that of `start_from`, with its observation."""
    if not config.start_from or "network.name" in values or "network.options" in values:
        return {}
    try:
        return keys_of_start(load_start(config))
    except AuthorsError:  # the run says why, unless it is resumed or is given the network's class
        return {}


def config_from(tree: Mapping[str, Any], overrides: Mapping[str, Any] | None = None, origin: str = "config") -> Config:
    """Return the checked config that the tables of a TOML file give. Errors name `origin` as its source."""
    typed = _values((overrides or {}).items(), "--set", typed=True)
    return _checked(_merged(tree, typed, origin), origin)[0]


def code_named(config: Config) -> dict[str, str]:
    """Return the names in a config whose use runs code, by their keys."""
    found = {"hooks": config.hooks} if config.hooks and not stands_for_an_object(config.hooks) else {}
    if config.network.name not in SHIPPED:
        found["network.name"] = config.network.name
    for key, agents in config.agents().items():
        for agent in agents:
            if isinstance(agent, str) and not stands_for_an_object(agent) and imports_code(agent):
                found[key] = agent
    return found


def load_config(
    name: PathLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    trust_code: bool = False,
    trust_pickle: bool = False,
    quiet: bool = False,
) -> Config:
    """Read and check a config. One of format 1 is migrated, and a line on standard error says what changed.

    Args:
        name: A TOML file, or the name of a shipped config.
        overrides: Values that replace the file's, like `{"steps": 1e6, "network.name": "gru"}`.
        trust_code: Allows a network, an agent or hooks that the file names by their code. Those in `overrides` are
            your own, and need no trust.
        trust_pickle: Allows `.zip` agents.
        quiet: Leaves out the line about a migration.
    """
    path = find_config(name)
    text = read_text(path, "config", MAX_CONFIG_BYTES)
    try:
        tree = parse_toml(text)
    except AuthorsError as error:
        raise AuthorsError(f"{path}: {error}") from None
    if not tree:
        raise AuthorsError(f"{path}: the config is empty")
    typed = _values((overrides or {}).items(), "--set", typed=True)
    values = _merged(tree, typed, str(path))
    origin = f"{path} with --set" if typed else str(path)
    config, changes = _checked(values, origin)
    for key, code in code_named(config).items():
        if key not in typed and not trust_code:
            name = code.partition(",")[0]  # its options are not repeated, since someone may have put a key there
            raise AuthorsError(f"{path}: {key} = {brief(name)} would run code; allow it with --trust-code")
    if changes and not quiet:
        print(f"{path} is of format 1, and is read as format {FORMAT}: {'; '.join(changes)}.", file=sys.stderr)
    if not changes and (defaults := _defaults_from_start(replace(config, trust_code=trust_code), values)):
        config = _checked(defaults | values, origin)[0]
    return replace(config, trust_code=trust_code, trust_pickle=trust_pickle)
