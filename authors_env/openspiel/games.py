"""OpenSpiel's `Game` and `State` for each preset."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import pyspiel

from authors_env.errors import AuthorsError
from authors_env.knowledge.deck_sampling import sample_decks
from authors_env.moves import action_text
from authors_env.observation.layout import Encoding
from authors_env.openspiel.observers import RecallObserver, ViewObserver, max_events
from authors_env.openspiel.tree import Node, chance_actions
from authors_env.rules import OPTIONS, PRESETS, Rules
from authors_env.support.seeds import stream_key
from authors_env.support.values import choice
from authors_env.view import View

GAME_NAMES = {preset: f"python_{preset.replace('-', '_')}" for preset in PRESETS}
_OTHER_PARAMETERS = {"reward": "win", **vars(Encoding())}
# OpenSpiel's parameters cannot be None, so 0 stands for it; and a default cannot depend on another parameter.
_OPTIONAL = ("hand_size", "target_books")
_PRESET_HAND_SIZE = -1
_UNBOUNDED = 10**9

_root = lru_cache(maxsize=64)(Node.root)


def _parameters(rules: Rules) -> dict[str, Any]:
    values = {option: getattr(rules, option) for option in OPTIONS}
    values |= {option: values[option] or 0 for option in _OPTIONAL}
    if "hand_size" not in rules.overrides:
        values["hand_size"] = _PRESET_HAND_SIZE
    return values | {"refill": min(rules.refill, _UNBOUNDED)} | _OTHER_PARAMETERS


def _rules(preset: str, parameters: Mapping[str, Any]) -> Rules:
    defaults = _parameters(Rules(preset))
    given = {name: value for name, value in parameters.items() if name in OPTIONS and value != defaults[name]}
    return Rules(preset, **{name: (value or None) if name in _OPTIONAL else value for name, value in given.items()})


def _game_type(rules: Rules) -> pyspiel.GameType:
    kinds, preset = pyspiel.GameType, PRESETS[rules.game]
    return kinds(
        short_name=GAME_NAMES[rules.game],
        long_name=f"Python {preset.env_name}",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=max(preset.player_counts),
        min_num_players=min(preset.player_counts),
        provides_information_state_string=True,
        provides_information_state_tensor=max_events(rules) is not None,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_parameters(Rules(rules.game)),
    )


class SpielGame(pyspiel.Game):
    """One preset as an OpenSpiel game. `load_game` makes one."""

    preset: str

    def __init__(self, parameters: Mapping[str, Any] | None = None) -> None:
        defaults = _parameters(Rules(self.preset))
        given = defaults | {choice("parameter", name, defaults): value for name, value in (parameters or {}).items()}
        self.rules = rules = _rules(self.preset, given)
        self.encoding = Encoding(**{name: given[name] for name in vars(Encoding())})
        self.pays_books = choice("reward", given["reward"], ("win", "books")) == "books"
        cards, events = len(rules.deck.cards), max_events(rules)
        self._max_chance_nodes = _UNBOUNDED if events is None else cards
        most = (rules.target_books or 0) + len(rules.deck.books) if self.pays_books else 1
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=cards,
            num_players=rules.players,
            min_utility=-most if self.pays_books else -1 / (rules.sides - 1),
            max_utility=most,
            utility_sum=0.0,
            max_game_length=_UNBOUNDED if events is None else events + cards * rules.teams,
        )
        super().__init__(_game_type(rules), info, given)

    def __reduce__(self) -> tuple[object, ...]:
        # OpenSpiel's own way restores the C++ half of a game, without its Python attributes.
        return _game_from, (str(self),)

    @cached_property
    def recall(self) -> RecallObserver:
        return RecallObserver(self.rules)

    def max_chance_nodes_in_history(self) -> int:
        return self._max_chance_nodes

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def make_py_observer(
        self, iig_obs_type: pyspiel.IIGObservationType | None = None, params: Mapping[str, object] | None = None
    ) -> RecallObserver | ViewObserver:
        if not isinstance(iig_obs_type, pyspiel.IIGObservationType):
            # Without a type, OpenSpiel's C++ passes the parameters first.
            iig_obs_type, params = pyspiel.IIGObservationType(perfect_recall=False), params or iig_obs_type
        private, kinds = iig_obs_type.private_info, pyspiel.PrivateInfoType
        if params:
            raise AuthorsError("observers take no parameters; give observation and history_length to the game")
        if iig_obs_type.public_info and iig_obs_type.perfect_recall:
            return RecallObserver(self.rules, own_cards=private != kinds.NONE, all_cards=private == kinds.ALL_PLAYERS)
        if iig_obs_type.public_info and private == kinds.SINGLE_PLAYER:
            return ViewObserver(self.rules, self.encoding)
        raise AuthorsError("an observer needs public_info, and either perfect_recall or one player's private_info")


class SpielState(pyspiel.State):
    """A position of a `SpielGame`. Besides OpenSpiel's methods, it has `view`."""

    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self.node = _root(game.rules)

    def __reduce__(self) -> tuple[object, ...]:
        return _state_from, (self.get_game(), self.history())

    def view(self, player: int) -> View:
        """The `View` of the seat `player`, which our agents take."""
        if self.node.is_chance:
            raise AuthorsError("a chance node has no view; apply a chance outcome first")
        return self.node.table.view(player)

    def current_player(self) -> int:
        if self.node.is_chance:
            return int(pyspiel.PlayerId.CHANCE)
        return int(pyspiel.PlayerId.TERMINAL) if self.node.table.over else self.node.table.turn

    def is_terminal(self) -> bool:
        return self.node.table.over

    def _legal_actions(self, _player: int) -> list[int]:
        return self.node.legal_actions

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return list(self.node.chance_outcomes.items())

    def _apply_action(self, action: int) -> None:
        self.node = self.node.child(action)

    def _action_to_string(self, player: int, action: int) -> str:
        table = self.node.table
        if player == pyspiel.PlayerId.CHANCE:
            return table.rules.deck.cards[action]
        claiming = table.rules.teams and table.view(player).open_claim is not None
        return action_text(table.rules, player, action, claiming=claiming)

    def returns(self) -> list[float]:
        table = self.node.table
        if not table.over:
            return [0.0] * table.rules.players
        return table.earned(1.0, 0.0) if self.get_game().pays_books else table.earned(0.0, 1.0)

    def information_state_tensor(self, player: int | None = None) -> list[float]:
        """As OpenSpiel's own, which spends nearly all its time making a float for each of the many zeros."""
        game, player = self.get_game(), self.current_player() if player is None else player
        if game.recall.tensor is None or not 0 <= player < game.rules.players:
            return list(super().information_state_tensor(player))
        values: list[float] = game.recall.list_from(self, player)
        return values

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """A state that `player` cannot tell from this one. All such deals are about equally likely.

        Args:
            player: The seat whose information state is kept.
            sampler: Gives a random number from 0 to 1.
        """
        view, seed = self.view(player), int(sampler() * 2**53)
        outcomes = [
            chance_actions(view.rules, sample_decks(evidence, 1, stream_key(seed, "resample", hand))[0].tolist())
            for hand, evidence in enumerate(view._evidence())
        ]
        state: SpielState = self.get_game().new_initial_state()
        for action in (None, *view.actions()):
            if action is not None:
                state.apply_action(action)
            while state.node.is_chance:
                state.apply_action(outcomes[state.node.table.hand_number][len(state.node.chosen)])
        return state

    def __str__(self) -> str:
        node, rules = self.node, self.node.table.rules
        lines = [" ".join(["Chance:", *(rules.deck.cards[card] for card in node.chosen)])]
        return "\n".join(lines + ([story] if (story := _everything(rules).string_from(self, 0)) else []))


