"""A view read back from its transcript is the same view."""

import collections
import random
import re
from pathlib import Path

import numpy as np
import pytest
from mixes import mixes, positions

from authors_env import Game, Rules, View, make_agent
from authors_env.events import Ask
from authors_env.knowledge import deck_search
from authors_env.rules import PRESETS
from authors_env.transcripts import step
from authors_env.transcripts.reading import Reader, lines_of

STORED = Path(__file__).parents[1] / "data" / "transcript-v1.txt"


def all_of(view):
    arrays = view.redacted, view.observation(recall=True), view.action_mask(), view.belief()
    return view.rules, view.seat, view.history, view.dealt, view.draws, *(array.tobytes() for array in arrays)


def assert_round_trip(view):
    text = view.transcript()
    assert all_of(View.from_transcript(text)) == all_of(view), text


def check_decisions(games, limit, every):
    seen = collections.Counter()
    for game, rng in games:
        for actions in positions(game, rng, limit):
            if len(actions) % every and not game.over:
                continue
            view = game.view(game.turn)
            assert_round_trip(view)
            seen.update(open_claim=bool(view.open_claim), later_hand=view.hand_number > 0, drew=bool(view.draws))
            seen.update(tiebreak=bool(view.contenders), truncated=view.truncated, over=view.over)
    return seen


def test_under_random_options_the_view_comes_back():
    seen = check_decisions(mixes(40, "transcripts"), limit=25, every=4)
    assert min(seen.values()) > 0, seen


@pytest.mark.slow
def test_the_same_at_every_decision_of_many_more_and_longer_games():
    assert min(check_decisions(mixes(250, "more transcripts"), limit=100, every=1).values()) > 10


def test_any_seat_comes_back_off_turn_and_at_the_end():
    for game, rng in mixes(60, "ends"):
        collections.deque(positions(game, rng, limit=rng.choice((20, 250))), 0)
        assert_round_trip(game.view(rng.randrange(game.rules.players)))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_whole_game_between_baselines_comes_back(preset):
    game, agent = Game(preset, seed=3), make_agent("closer", preset, seed=0)
    while not game.over:
        game.play_action(agent.action(game.view(game.turn)))
    for seat in (0, 3):
        assert_round_trip(game.view(seat))


def without_suits(text, rng, share):
    """The text with suits left out at random: of each card that is dealt or drawn, and of each hit as a whole."""

    def hit(line):
        rank, count = line[1], str(len(line[2].split()))
        return f"{rank} yes {line[2].lower() if rng.random() >= share else count + ' cards' * (count == rank)}"

    text = re.sub(r"(.) yes (.*)", hit, text)
    return re.sub(r"(?<= [2-9TJQKA])[CDHS]\b", lambda suit: "" if rng.random() < share else suit[0], text)


def by_rank(view):
    ranks = view.belief().reshape(view.rules.players + 1, view.rules.ranks, -1).sum(axis=2)
    events = [(event.move, len(event.given)) if isinstance(event, Ask) else event for event in view.history]
    return [card[0] for card in view.hand], events, view.legal_moves(), view.hand_sizes, view.books, ranks


@pytest.mark.parametrize("share", [1, 0.5])
def test_where_asks_are_by_rank_suits_may_be_left_out(share):
    games = [(game, rng) for game, rng in mixes(200, "suits") if game.rules.ask == "rank"]
    for game, rng in games:
        collections.deque(positions(game, rng, limit=rng.choice((5, 20, 80))), 0)
        view = game.view(game.turn)
        text = without_suits(view.transcript(), rng, share)
        *facts, chances = by_rank(read := View.from_transcript(text))
        assert tuple(facts) == by_rank(view)[:-1], text
        np.testing.assert_allclose(chances, by_rank(view)[-1], atol=0.02)
        for typed, written in zip(text.splitlines(), read.transcript().splitlines(), strict=True):
            assert set(re.findall(r"\b[2-9TJQKA][CDHS]\b", typed.upper())) <= set(written.split()), text
    assert len(games) > 15


def test_what_follows_without_a_decision_may_be_left_out():
    left_out = 0
    for game, rng in mixes(60, "brief"):
        collections.deque(positions(game, rng, limit=60), 0)
        view = game.view(game.turn)
        optional = rf"version .*|\d refill .*|{view.seat} book .*" + r"|\d pass ." * (not game.rules.teams)
        text, count = re.subn(rf"(?m)^({optional})\n", "", view.transcript())
        assert all_of(View.from_transcript(re.sub(r"(?m)^\d (?=ask|claim|pass|name)", "", text))) == all_of(view)
        left_out += count - 1
    assert left_out > 60


def test_a_transcript_holds_no_card_that_its_seat_has_not_seen():
    game = Game("go-fish", seed=5)
    collections.deque(positions(game, random.Random(0), limit=12), 0)
    public = {card for event in game.history if isinstance(event, Ask) for card in event.given}
    named = set(re.findall(r"\b[2-9TJQKA][CDHS]\b", game.view(1).transcript()))
    assert named == public | set(game.hand(1))
    assert named.isdisjoint(game.stock)


def endless_misses(asks):
    """A game in which each seat asks its neighbour for a card that the neighbour lacks."""
    game, rng = Game(Rules(max_asks=5000), seed=0), random.Random(0)
    for _ in range(asks):
        misses = [move for move in game.legal_moves() if move.split()[2] not in game.hand(int(move.split()[1]))]
        game.play(rng.choice(misses))
    return game.view(game.turn)


def test_the_work_of_reading_grows_no_faster_than_the_transcript(monkeypatch):
    calls = collections.Counter()

    def counted(owner, name):
        inner = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: calls.update([name]) or inner(*arguments))

    view = endless_misses(800)
    for owner, name in ((step, "play_one"), (deck_search._Matching, "confine"), (deck_search._Matching, "meets")):
        counted(owner, name)
    reader, quarters = Reader(), []
    for line in lines_of(view.transcript()):
        reader.add(line)
        if len(reader.lines) % 200 == 4:
            quarters.append(calls.total())
    assert all_of(View.from_reader(reader)) == all_of(view)
    work = np.diff(quarters)
    assert len(work) == 4
    assert 200 <= work[1:].max() <= work[0]


def test_a_transcript_of_version_1_still_opens():
    view = View.from_transcript(STORED.read_text(encoding="utf-8"))
    assert (view.seat, view.hand_number, view.books) == (1, 2, (6, 4, 5))
    assert view.transcript() == STORED.read_text(encoding="utf-8")
