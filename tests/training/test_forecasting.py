from types import SimpleNamespace

import pytest
import torch

from authors_env.legacy.features import TRUTH_FEATURES
from authors_training.legacy.afterstates import IN_PLAY
from authors_training.legacy.forecasting import Luck, Outlook, Sequel, look_back

EVEN = [0.5, 0.5, 0.0, 0.0]


def outlook(winners, share, stake=0.0):
    """One game of two books, each of which is worth `stake` to the observer if it wins it, and costs that if not."""
    live = torch.tensor([[each is not None for each in winners]])
    stakes = torch.tensor([stake, -stake, 0, 0]) * live[..., None]
    laid_out = torch.tensor([[each or [0.0] * 4 for each in winners]])
    return Outlook(live, laid_out, stakes, torch.tensor([share]), torch.zeros(1))


def step(before, owners, result=None):
    sequel = Sequel(torch.tensor([owners]), torch.tensor([result is not None]), torch.tensor([result or 0.0]))
    return SimpleNamespace(outlook=before, sequel=sequel)


@pytest.mark.parametrize(("smoothing", "second_book"), [(0.0, 0.8), (0.5, 0.4), (1.0, 0.0)])
def test_a_books_target_mixes_later_forecasts_with_who_laid_it(smoothing, second_book):
    steps = [step(outlook([EVEN, EVEN], 0.5), [0, IN_PLAY]), step(outlook([None, [0.8, 0.2, 0, 0]], 0.9), [0, 1], 0.5)]
    first, second = look_back(steps, outlook([[0, 0, 0, 1.0]] * 2, 0.1), smoothing)
    torch.testing.assert_close(first.winners, torch.tensor([[1.0, 0, 0, 0], [second_book, 1 - second_book, 0, 0]]))
    assert second.winners.tolist() == [[0, 1, 0, 0]]
    assert second.gains.item() == pytest.approx(-0.4)


@pytest.mark.parametrize(("outcomes", "correction"), [([(0, 0), (1, 1)], 0.25), ([(0, 1), (1, 0)], -0.25)])
def test_the_corrections_target_is_what_independence_misses_whoever_wins(outcomes, correction):
    # The observer needs both of two even books: a quarter if they are independent, a half or nothing if not.
    for owners in outcomes:
        played = step(outlook([EVEN, EVEN], 0.25, stake=0.25), owners, float(owners == (0, 0)))
        (targets,) = look_back([played], outlook([EVEN, EVEN], 0.9), 0.5)
        assert targets.corrections.item() == pytest.approx(correction)


def test_luck_averages_to_nothing_and_only_moves_a_book_between_seats_that_can_get_it():
    generator, draws = torch.Generator().manual_seed(0), 50_000
    holders, hit = torch.rand(4, 4, generator=generator).softmax(1), 0.3  # [card, seat]
    truths = torch.nn.functional.one_hot(torch.multinomial(holders, draws, True, generator=generator), 4)
    truths = torch.cat([torch.zeros(draws, TRUTH_FEATURES), truths.permute(1, 2, 0).flatten(1)], dim=1)
    played = SimpleNamespace(
        tokens=SimpleNamespace(truths=truths, book_rows=torch.arange(draws)),
        fortune=(torch.rand(draws, generator=generator) < hit).float() - hit,
    )
    forecast = SimpleNamespace(
        books=torch.ones(draws, 8),
        holders=holders.T.log().flatten().repeat(draws),
        winners=torch.tensor([0.5, 0.3, 0.2, 0.0]).log().repeat(draws, 1),
    )
    luck = Luck(8, 0)(played, forecast).detach()
    assert (luck.mean(0).abs() < 4 * luck.std(0) / draws**0.5)[:3].all()
    assert not luck[:, 3].any()
    assert luck.sum(1).abs().max() < 1e-3 * luck.std()