@lru_cache(maxsize=64)
def _everything(rules: Rules) -> RecallObserver:
    return RecallObserver(rules, own_cards=False, all_cards=True)


def load_game(game: str | Rules = "authors", **keywords: Any) -> SpielGame:
    """One of our games as an OpenSpiel game.

    Args:
        game: A preset's name, or `Rules`.
        **keywords: Options of the rules; and `reward`, `observation`, `history_length`, `recall` and `version`, as
            the environments take them.
    """
    given = {choice("option", name, (*OPTIONS, *_OTHER_PARAMETERS)): value for name, value in keywords.items()}
    if len(given) < len(keywords):
        raise AuthorsError("an option is given twice")
    rules = Rules.of(game, **{name: value for name, value in given.items() if name in OPTIONS})
    encoding = Encoding(**{name: value for name, value in given.items() if name not in (*OPTIONS, "reward")})
    reward = choice("reward", given.get("reward", "win"), ("win", "books"))
    loaded: SpielGame = pyspiel.load_game(
        GAME_NAMES[rules.game], _parameters(rules) | vars(encoding) | {"reward": reward}
    )
    return loaded


def _game_from(text: str) -> pyspiel.Game:
    return pyspiel.load_game(text)


def _state_from(game: SpielGame, history: list[int]) -> SpielState:
    state = game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return state


for _preset, _name in GAME_NAMES.items():
    pyspiel.register_game(_game_type(Rules(_preset)), type(_name, (SpielGame,), {"preset": _preset}))
