"""What a training config may say, with each key's type, range and default."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from typing import Any, TypeVar

import tomli_w

from authors_env.errors import AuthorsError, brief
from authors_env.networks.design import network_name
from authors_env.observation.layout import LEVELS, MAX_HISTORY_LENGTH, Encoding
from authors_env.rules import Rules
from authors_env.support.values import choice, flag, real, whole

FORMAT = 2  # format 1 trains the networks of release 0.1
MAX_WIDTH, MAX_DEPTH, MAX_REVISION = 1024, 12, 3
MASKABLE_PPO, SELF_PLAY, LOOKAHEAD = "maskable-ppo", "self-play", "lookahead"
_OWN_SECTION = {MASKABLE_PPO: "maskable_ppo", SELF_PLAY: "self_play", LOOKAHEAD: "lookahead"}
UNUSED_SECTIONS = {
    trainer: tuple(name for name in _OWN_SECTION.values() if name != own) for trainer, own in _OWN_SECTION.items()
}
SELF, PAST, START = "self", "past", "start"
# The keys, and the sections, that only one format has.
ONLY_IN = {
    1: (
        "network.width", "network.action_width", "network.depth", "lookahead",
        "self_play.critic_sees_hands", "self_play.predict_holders", "self_play.precision",
    ),
    2: ("network.name", "network.options", "env.partner", "ppo.minibatch_steps", "self_play.mixed_tables"),
}  # fmt: skip
MAX_LIST = 64
Value = TypeVar("Value")
Check = Callable[..., Any]


def _key(default: Value, check: Check, **limits: Any) -> Value:
    return field(default=default, metadata={"check": partial(check, **limits)})


def _text(what: str, value: object) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise AuthorsError(f"{what} must be text, not {brief(value)}")
    return value.strip()


def _list(what: str, value: object, of: Check) -> tuple[Any, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    if len(items) > MAX_LIST:
        raise AuthorsError(f"{what} may have at most {MAX_LIST} entries")
    return tuple(of(what, item) for item in items)


def _options(what: str, value: object) -> dict[str, Any]:
    try:
        if isinstance(value, Mapping):
            return dict(json.loads(json.dumps(value, allow_nan=False)))
    except (TypeError, ValueError):
        pass
    raise AuthorsError(f"{what} must be a table of numbers, text, truth values and lists, not {brief(value)}")


def _word(default: str, *others: str) -> str:
    return _key(default, choice, choices=(default, *others))


@dataclass(frozen=True)
class EnvSection:
    observation: str = _word("belief", *LEVELS[:2])
    history_length: int = _key(16, whole, high=MAX_HISTORY_LENGTH)
    version: int = _key(0, whole, high=0)
    reward: str = _word("books", "win")
    win_bonus: float = _key(0.5, real)
    games: int = _key(512, whole, low=1, high=1 << 20)
    # One is drawn for each game; naming one twice doubles its share.
    opponents: tuple[str, ...] = _key(("closer",), _list, of=_text)
    partner: tuple[str, ...] = _key((), _list, of=_text)


@dataclass(frozen=True)
class NetworkSection:
    width: int = _key(64, whole, low=1, high=MAX_WIDTH)
    action_width: int = _key(32, whole, low=1, high=MAX_WIDTH)
    depth: int = _key(0, whole, high=MAX_DEPTH)
    name: str = _key("cards", network_name)
    options: Mapping[str, Any] = field(default_factory=dict, hash=False, metadata={"check": _options})

    @property
    def sizes(self) -> dict[str, int]:
        """Those of a format-1 network."""
        return {"width": self.width, "action_width": self.action_width, "depth": self.depth}

    @property
    def working_bytes(self) -> int:
        """About what a format-1 network needs to learn from one move."""
        return 200 * self.width * (1 + 3 * self.depth) + 500 * self.action_width


@dataclass(frozen=True)
class PpoSection:
    rollout_steps: int = _key(32, whole, low=2, high=4096)
    epochs: int = _key(1, whole, low=1, high=100)
    optimiser: str = _word("soap", "adam")
    learning_rate: float = _key(3e-3, real)
    final_learning_rate: float = _key(0.0, real)
    entropy: float = _key(0.02, real)
    final_entropy: float = _key(0.0, real)
    gamma: float = _key(1.0, real, high=1)
    gae_lambda: float = _key(0.8, real, high=1)
    clip: float = _key(0.2, real)
    value_weight: float = _key(0.5, real)
    max_grad_norm: float = _key(1.0, real)
    minibatch_steps: int = _key(0, whole, high=4096)


@dataclass(frozen=True)
class MaskablePpoSection:
    batch_size: int = _key(512, whole, low=2, high=1 << 24)


@dataclass(frozen=True)
class SelfPlaySection:
    tables: tuple[int, ...] = _key((), _list, of=partial(whole, low=2, high=8))
    mixed_tables: bool = _key(False, flag)
    snapshots: int = _key(20, whole, low=1, high=200)
    critic_sees_hands: bool = _key(False, flag)
    predict_holders: float = _key(0.0, real)
    average: float = _key(0.0, real, high=0.9999)
    precision: str = _word("float32", "bfloat16")


@dataclass(frozen=True)
class LookaheadSection:
    blocks: int = _key(2, whole, low=1, high=MAX_DEPTH)
    lessons: float = _key(0.4, real, high=1)
    branches: float = _key(0.0, real, high=1)
    remove_luck: bool = _key(False, flag)
    revision: int = _key(1, whole, low=1, high=MAX_REVISION)
    unread: float = _key(0.125, real, high=1)
    keep_strategist: bool = _key(False, flag)


@dataclass(frozen=True)
class SavingSection:
    checkpoints: int = _key(10, whole, low=1, high=10_000)
    every_seconds: float = _key(30.0, real)
    check_against: str = _key("closer", _text)
    check_games: int = _key(1000, whole, high=10_000_000)


@dataclass(frozen=True)
class Config:
    """A checked config, as `load_config` gives it. Its fields are the keys and sections of the file."""

    format: int = _key(1, whole, low=1, high=FORMAT)
    trainer: str = _word(MASKABLE_PPO, SELF_PLAY, LOOKAHEAD)
    steps: int = _key(1_000_000, whole, low=1, high=10**15)
    seed: int = _key(0, whole, high=2**63 - 1)
    device: str = _key("cpu", _text)
    threads: int = _key(0, whole, high=1024)
    start_from: str = _key("", _text)
    trust_pickle: bool = False
    rules: Rules = field(default_factory=Rules)
    env: EnvSection = EnvSection()
    network: NetworkSection = NetworkSection()
    ppo: PpoSection = PpoSection()
    maskable_ppo: MaskablePpoSection = MaskablePpoSection()
    self_play: SelfPlaySection = SelfPlaySection()
    saving: SavingSection = SavingSection()
    lookahead: LookaheadSection = LookaheadSection()
    processes: int = _key(0, whole, high=1024)
    trust_code: bool = field(default=False, compare=False)
    # What a shipped config's name meant in release 0.1, for resuming a run of that time.
    earlier: "Config | None" = field(default=None, compare=False, repr=False)

    @property
    def trust(self) -> dict[str, Any]:
        return {"trust_pickle": self.trust_pickle, "trust_code": self.trust_code}

    def with_network(self, name: str) -> "Config":
        if self.format < FORMAT and (self.network.sizes != NetworkSection().sizes or self.trainer == LOOKAHEAD):
            raise AuthorsError("this config is of format 1, and sizes the network of release 0.1; it takes no other")
        network = replace(self.network, name=network_name("network", name))
        return replace(self, format=FORMAT, network=network, earlier=None)

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.env.observation, self.env.history_length, self.env.version)

    @property
    def env_keywords(self) -> dict[str, Any]:
        bonus = self.env.win_bonus if self.env.reward == "books" else 0.0
        return {**asdict(self.encoding), "reward": self.env.reward, "win_bonus": bonus, "on_illegal": "raise"}

    @property
    def table_rules(self) -> list[Rules]:
        return [self.rules.replace(players=players) for players in self.self_play.tables] or [self.rules]

    def learning_rate(self, progress: float) -> float:
        return self.ppo.learning_rate + progress * (self.ppo.final_learning_rate - self.ppo.learning_rate)

    def entropy(self, progress: float) -> float:
        return self.ppo.entropy + progress * (self.ppo.final_entropy - self.ppo.entropy)

    def to_dict(self) -> dict[str, Any]:
        """Every key that applies, with values that TOML and JSON can hold."""
        tree = {key: getattr(self, key) for key in keys_of(Config)}
        tree["rules"] = {key: "none" if value is None else value for key, value in self.rules.to_dict().items()}
        for name in SECTIONS:
            if name not in UNUSED_SECTIONS[self.trainer]:
                values = asdict(getattr(self, name)).items()
                tree[name] = {
                    key: list(value) if isinstance(value, tuple) else value
                    for key, value in values
                    if format_needed(f"{name}.{key}") in (None, self.format)
                }
        if self.format < FORMAT and not self.processes:
            del tree["processes"]
        return tree

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())


SECTIONS: Mapping[str, type] = {
    "env": EnvSection,
    "network": NetworkSection,
    "ppo": PpoSection,
    "maskable_ppo": MaskablePpoSection,
    "self_play": SelfPlaySection,
    "lookahead": LookaheadSection,
    "saving": SavingSection,
}


def format_needed(key: str) -> int | None:
    """The format that alone has this key, if only one has."""
    return next((number for number, keys in ONLY_IN.items() if key.startswith(keys)), None)


def keys_of(section: type) -> dict[str, Check]:
    return {key.name: key.metadata["check"] for key in fields(section) if "check" in key.metadata}
