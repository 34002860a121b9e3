"""One network for every book, and one for every action, joined through a summary of the table."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import nn

from authors_env.legacy.action_features import ACTION_FEATURES
from authors_env.legacy.features import TABLE_FEATURES, seat_slots
from authors_env.legacy.layers import Block, initialise, linear, normalised, scored, sum_by
from authors_env.legacy.tokens import Tokens, book_inputs
from authors_env.rules import Rules

MASKED_LOGIT = -1e8
CELL_WIDTH = 8  # a cell is one card of a book, paired with one listed seat


@dataclass(frozen=True)
class Architecture:
    """With a `depth`, the network is that many residual blocks and also reads the hand's timeline."""

    book_size: int
    teams: bool
    width: int = 64
    action_width: int = 32
    depth: int = 0

    @classmethod
    def fitting(cls, rules: Rules, width: int = 64, action_width: int = 32, depth: int = 0) -> "Architecture":
        return cls(rules.deck.book_size, rules.teams, width, action_width, depth)

    @property
    def deep(self) -> bool:
        return self.depth > 0

    @property
    def sizes(self) -> dict[str, int]:
        """What a config chooses."""
        return {"width": self.width, "action_width": self.action_width, "depth": self.depth}


class Output(NamedTuple):
    logits: torch.Tensor  # one for each legal action
    values: torch.Tensor
    books: torch.Tensor  # the hidden layers, for heads that only training has
    actions: torch.Tensor
    table: torch.Tensor
    cells: torch.Tensor  # empty unless the network is deep


class CardNetwork(nn.Module):
    def __init__(self, architecture: Architecture, seed: int = 0) -> None:
        super().__init__()
        self.architecture = architecture
        width, action_width, slots = architecture.width, architecture.action_width, seat_slots(architecture.teams)
        self.book_in = linear(book_inputs(architecture.book_size, architecture.teams, architecture.deep), width)
        if architecture.deep:
            self.table_in = linear(TABLE_FEATURES, width)
            self.blocks = nn.ModuleList(Block(width, slots) for _ in range(architecture.depth))
            self.book_to_cells = linear(width, slots * architecture.book_size * CELL_WIDTH)
            self.cell_to_action = linear(CELL_WIDTH, action_width, bias=False)
        else:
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

    def _shallow_trunk(self, tokens: Tokens) -> tuple[torch.Tensor, torch.Tensor]:
        books = self.book_in(tokens.books).relu_()
        pooled = sum_by(tokens.book_rows, books, len(tokens.tables)) * 0.25
        table = self.table_in(torch.cat([pooled, tokens.tables], dim=1)).relu_()
        table = table + self.table_mix(table).relu_()
        return self.book_mix(books).add_(self.table_to_book(table).index_select(0, tokens.book_rows)).relu_(), table

    def _deep_trunk(self, tokens: Tokens) -> tuple[torch.Tensor, torch.Tensor]:
        books, table = self.book_in(tokens.books), self.table_in(tokens.tables)
        for block in self.blocks:
            books, table = block(tokens, books, table)
        return normalised(books), normalised(table)

    def forward(self, tokens: Tokens) -> Output:
        deep = self.architecture.deep
        books, table = self._deep_trunk(tokens) if deep else self._shallow_trunk(tokens)
        context = self.book_to_action(books).index_select(0, tokens.action_books)
        cells = self.book_to_cells(books).view(-1, CELL_WIDTH) if deep else books[:0]
        if deep:
            context.addmm_(cells.index_select(0, tokens.action_cells), self.cell_to_action.weight.T)
        actions = context.addmm_(tokens.actions, self.action_in.weight.T).relu_()
        logits = scored(actions, self.action_out) + self.gain * tokens.actions[:, 0].float()
        # Books are won one by one, so most of the value is a sum over them.
        values = sum_by(tokens.book_rows, scored(books, self.book_value), len(table)) * (0.25 if deep else 1.0)
        return Output(logits, values + scored(table, self.table_value), books, actions, table, cells)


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
