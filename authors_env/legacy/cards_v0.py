"""The network `cards-v0`: the layers, the compiled features and the strategist, as one module of the contract."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from authors_env.errors import AuthorsError
from authors_env.legacy.network import CardLayers
from authors_env.legacy.strategist import Standing, Strategist
from authors_env.legacy.tokens import Tokens, checked_vectors, columns_by_card, tokenise
from authors_env.networks.contract import MASKED_LOGIT
from authors_env.networks.spec import NetworkSpec
from authors_env.rules import Rules
from authors_env.support.values import whole

_MAX_WIDTH, _MAX_DEPTH, _MAX_REVISION = 1024, 12, 3
_ALIKE = 1e-4  # features this close differ only by rounding


class Inputs(NamedTuple):
    """What `features` computes."""

    tokens: Tokens
    standing: Standing | None  # only where a strategist plays


def _is_plain_authors(rules: Rules, players: int) -> bool:
    plain = Rules.preset("authors", players=players, max_asks=rules.max_asks)
    return rules.to_dict(resolved=True) == plain.to_dict(resolved=True)


def _pass_over_the_strategist(_module: object, weights: dict[str, Tensor], prefix: str, *_: object) -> None:
    for name in [name for name in weights if name.startswith(f"{prefix}strategist.")]:
        del weights[name]


class CardsV0(CardLayers):
    """The network of `champion-v0`. One set of weights plays every table size.

    Args:
        spec: The table that it will play.
        width: The units in the hidden layers of books and of the table.
        action_width: The units in the hidden layer of actions.
        depth: Residual blocks. With any, it also replays the window of events, which should then cover a hand.
        strategist: The `blocks` and `revision` of a second network, which chooses among the best asks, and the
            number of `players` that it learnt. It plays only plain `authors` at that table. With False it is left out,
            and so are its weights when they are loaded.
    """

    exportable = False  # its features are compiled code

    def __init__(
        self,
        spec: NetworkSpec,
        width: int = 64,
        action_width: int = 32,
        depth: int = 0,
        strategist: Mapping[str, int] | Literal[False] = False,
    ) -> None:
        width, action_width = whole("width", width, 1, _MAX_WIDTH), whole("action_width", action_width, 1, _MAX_WIDTH)
        super().__init__(spec.rules, width, action_width, whole("depth", depth, 0, _MAX_DEPTH))
        self.spec = spec
        self.strategist: Strategist | None = None
        self._strategist_plays = False
        if strategist is False:
            self.register_load_state_dict_pre_hook(_pass_over_the_strategist)
            return
        if not (self.deep and isinstance(strategist, Mapping)):
            raise AuthorsError("strategist must be false, or with a depth, a table of blocks, revision and players")
        blocks = whole("blocks", strategist.get("blocks"), 1, _MAX_DEPTH)
        revision = whole("revision", strategist.get("revision"), 1, _MAX_REVISION)
        self.strategist = Strategist(width, action_width, blocks, revision)
        self._strategist_plays = _is_plain_authors(spec.rules, whole("players", strategist.get("players"), 3, 4))

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the values, for a batch of observations and their masks."""
        return self.from_features(self.features(observation, mask))

    def features(self, observation: Tensor, mask: Tensor) -> Inputs:
        """The part with no weights, which a trainer computes once for each move."""
        tokens = tokenise(self.spec, observation, mask, deep=self.deep)
        if self.strategist is None or not self._strategist_plays:
            return Inputs(tokens, None)
        return Inputs(tokens, self.strategist.standing(self.spec, checked_vectors(self.spec, observation), tokens))

    def from_features(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The logits and the values."""
        tokens, standing = inputs
        output = self.read(tokens)
        logits = self.strategist(tokens, output, standing) if self.strategist and standing else output.logits
        dense = logits.new_full((len(tokens.tables), self.spec.actions), MASKED_LOGIT)
        return dense.index_put((tokens.action_rows, tokens.action_numbers), logits), output.values

    def share_ties(self, inputs: Inputs, probabilities: Tensor) -> Tensor:
        """Share the probability of an ask evenly among the cards of its book that the network is told the same about.

        A deep network lists such cards in the order of their suits, and its logits differ by the place in that list.
        """
        rules, tokens = self.spec.rules, inputs.tokens
        if not self.deep or rules.ask != "card":
            return probabilities
        cards = tokens.books[:, torch.tensor(columns_by_card(rules.deck.book_size, rules.teams))]
        alike = (torch.cdist(cards, cards, p=torch.inf) < _ALIKE).float()  # [book, card slot, card slot]
        first_asks = torch.arange(0, rules.num_asks, len(rules.deck.cards), device=cards.device)  # of each opponent
        places = tokens.book_rows[:, None, None], first_asks[:, None] + tokens.book_cards[:, None]
        offered = torch.zeros_like(probabilities)
        offered[tokens.action_rows, tokens.action_numbers] = 1
        shares = probabilities[places] / (offered[places] @ alike).clamp(min=1)
        return probabilities.index_put(places, shares @ alike * offered[places])
