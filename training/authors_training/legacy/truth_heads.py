"""The parts that see the hidden cards. They exist only in training, and no move depends on them."""

import torch
from torch import nn

from authors_env.legacy.features import CERTAIN, TRUTH_FEATURES, seat_slots
from authors_env.legacy.layers import Block, initialise, linear, normalised, scored, sum_by
from authors_env.legacy.network import CELL_WIDTH, Architecture, Output
from authors_env.legacy.tokens import Tokens, chance_columns, truth_inputs

_CRITIC_DEPTH = 2


class TruthHeads(nn.Module):
    def __init__(self, architecture: Architecture, seed: int) -> None:
        super().__init__()
        self.book_in, self.truth_in = linear(architecture.width, 32), linear(TRUTH_FEATURES, 32, bias=False)
        self.value, self.hit = linear(32, 1, bias=False), linear(architecture.action_width, 1, bias=False)
        initialise(self, torch.Generator().manual_seed(seed))

    def luck(self, tokens: Tokens, output: Output) -> torch.Tensor:
        """What the true hands add to the value."""
        books = self.book_in(output.books).add_(self.truth_in(tokens.truths)).relu_()
        return sum_by(tokens.book_rows, scored(books, self.value), len(tokens.tables))

    def holder_loss(self, tokens: Tokens, output: Output) -> torch.Tensor:
        """The error in predicting, as a correction to the belief, which asks would hit."""
        is_ask = 1 - tokens.actions[:, -3:].sum(dim=1)
        predicted = tokens.actions[:, 1] + scored(output.actions, self.hit)
        return (is_ask * (predicted - tokens.action_hits) ** 2).mean()


class DeepTruthHeads(nn.Module):
    """As `TruthHeads`, for a deep network: they know the holder of every card."""

    def __init__(self, architecture: Architecture, seed: int) -> None:
        super().__init__()
        size, teams, width = architecture.book_size, architecture.teams, architecture.width
        self.truth_in = linear(truth_inputs(size, teams, True), width)
        self.blocks = nn.ModuleList(Block(width, seat_slots(teams)) for _ in range(_CRITIC_DEPTH))
        self.book_value, self.table_value = linear(width, 1, bias=False), linear(width, 1, bias=False)
        self.holder = linear(CELL_WIDTH, 1, bias=False)
        self._chances = chance_columns(size, teams)
        initialise(self, torch.Generator().manual_seed(seed))

    def luck(self, tokens: Tokens, output: Output) -> torch.Tensor:
        books, table = self.truth_in(tokens.truths).mul_(2).add_(output.books), output.table
        for block in self.blocks:
            books, table = block(tokens, books, table)
        by_book = sum_by(tokens.book_rows, scored(normalised(books), self.book_value), len(table))
        return 0.25 * by_book + scored(normalised(table), self.table_value)

    def holder_loss(self, tokens: Tokens, output: Output) -> torch.Tensor:
        """The log loss in predicting, as a correction to the belief, who holds each card that is in doubt."""
        chances, held = tokens.books[:, self._chances].float(), tokens.truths[:, TRUTH_FEATURES:].float()
        in_doubt = ((chances > 0) & (chances < CERTAIN)).float()
        logits = chances.logit(1e-3) + scored(output.cells, self.holder).view_as(chances)
        losses = nn.functional.binary_cross_entropy_with_logits(logits, held, in_doubt, reduction="sum")
        return losses / in_doubt.sum().clamp(min=1)
