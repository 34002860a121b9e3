"""The games as TextArena environments. Importing this module also registers them, as "authors/Authors-v0" and so on."""

from typing import Any

from authors_env.envs.text import TextEnv
from authors_env.errors import AuthorsError, require
from authors_env.language.prompt import introduction, result, sentences, situation
from authors_env.rules import PRESETS, Rules
from authors_env.support.values import flag, whole

require("textarena", "textarena", "a TextArena environment")

import textarena as ta  # noqa: E402


class TextArenaEnv(ta.Env):
    """A game as a TextArena `Env`, also called `make`. Its prompts, retries and rewards are those of `text_env`.

    Args:
        game: A preset's name, or `Rules`.
        raw: Whether an observation is the list of new messages that TextArena's observation wrappers take, instead of
            the whole prompt as one string.
        **keywords: Those of `text_env`.
    """

    state: ta.MinimalMultiPlayerState

    def __init__(self, game: str | Rules = "authors", *, raw: bool = False, **keywords: Any) -> None:
        self.text_env = TextEnv(game, **keywords)
        self.env_id = _env_id(self.text_env.rules.game)
        self._game, self._keywords = game, keywords
        self._raw = flag("raw", raw)
        self._fixed_players = self.text_env.rules.overrides.get("players")

    def reset(self, num_players: int | None = None, seed: int | None = None) -> None:
        """Deal a game for `num_players`, by default as many as before. A seed fixes it and all that follow."""
        if num_players is not None and whole("num_players", num_players) != self.text_env.rules.players:
            if self._fixed_players:
                raise AuthorsError(f"num_players is {num_players}, but the game was made for {self._fixed_players}")
            self.text_env = TextEnv(self._game, **self._keywords, players=num_players)
        self.text_env.reset(seed)
        game = self.text_env.game
        # TextArena would use a seed for Python's global generator, so it gets none.
        self.state = ta.MinimalMultiPlayerState(game.rules.players)
        self.state.reset(
            game_state={}, player_prompt_function=lambda player_id, **_: introduction(game.view(player_id))
        )
        self._returns = dict.fromkeys(range(game.rules.players), 0.0)
        self._events_told = 0
        self._announce()

    def get_observation(self) -> tuple[int, str | list[ta.Message]]:
        """The player on turn, and its prompt or, with `raw`, the messages since it last looked."""
        player, messages = super().get_observation()
        return player, messages if self._raw else str(self.text_env.observe(f"player_{player}"))

    def step(self, action: str) -> tuple[bool, dict[str, Any]]:
        """Take the reply of the player on turn. Returns whether the game is over, and the `info` of `text_env`."""
        env, state = self.text_env, self.state
        player = state.current_player_id
        env.step(action)
        info = env.infos[f"player_{player}"]
        # A reply's reasoning may name the player's cards, so nobody else gets it.
        state.add_observation(action, ta.ObservationType.PLAYER_ACTION, from_id=player, to_id=player)
        state.made_invalid_move = info["move"] is None
        state.game_info[player]["invalid_move"] |= info["illegal_action"]
        state.step()
        for seat, agent in enumerate(env.possible_agents):
            self._returns[seat] += env.rewards[agent]
        self._announce()
        if env.game.over:
            state.set_game_outcome(self._returns, result(env.game.view(player)))
        return env.game.over, info

    def get_board_str(self) -> str:
        """The table as the player on turn sees it, for TextArena's render wrapper."""
        return str(self.text_env.decision.view)

    def _announce(self) -> None:
        """Tell each player the new events as it saw them, and the player on turn the position."""
        game, decision = self.text_env.game, self.text_env.decision
        for seat in range(game.rules.players):
            for sentence in sentences(game.view(seat), self._events_told):
                self.state.add_observation(sentence, ta.ObservationType.GAME_MESSAGE, to_id=seat)
        self._events_told = len(game.history)
        self.state.current_player_id = game.turn
        # The reason for a refusal is part of the board, since some wrappers show nothing else.
        board = decision.with_feedback(situation(decision.view, **self.text_env.prompt_options))
        self.state.add_observation(board, ta.ObservationType.GAME_BOARD, to_id=game.turn)


make = TextArenaEnv


def _env_id(game: str) -> str:
    return f"authors/{PRESETS[game].env_name}-v0"


for _game in PRESETS:
    for _suffix, _raw in (("", False), ("-train", False), ("-raw", True)):
        ta.register(_env_id(_game) + _suffix, f"{__name__}:TextArenaEnv", game=_game, raw=_raw)
