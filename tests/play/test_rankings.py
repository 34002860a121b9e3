"""What the viewer is told of a position, and of an agent's ranking of its moves."""

import re

import numpy as np
import pytest
from tables_for_play import finished_game, review_of, table_of, wrong_claim

from authors_env import AuthorsError, Game, Rules, make_agent
from authors_env.agents.base import Agent
from authors_env.agents.specs import AGENTS
from authors_env.play import lineup


def rankings(review, steps):
    return [review.frame(step, "turn", all_hands=False)["ranking"] for step in steps]


class Eager(Agent):
    """Would claim the first book, and name the nearer teammate for each card, three times in four."""

    has_probabilities = True

    def __init__(self):
        super().__init__("eager", Rules("literature"))

    def _action(self, view):
        return int(self._probabilities(view).argmax())

    def _probabilities(self, view):
        weights = view.action_mask() * 1e-9
        for move, weight in {"claim low-C": 1, "name 2": 0.75, "name 4": 0.25}.items():
            if move in view.legal_moves():
                weights[view.to_actions(move)[0]] = weight
        return weights / weights.sum()


@pytest.mark.parametrize("preset", ["authors", "go-fish", "literature"])
def test_closer_owns_every_move_of_its_own_game(preset):
    game = finished_game(preset)
    found = rankings(review_of(game), range(len(game.moves)))
    for ranking, move in zip(found, game.moves, strict=True):
        assert [(line["move"], line["best"]) for line in ranking["moves"] if line["played"]] == [(move, True)]
    assert min(ranking["ties"] for ranking in found) == 1 < max(ranking["ties"] for ranking in found)


def test_a_random_agent_ties_every_legal_move():
    game = Game("authors", seed=1)
    assert rankings(review_of(game, "random"), [0])[0]["ties"] == len(game.legal_moves())


def test_a_claim_is_compared_and_weighed_with_all_its_holders():
    game = Game("literature", seed=1)
    own = wrong_claim(game, "low-C")
    played, unnamed = own.replace("2", "4", 1), own.count("2")
    game.play(played)
    lines = rankings(review_of(game, Eager()), [0])[0]["moves"]
    assert [(line["move"], line["played"]) for line in (lines[0], lines[-1])] == [(own, False), (played, True)]
    chances = [lines[0]["probability"], lines[-1]["probability"]]
    np.testing.assert_allclose(chances, [0.75**unnamed, 0.25 * 0.75 ** (unnamed - 1)], rtol=1e-5)


def test_the_move_played_is_listed_however_unlikely():
    game = Game("literature", seed=1)
    game.play(game.legal_moves()[20])
    lines = rankings(review_of(game, Eager()), [0])[0]["moves"]
    assert [line["played"] for line in lines] == [False] * 5 + [True]
    assert lines[-1]["move"] == game.moves[0]


def test_a_seats_frame_does_not_change_with_what_it_cannot_see():
    game = Game(Rules.preset("go-fish"), seed=1)
    deck = game.decks[0]
    deck[0], deck[-1] = deck[-1], deck[0]
    reviews = [review_of(one) for one in (game, Game(game.rules, deck=deck))]
    assert reviews[0].frame(0, 1, all_hands=False) == reviews[1].frame(0, 1, all_hands=False)
    assert reviews[0].frame(0, 1) != reviews[1].frame(0, 1)


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("greedy", "greedy"),
        (" Counter", "counter"),
        ("search,samples=1000000", "search"),
        ("human", "champion"),
        ("", "champion"),
        ("mine.py:Agent", "champion"),
        ("runs/mine/final.safetensors", "champion"),
        ("program:true", "champion"),
        ("llm:model", "champion"),
        ("champion,trust_code=true", "champion"),
    ],
)
def test_a_name_in_a_replay_only_ever_picks_a_built_in_agent(monkeypatch, name, asked):
    made = []
    monkeypatch.setattr(lineup, "make_agent", lambda name, *rest, **_: made.append(name) or make_agent("random", *rest))
    (ranking,) = rankings(review_of(Game(seed=1), names=[name] * 4), [0])
    assert made == [asked]
    assert ranking["stands_in"] == (asked not in name.lower())


def test_a_page_can_ask_only_the_agents_on_its_list():
    review = review_of(Game(seed=1))
    keys = [agent["key"] for agent in review.outline()["agents"]]
    assert keys == ["played", *AGENTS]
    assert all(re.fullmatch(r"[\w-]+", key) for key in keys)
    for key in ("given", "mine.py:Agent", "closer,name=x"):
        with pytest.raises(AuthorsError, match="unknown agent"):
            review.frame(0, 0, agent=key)


def test_an_agent_that_fails_costs_only_its_panel():
    class Broken:
        def act(self, view):
            raise OSError("no")

    game = Game("authors", seed=1)
    frame = review_of(game, Broken).frame(0, 0)
    assert "raised OSError" in frame["ranking"]["error"]
    assert frame["scene"]["hand"] == game.hand(0)


def diarist(diaries):
    """A user's class, of which each instance notes the length of the history at every decision that it is shown."""

    class Diarist:
        def __init__(self):
            self.seen = []
            diaries.append(self.seen)

        def act(self, view):
            self.seen.append(len(view.history))
            return view.legal_moves()[0]

    return Diarist


def test_an_adviser_is_shown_each_decision_once_whether_or_not_a_hint_was_taken():
    diaries, decisions = [], []
    table = table_of(adviser=diarist(diaries))
    while len(decisions) < 6:
        if not table.my_turn:
            table.advance()
            continue
        decisions.append(len(table.game.history))
        if len(decisions) % 3 == 0:
            table.hint()
            assert diaries == [decisions]
        table.play(table.view.legal_moves()[-1])


def test_the_viewers_agent_remembers_the_seats_own_past_in_any_order_of_steps():
    game, diaries = finished_game("authors"), []
    review = review_of(game, diarist(diaries))
    for step in (30, 31, 45, 7, 44):
        before = [len(diary) for diary in diaries]
        rankings(review, [step])
        (written,) = [diary for place, diary in enumerate(diaries) if [len(diary)] != before[place : place + 1]]
        earlier = [review.game_after(number) for number in range(step + 1)]
        assert written == [len(one.history) for one in earlier if one.turn == earlier[-1].turn]
