"""The PettingZoo AEC form for language models: an observation is a prompt, and an action is a reply."""

import string
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from authors_env.envs.aec import AuthorsEnv
from authors_env.errors import AuthorsError, MalformedMove, brief
from authors_env.game import Game
from authors_env.language.decision import DEFAULT_RETRIES, MAX_RETRIES, Decision
from authors_env.language.reply import MAX_REPLY_LENGTH
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.support.values import flag, whole

_MAX_PROMPT_LENGTH = 10**8  # above that of a hand with the most asks that the rules allow
_MAX_SAMPLE_LENGTH = 40
_VECTOR_KEYWORDS = ("observation", "history_length", "recall", "mask")


class Prompt(str):
    """A `str` with the `dtype` of a text space, which PettingZoo's API test asks of every observation."""

    dtype = np.dtype(str)


class UnicodeText(spaces.Text):
    """Any text of at most `max_length` characters. Its samples are short, and in ASCII."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: object) -> bool:
        """Whether `x` is text that is not too long."""
        return isinstance(x, str) and len(x) <= self.max_length

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """Random characters. The arguments are those of `gymnasium.spaces.Text.sample`."""
        if mask is None and probability is None:
            mask = (int(self.np_random.integers(_MAX_SAMPLE_LENGTH)), None)
        return super().sample(mask, probability)


class TextEnv(AuthorsEnv):
    """The PettingZoo AEC environment for language models, also called `text_env`.

    An observation is the seat's prompt, and an action is a reply that states a move. After a bad reply the same agent
    is on turn again, and its prompt ends with the reason.

    An agent's `info` describes its latest reply: the `move` that was played, or None; the `error`, or None; and
    `illegal_action`, which is true if the tries ran out and the move is a random one.

    Args:
        game: A preset's name, or `Rules`.
        retries: How many more tries follow a first bad reply.
        legal_moves: Whether a prompt lists the legal moves.
        deductions: Whether a prompt says what follows for certain about the other hands.
        on_illegal: With "raise", a bad reply raises `IllegalMove` instead, and nothing changes.
        **keywords: The options of `Rules`, and `reward`, `win_bonus`, `terminate_on_cut_off`, `max_cycles`, `version`
            and `render_mode`.
    """

    decision: Decision
    """The tries of the agent on turn."""

    def __init__(
        self,
        game: str | Rules = "authors",
        *,
        retries: int = DEFAULT_RETRIES,
        legal_moves: bool = False,
        deductions: bool = False,
        on_illegal: str = "replace",
        **keywords: Any,
    ) -> None:
        for keyword in _VECTOR_KEYWORDS:
            if keyword in keywords:
                raise AuthorsError(f"{keyword} does not apply to prompts; their options are legal_moves and deductions")
        self._retries = whole("retries", retries, 0, MAX_RETRIES)
        self.prompt_options = {
            "legal_moves": flag("legal_moves", legal_moves),
            "deductions": flag("deductions", deductions),
        }
        super().__init__(game, on_illegal=on_illegal, **keywords)
        self.metadata = {**self.metadata, "name": f"text_{self.metadata['name']}"}
        self.observation_spaces = {agent: UnicodeText(_MAX_PROMPT_LENGTH) for agent in self.possible_agents}
        self.action_spaces = {agent: UnicodeText(MAX_REPLY_LENGTH) for agent in self.possible_agents}

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal a game, as the AEC environment does. The seed also fixes the random moves."""
        super().reset(seed, options)
        self.infos = {agent: {"move": None, "error": None, "illegal_action": False} for agent in self.agents}
        self._start_decision()

    def observe(self, agent: str) -> str:
        """This agent's prompt."""
        seat = self._seat(agent)
        if seat == self.game.turn:
            return Prompt(self.decision.prompt(**self.prompt_options))
        return Prompt(self.game.view(seat).prompt(**self.prompt_options))

    def step(self, action: str | None) -> None:
        """Take the reply of `agent_selection`, which is None once the game is over."""
        super().step(action)
        if action is None:
            return
        decision = self.decision
        info = {"move": decision.move, "error": decision.error, "illegal_action": decision.replaced}
        self.infos = {**self.infos, self.possible_agents[decision.view.seat]: info}
        if decision.move:
            self._start_decision()

    def _start_decision(self) -> None:
        game = self.game
        self.decision = Decision(game.view(game.turn), self._retries, stream_key(game.deal_key, "text"))

    def _play(self, game: Game, action: Any) -> bool:
        if not isinstance(action, str):
            raise MalformedMove(f"an action is a reply as text, like 'Move: ask 2 JC', not {brief(action)}")
        if self.settings.replace_illegal:
            self.decision.take(action)
        else:
            self.decision.move = game.view(game.turn).read_reply(action)
        if self.decision.move:
            game.play(self.decision.move)
        self._moves += 1
        return self.decision.replaced


text_env = TextEnv
