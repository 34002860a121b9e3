"""One small network for every book, and one for every action, joined through a summary of the table."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import nn

from authors_env.neural.features import ACTION_FEATURES, TABLE_FEATURES, book_features
from authors_env.neural.tokens import Tokens
from authors_env.rules import Rules

MASKED_LOGIT = -1e8


@dataclass(frozen=True)
class Architecture:
    book_size: int
    teams: bool
    width: int = 64
    action_width: int = 32

    @classmethod
    def fitting(cls, rules: Rules, width: int = 64, action_width: int = 32) -> "Architecture":
        return cls(rules.deck.book_size, rules.teams, width, action_width)


class Output(NamedTuple):
    logits: torch.Tensor  # one for each legal action
    values: torch.Tensor
    books: torch.Tensor  # the hidden layers, for heads that only training has
    actions: torch.Tensor


def sum_by(rows: torch.Tensor, values: torch.Tensor, count: int) -> torch.Tensor:
    return values.new_zeros((count, *values.shape[1:])).index_add_(0, rows, values)


def initialise(module: nn.Module, generator: torch.Generator) -> None:
    """Draw weights from `generator` and not from torch's global one. Outputs start near zero."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            scale = 0.01 if layer.out_features == 1 else 1.0
            nn.init.normal_(layer.weight, std=scale / math.sqrt(layer.in_features), generator=generator)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def linear(inputs: int, outputs: int, *, bias: bool = True) -> nn.Linear:
    """A layer whose weights are left for `initialise` or a checkpoint to fill."""
    layer = nn.Linear(inputs, outputs, bias, device="meta")
    for name, weights in list(layer.named_parameters()):
        setattr(layer, name, nn.Parameter(torch.empty(weights.shape)))
    return layer


class CardNetwork(nn.Module):
    def __init__(self, architecture: Architecture, seed: int = 0) -> None:
        super().__init__()
        self.architecture = architecture
        width, action_width = architecture.width, architecture.action_width
        self.book_in = linear(book_features(architecture.book_size, architecture.teams), width)
        self.book_mix = linear(width, width)
        self.table_in = linear(width + TABLE_FEATURES, width)
        self.table_mix = linear(width, width)
        self.table_to_book = linear(width, width, bias=False)
        self.book_to_action = linear(width, action_width)
        self.action_in = linear(ACTION_FEATURES, action_width, bias=False)
        self.action_out = linear(action_width, 1, bias=False)
        self.book_value = linear(width, 1)
        self.table_value = linear(width, 1)
        self.gain = nn.Parameter(torch.tensor(3.0))
        initialise(self, torch.Generator().manual_seed(seed))

    def forward(self, tokens: Tokens) -> Output:
        count = len(tokens.tables)
        books = self.book_in(tokens.books).relu_()
        pooled = sum_by(tokens.book_rows, books, count) * 0.25
        table = self.table_in(torch.cat([pooled, tokens.tables], dim=1)).relu_()
        table = table + self.table_mix(table).relu_()
        books = self.book_mix(books).add_(self.table_to_book(table).index_select(0, tokens.book_rows)).relu_()
        context = self.book_to_action(books).index_select(0, tokens.action_books)
        actions = context.addmm_(tokens.actions, self.action_in.weight.T).relu_()
        logits = torch.mv(actions, self.action_out.weight[0]) + self.gain * tokens.actions[:, 0]
        # Books are won one by one, so most of the value is a sum over them.
        book_values = torch.mv(books, self.book_value.weight[0]) + self.book_value.bias
        values = sum_by(tokens.book_rows, book_values, count) + self.table_value(table)[:, 0]
        return Output(logits, values, books, actions)


def log_probabilities(tokens: Tokens, logits: torch.Tensor) -> torch.Tensor:
    """The log-softmax over each observation's legal actions."""
    rows, count = tokens.action_rows, len(tokens.tables)
    top = logits.new_full((count,), MASKED_LOGIT).scatter_reduce_(0, rows, logits.detach(), "amax")
    shifted = logits - top.index_select(0, rows)
    return shifted - sum_by(rows, shifted.exp(), count).log().index_select(0, rows)


def dense_logits(tokens: Tokens, logits: torch.Tensor, num_actions: int) -> torch.Tensor:
    """[observation, action], hugely negative where an action is masked."""
    places = tokens.action_rows * num_actions + tokens.action_numbers
    dense = logits.new_full((len(tokens.tables) * num_actions,), MASKED_LOGIT).index_copy(0, places, logits)
    return dense.view(-1, num_actions)
