"""One network for every book, and one for every action, joined through a summary of the table."""

from typing import NamedTuple

import torch
from torch import nn

from authors_env.legacy.action_features import ACTION_FEATURES
from authors_env.legacy.features import TABLE_FEATURES, seat_slots
from authors_env.legacy.layers import Block, initialise, normalised, sum_by
from authors_env.legacy.tokens import Tokens, book_inputs
from authors_env.rules import Rules

CELL_WIDTH = 8  # a cell is one card of a book, paired with one listed seat


class Output(NamedTuple):
    """What the layers give."""

    logits: torch.Tensor  # one for each legal action
    values: torch.Tensor
    books: torch.Tensor  # the hidden layers, for a strategist
    actions: torch.Tensor
    table: torch.Tensor
    cells: torch.Tensor  # empty unless the network is deep


class CardLayers(nn.Module):
    """With a `depth`, the network is that many residual blocks and also reads the hand's timeline."""

    def __init__(self, rules: Rules, width: int, action_width: int, depth: int) -> None:
        super().__init__()
        self.deep = depth > 0
        book_size, slots = rules.deck.book_size, seat_slots(rules.teams)
        self.book_in = nn.Linear(book_inputs(book_size, rules.teams, self.deep), width)
        if self.deep:
            self.table_in = nn.Linear(TABLE_FEATURES, width)
            self.blocks = nn.ModuleList(Block(width, slots) for _ in range(depth))
            self.book_to_cells = nn.Linear(width, slots * book_size * CELL_WIDTH)
            self.cell_to_action = nn.Linear(CELL_WIDTH, action_width, bias=False)
        else:
            self.book_mix = nn.Linear(width, width)
            self.table_in = nn.Linear(width + TABLE_FEATURES, width)
            self.table_mix = nn.Linear(width, width)
            self.table_to_book = nn.Linear(width, width, bias=False)
        self.book_to_action = nn.Linear(width, action_width)
        self.action_in = nn.Linear(ACTION_FEATURES, action_width, bias=False)
        self.action_out = nn.Linear(action_width, 1, bias=False)
        self.book_value = nn.Linear(width, 1)
        self.table_value = nn.Linear(width, 1)
        self.gain = nn.Parameter(torch.tensor(3.0))
        initialise(self)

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

    def read(self, tokens: Tokens) -> Output:
        """Run all the layers."""
        deep = self.deep
        books, table = self._deep_trunk(tokens) if deep else self._shallow_trunk(tokens)
        context = self.book_to_action(books).index_select(0, tokens.action_books)
        cells = self.book_to_cells(books).view(-1, CELL_WIDTH) if deep else books[:0]
        if deep:
            context.addmm_(cells.index_select(0, tokens.action_cells), self.cell_to_action.weight.T)
        actions = context.addmm_(tokens.actions, self.action_in.weight.T).relu_()
        logits = actions @ self.action_out.weight[0] + self.gain * tokens.actions[:, 0]
        # Books are won one by one, so most of the value is a sum over them.
        values = sum_by(tokens.book_rows, self.book_value(books)[:, 0], len(table)) * (0.25 if deep else 1.0)
        return Output(logits, values + self.table_value(table)[:, 0], books, actions, table, cells)
