"""How well a predictor of the hidden cards does, beside the built-in belief."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authors_env.agents.base import Agent
from authors_env.agents.mixture import mixture
from authors_env.agents.names import make_agent
from authors_env.agents.seating import Seating
from authors_env.arena.statistics import critical_t
from authors_env.errors import AuthorsError, brief
from authors_env.game import Game, View
from authors_env.knowledge.deck_sampling import checked_belief
from authors_env.rules import Rules
from authors_env.support.progress import progress_bar
from authors_env.support.seeds import checked_seed, stream_key, stream_keys
from authors_env.support.values import whole
from authors_env.tables.tables import Tables

MAX_GAMES = 1_000_000
LEAST_PROBABILITY = 1e-9  # so that one false certainty costs 20.7, and not all else that the mean could say
_BINS = 10
_BATCH = 512


class Calibration:
    """How far forecasts lie from how often they come true.

    Attributes:
        count: How many forecasts were neither 0 nor 1.
        false_certainties: How many were 0 or 1, and wrong.
    """

    def __init__(self) -> None:
        self.count = self.false_certainties = 0
        self._excess = np.zeros(_BINS)

    def add(self, forecasts: NDArray[np.float64], outcomes: NDArray[np.bool_]) -> None:
        """Count some probabilities, with whether each came true."""
        uncertain = (forecasts > 0) & (forecasts < 1)
        self.false_certainties += int((forecasts != outcomes)[~uncertain].sum())
        self.count += int(uncertain.sum())
        bins = (forecasts[uncertain] * _BINS).astype(int)
        self._excess += np.bincount(bins, (forecasts - outcomes)[uncertain], _BINS)

    @property
    def error(self) -> float:
        """The gap between the forecasts and the outcomes in each of ten equal bins, averaged by the bins' sizes."""
        return float(np.abs(self._excess).sum() / max(self.count, 1))


@dataclass(frozen=True)
class BeliefScore:
    """What `score_belief` found. A loss is in nats for each card, and lower is better. Intervals are 95%, over games.

    Attributes:
        log_loss: The mean of -ln(the probability given to a card's true place), over the cards that the seat could
            not place for certain.
        interval: The interval of `log_loss`.
        baseline: The built-in belief's loss on the same cards and decisions.
        difference_interval: The paired interval of `log_loss - baseline`. If it lies below 0, the predictor is better.
        calibration_error: The mean gap between a probability and how often it came true, in ten equal bins.
        false_certainties: How many probabilities of a card in play were 0 or 1, and wrong.
        games: How many games were played.
        decisions: How many times the predictor was called.
        seed: The seed of the games.
    """

    log_loss: float
    interval: tuple[float, float]
    baseline: float
    difference_interval: tuple[float, float]
    calibration_error: float
    false_certainties: int
    games: int
    decisions: int
    seed: int

    def __str__(self) -> str:
        (low, high), (least, most) = self.interval, self.difference_interval
        return (
            f"Log loss {self.log_loss:.4f} ({low:.4f} to {high:.4f}), over {self.decisions:,} decisions in "
            f"{self.games:,} games.\nThe built-in belief has {self.baseline:.4f}. The difference is "
            f"{self.log_loss - self.baseline:+.4f} ({least:+.4f} to {most:+.4f}), and lower is better."
        )


def _played_games(agent: Agent, games: int, seed: int) -> Iterator[Game]:
    """Finished games with the agent in every seat. They are played in batches, in which networks are quick."""
    for start in range(0, games, _BATCH):
        numbers = range(start, min(start + _BATCH, games))
        tables = Tables(agent.rules, len(numbers), record=True)
        seating = Seating(tables, [agent])
        lineups = np.zeros((len(numbers), agent.rules.players), np.int64)
        deal_keys, agent_keys = (stream_keys(seed, purpose, numbers) for purpose in ("belief deal", "belief play"))
        seating.deal(tables.all_rows, lineups, deal_keys, agent_keys)
        seating.play()
        yield from map(tables.game, range(len(numbers)))


def _decisions(finished: Game, seat: int) -> Iterator[tuple[View, NDArray[np.bool_]]]:
    """The view at each of a seat's decisions, with where the cards really were, as [place, card]."""
    game = Game(finished.rules, decks=finished.decks)
    places, cards = game.rules.players + 1, len(game.rules.deck.cards)
    for action in finished.view(seat).actions():
        # The later steps of a claim show the seat nothing new.
        if game.turn == seat and not (view := game.view(seat)).open_claim:
            yield view, game.state()[: places * cards].reshape(places, cards) > 0
        game.play_action(action)


