"""What a training config may say, with each key's type, range and default."""

from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

import tomli_w
from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, TypeAdapter

from authors_env.errors import AuthorsError
from authors_env.networks.factory import network_name
from authors_env.observation.layout import LEVELS, MAX_HISTORY_LENGTH, Encoding
from authors_env.rules import Rules
from authors_training.config_types import PAST as PAST
from authors_training.config_types import SELF as SELF
from authors_training.config_types import AgentSpec, Count, Flag, ListOf, PlainTable, Real, Text, one_of
from authors_training.hyperparameters import (
    IMITATION,
    MASKABLE_PPO,
    SELF_PLAY,
    UNUSED_SECTIONS,
    ImitationSection,
    PpoSection,
    SelfPlaySection,
)

FORMAT = 3
LOOKAHEAD = "lookahead"  # a trainer that stored configs may name, and that no longer runs
START = "start"  # as `saving.check_against`, the run's first weights
_NOT_A_KEY = Field(exclude=True)


def _rules_table(rules: Rules) -> dict[str, object]:
    """TOML has no null, so None is written as a word."""
    return {option: "none" if value is None else value for option, value in rules.to_dict().items()}


@dataclass(frozen=True)
class EnvSection:
    """`[env]`: what the learner observes, what it is paid, and whom it plays."""

    observation: Annotated[str, one_of(*LEVELS)] = "belief"
    history_length: Annotated[Count, Field(le=MAX_HISTORY_LENGTH)] = 16
    recall: Flag = False
    version: Annotated[Count, Field(le=0)] = 0
    reward: Annotated[str, one_of("books", "win")] = "books"
    win_bonus: Real = 0.5
    games: Annotated[Count, Field(ge=1, le=1 << 20)] = 512
    opponents: ListOf[AgentSpec] = ("closer",)
    partner: ListOf[AgentSpec] = ()


@dataclass(frozen=True)
class NetworkSection:
    """`[network]`: the network's name, and the keywords of its constructor."""

    name: Annotated[str, BeforeValidator(lambda name: network_name("network", name))] = "cards"
    options: PlainTable = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class MaskablePpoSection:
    """`[maskable_ppo]`: what only SB3's trainer reads."""

    batch_size: Annotated[Count, Field(ge=2, le=1 << 24)] = 512


@dataclass(frozen=True)
class SavingSection:
    """`[saving]`: how often the run is saved, and the matches that draw its learning curve."""

    checkpoints: Annotated[Count, Field(ge=1, le=10_000)] = 10
    every_seconds: Real = 30.0
    check_against: AgentSpec = "closer"
    check_games: Annotated[Count, Field(le=10_000_000)] = 1000


