"""A checkpoint as an agent."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from authors_env.agents.base import Agent
from authors_env.errors import AuthorsError
from authors_env.legacy.choosing import pick
from authors_env.legacy.network import Output, dense_logits
from authors_env.legacy.tokens import Tokens, tokenise, whole_batch
from authors_env.networks.checkpoint import Checkpoint
from authors_env.rules import Rules
from authors_env.support.seeds import stream_key
from authors_env.tables.tables import Rows, Tables
from authors_env.view import View

_BATCH = 512  # observations a call: larger ones leave the cache


class NetworkAgent(Agent):
    """Plays the network's best move, or with `sample` draws moves by their probabilities."""

    def __init__(
        self, checkpoint: Checkpoint, rules: Rules, seed: int, name: str = "network", sample: bool | None = None
    ) -> None:
        super().__init__(name, rules)
        checkpoint.refuse_unless_it_plays(rules)
        self.checkpoint, self.encoding, self.sample = checkpoint, checkpoint.encoding, bool(sample)
        self._strategist = checkpoint.strategist_for(rules)
        self._generator = np.random.default_rng(stream_key(seed, "network"))

    def _run(self, observations: Any, masks: Any) -> tuple[Tokens, Output]:
        network, source = self.checkpoint.network, whole_batch(self.rules, self.encoding, observations, masks)
        tokens = tokenise([source], network.gain.device, deep=network.architecture.deep)
        with torch.inference_mode():
            output = network(tokens)
            if self._strategist:
                logits = self._strategist(tokens, output, self._strategist.standing(source, tokens))
                output = output._replace(logits=logits)
        return tokens, output

    def predict(self, observations: Any, masks: Any) -> NDArray[np.int64]:
        """An action for each row; for a single observation and mask, a single action."""
        if np.ndim(observations) == 1:
            return np.asarray(self.predict([observations], [masks])[0])
        checked = whole_batch(self.rules, self.encoding, observations, masks)
        actions = np.empty(len(checked.rows), np.int64)
        for start in range(0, len(actions), _BATCH):
            rows = slice(start, start + _BATCH)
            tokens, output = self._run(checked.observations[rows], checked.masks[rows])
            picks = pick(tokens, output.logits, self._generator if self.sample else None)
            if picks.min() < 0:
                raise AuthorsError(f"row {start + picks.argmin()} has no legal action: that seat is not on turn")
            actions[rows] = tokens.action_numbers.cpu().numpy()[picks]
        return actions

    def assess(self, view: View) -> tuple[NDArray[np.float64], float]:
        """The probability of each action, all zero off turn; and the return that the network still expects."""
        mask = view.action_mask()
        tokens, output = self._run([view.observation(**vars(self.encoding))], [mask])
        logits = dense_logits(tokens, output.logits, self.rules.num_actions)[0].cpu().double()
        return logits.softmax(0).numpy() * mask, float(output.values[0])

    def _action(self, view: View) -> int:
        return int(self.predict(view.observation(**vars(self.encoding)), view.action_mask()))

    def choose(self, tables: Tables, rows: Rows) -> Rows:
        return self.predict(*tables.observe(self.encoding, rows))