def _probabilities(rules: Rules, belief: ArrayLike) -> NDArray[np.float64]:
    """The belief, scaled so that each card's chances sum to 1. Otherwise a 1 for every place would have no loss."""
    chances = checked_belief(rules, belief)
    return np.asarray(chances / np.maximum(chances.sum(axis=0), LEAST_PROBABILITY))


def _log_loss(chances: NDArray[np.float64]) -> float:
    return float(-np.log(np.maximum(chances, LEAST_PROBABILITY)).sum())


def _mean_and_interval(losses: NDArray[np.float64], cards: NDArray[np.float64]) -> tuple[float, tuple[float, float]]:
    """The loss for each card, from each game's sums. One game's cards depend on each other, so games are the unit."""
    mean, games = float(losses.sum() / cards.sum()), len(cards)
    error = float(np.std(losses - mean * cards, ddof=1) / cards.mean()) / math.sqrt(games)
    margin = critical_t(games - 1) * error
    return mean, (mean - margin, mean + margin)


def score_belief(
    predict: Callable[[View], ArrayLike],
    players: object = "closer",
    game: str | Rules = "authors",
    games: int = 500,
    seed: int | None = 0,
    *,
    trust_pickle: bool = False,
    trust_code: bool = False,
    **options: object,
) -> BeliefScore:
    """Score a predictor of the hidden cards beside the built-in belief, on games among any agents.

    In each game the predictor follows one seat, and is called at each of its decisions in order. It never sees a
    second hand of one deal, so it may remember. The seat moves on by one with each game.

    Args:
        predict: Takes a `View` and gives the probability that each seat holds each card, as [seat, card] with
            absolute seats, like `view.belief()`. Without a last row for the stock, the stock gets what is left over.
            Each card's probabilities are scaled to sum to 1.
        players: Who plays: anything that `make_agent` takes, or a list from which each side of each game draws one.
        game: A preset's name, or `Rules`.
        games: How many games to play.
        seed: Fixes the deals and the players' random choices. None takes a fresh one.
        trust_pickle: Allows players that are `.zip` saves, which can run any code.
        trust_code: Allows checkpoints that name the code of their network.
        **options: Options of the rules, like `ranks=6`. For another number of players, give `Rules` as `game`.
    """
    if not callable(predict):
        raise AuthorsError(f"predict is a function from a view to an array [seat, card], not {brief(predict)}")
    if isinstance(players, int):
        raise AuthorsError(f"players is who plays, like 'closer'; set the seats with game=Rules(players={players})")
    rules, games, seed = Rules.of(game, **options), whole("games", games, 2, MAX_GAMES), checked_seed(seed)
    players = mixture(players) if isinstance(players, list | tuple) else players
    agent_seed = stream_key(seed, "belief players")
    agent = make_agent(players, rules, agent_seed, trust_pickle=trust_pickle, trust_code=trust_code)
    losses, baselines, cards = np.zeros((3, games))
    calibration, decisions = Calibration(), 0
    with closing(agent), progress_bar(games, "scoring", "games") as bar:
        for number, finished in enumerate(_played_games(agent, games, seed)):
            for view, truth in _decisions(finished, number % rules.players):
                builtin, predicted = _probabilities(rules, view.belief()), _probabilities(rules, predict(view))
                unplaced = truth & (builtin < 1)
                losses[number] += _log_loss(predicted[unplaced])
                baselines[number] += _log_loss(builtin[unplaced])
                cards[number] += unplaced.sum()
                in_play = truth.any(axis=0)
                calibration.add(predicted[:, in_play], truth[:, in_play])
                decisions += 1
            bar.update()
    if not cards.any():
        raise AuthorsError("in these games no card was ever hidden from the seat on turn, so there is nothing to score")
    log_loss, interval = _mean_and_interval(losses, cards)
    return BeliefScore(
        log_loss=log_loss,
        interval=interval,
        baseline=_mean_and_interval(baselines, cards)[0],
        difference_interval=_mean_and_interval(losses - baselines, cards)[1],
        calibration_error=calibration.error,
        false_certainties=calibration.false_certainties,
        games=games,
        decisions=decisions,
        seed=seed,
    )