@dataclass(frozen=True)
class Config:
    """A checked config, as `load_config` returns it. Its attributes are the keys and sections of the file."""

    format: int = FORMAT
    trainer: Annotated[str, one_of(MASKABLE_PPO, SELF_PLAY, IMITATION, LOOKAHEAD)] = MASKABLE_PPO
    steps: Annotated[Count, Field(ge=1, le=10**15)] = 1_000_000
    seed: Annotated[Count, Field(le=2**63 - 1)] = 0
    device: Text = "cpu"
    processes: Annotated[Count, Field(le=1024)] = 0
    threads: Annotated[Count, Field(le=1024)] = 0
    start_from: Text = ""
    hooks: Text = ""
    rules: Annotated[Rules, PlainValidator(Rules.from_dict), PlainSerializer(_rules_table)] = field(
        default_factory=Rules
    )
    env: EnvSection = field(default_factory=EnvSection)
    network: NetworkSection = field(default_factory=NetworkSection)
    ppo: PpoSection = field(default_factory=PpoSection)
    maskable_ppo: MaskablePpoSection = field(default_factory=MaskablePpoSection)
    self_play: SelfPlaySection = field(default_factory=SelfPlaySection)
    imitation: ImitationSection = field(default_factory=ImitationSection)
    saving: SavingSection = field(default_factory=SavingSection)

    trust_pickle: Annotated[bool, _NOT_A_KEY] = False
    """Whether `.zip` agents may be loaded. Only the caller can allow it, never the file."""
    trust_code: Annotated[bool, _NOT_A_KEY] = field(default=False, compare=False)
    """Whether the code that a checkpoint names may run. Only the caller can allow it, never the file."""
    retired: Annotated[dict[str, Any], _NOT_A_KEY] = field(default_factory=dict, compare=False)
    """The keys of a format-1 config that no trainer reads any more, with their values."""

    def __post_init__(self) -> None:
        self._check_players()
        self._check_trainer()

    def _check_players(self) -> None:
        if not self.env.opponents:
            raise AuthorsError("env.opponents must name at least one agent")
        if self.env.partner and not self.rules.teams:
            raise AuthorsError(f"env.partner needs a game with teams, like literature; {self.rules.game} has none")
        try:
            tables = len(self.table_rules)
        except AuthorsError as error:
            raise AuthorsError(f"self_play.tables: {error}") from None
        if self.env.games < tables:
            raise AuthorsError(f"env.games must be at least {tables}, one for each of self_play.tables")

    def _check_trainer(self) -> None:
        if self.trainer == IMITATION and self.imitation.teacher == "":
            raise AuthorsError(f"trainer = {IMITATION!r} needs imitation.teacher, the agent whose moves are learnt")
        if self.trainer == IMITATION and self.self_play.anchor != "":
            raise AuthorsError(f"self_play.anchor is for trainer = {SELF_PLAY!r}; a student follows its teacher")
        if self.trainer != MASKABLE_PPO:
            return
        if self.hooks:
            raise AuthorsError(
                f"hooks need trainer = {SELF_PLAY!r}; this one takes SB3's callbacks, as train(..., callback=...)"
            )
        for key, agents in (("env.opponents", self.env.opponents), ("env.partner", self.env.partner)):
            if SELF in agents or PAST in agents:
                raise AuthorsError(f"{key}: {SELF!r} and {PAST!r} need trainer = {SELF_PLAY!r}")
        if self.processes > 1 or self.ppo.minibatch_steps:
            raise AuthorsError(f"processes and ppo.minibatch_steps need trainer = {SELF_PLAY!r}")
        rollout = self.ppo.rollout_steps * self.env.games
        if rollout % self.maskable_ppo.batch_size == 1:
            raise AuthorsError(f"maskable_ppo.batch_size leaves a minibatch of one in a rollout of {rollout:,} steps")

    @property
    def trust(self) -> dict[str, Any]:
        """The keywords that pass the caller's trust on to `make_agent`."""
        return {"trust_pickle": self.trust_pickle, "trust_code": self.trust_code}

    @property
    def encoding(self) -> Encoding:
        """The settings of the learner's observation."""
        return Encoding(self.env.observation, self.env.history_length, self.env.version, self.env.recall)

    @property
    def env_keywords(self) -> dict[str, Any]:
        """The keywords of the environment that the learner plays in."""
        bonus = self.env.win_bonus if self.env.reward == "books" else 0.0
        return {**asdict(self.encoding), "reward": self.env.reward, "win_bonus": bonus, "on_illegal": "raise"}

    @property
    def table_rules(self) -> list[Rules]:
        """The rules of each table that the games are shared among."""
        return [self.rules.replace(players=players) for players in self.self_play.tables] or [self.rules]

    @property
    def checks_first_weights(self) -> bool:
        """Whether the learning curve is measured against the weights that the run began with."""
        return str(self.saving.check_against).lower() == START

    def agents(self) -> dict[str, tuple[Any, ...]]:
        """Return the agents that each key names, without the network itself and its snapshots."""
        return {
            "env.opponents": tuple(agent for agent in self.env.opponents if agent not in (SELF, PAST)),
            "env.partner": tuple(agent for agent in self.env.partner if agent not in (SELF, PAST)),
            "imitation.teacher": (self.imitation.teacher,) if self.trainer == IMITATION else (),
            "self_play.anchor": () if self.self_play.anchor == "" else (self.self_play.anchor,),
            "saving.check_against": () if self.checks_first_weights else (self.saving.check_against,),
        }

    def learning_rate(self, progress: float) -> float:
        """Return the learning rate once the share `progress` of the run is done."""
        return self.ppo.learning_rate + progress * (self.ppo.final_learning_rate - self.ppo.learning_rate)

    def entropy(self, progress: float) -> float:
        """Return the weight of the entropy bonus once the share `progress` of the run is done."""
        return self.ppo.entropy + progress * (self.ppo.final_entropy - self.ppo.entropy)

    def to_dict(self) -> dict[str, Any]:
        """Return every key that applies to the trainer, with values that TOML and JSON can hold."""
        unused = set(UNUSED_SECTIONS.get(self.trainer, ()))
        return dict(SCHEMA.dump_python(self, mode="json", exclude=unused))

    def to_toml(self) -> str:
        """Return the text of a file that gives this config."""
        return tomli_w.dumps(self.to_dict())


SCHEMA = TypeAdapter(Config)
