"""The one game loop, and the opponents that the environments seat in it."""

import numpy as np
import pytest
import torch
from env_helpers import Batch, OneSeat, Sb3, Vector, assert_same, bare, forms, started
from sb3_contrib import MaskablePPO

import authors_env
from authors_env import BatchEnv, Rules, make_agent
from authors_env.agents.network import NetworkAgent
from authors_env.agents.seating import CALLER, Seating
from authors_env.agents.user import AgentFailure
from authors_env.networks.checkpoint import Checkpoint
from authors_env.tables.tables import Tables

RULES = Rules.preset("authors", players=3, ranks=4, max_asks=60)


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def dealt(agents, lineup, count=16):
    seating = Seating(Tables(RULES, count), [make_agent(agent, RULES, seed=0) for agent in agents])
    rows = seating.tables.all_rows
    seating.deal(rows, [lineup] * count, rows, rows)
    return seating


def test_each_game_is_reported_once_as_it_ends():
    seating, ended = dealt([first_legal, "closer"], [0, 1, 1]), []
    seating.play(on_end=lambda rows: ended.append(rows.tolist()))
    assert len(ended) > 1
    assert sorted(row for rows in ended for row in rows) == list(range(16))
    assert seating.tables.over.all()


def test_only_the_given_rows_are_played_and_only_up_to_the_caller():
    seating = dealt([first_legal, "closer"], [0, 1, CALLER])
    seating.play(rows=np.arange(8))
    assert set(seating.tables.turn[:8][~seating.tables.over[:8]]) == {2}
    assert not seating.tables.actions_played[8:].any()


def test_an_agent_behind_a_server_is_asked_for_all_its_games_at_once():
    sizes = []

    def remote(observations, masks):
        sizes.append(len(masks))
        return first_legal(observations, masks)

    seating = dealt([first_legal, remote], [0, 1, CALLER])
    seating.agents[1].concurrency = 8
    seating.play()
    assert sizes[0] == 16


def test_a_failure_names_its_table_and_the_bad_move_is_not_played():
    def cheat(observations, masks):
        return np.where(np.arange(len(masks)) == 5, masks.argmin(axis=1), masks.argmax(axis=1))

    seating = dealt([cheat], [0, 0, 0])
    with pytest.raises(AgentFailure, match="cheat made an illegal move") as caught:
        seating.play()
    assert caught.value.row == 5
    assert not seating.tables.actions_played.any()


def test_tables_keep_a_log_only_for_agents_that_read_one():
    class Reader:
        def act(self, view):
            return view.legal_moves()[0]

    batch = BatchEnv(RULES, 2, opponents=["self", "closer", first_legal, Flat(authors_env.network_spec(RULES))])
    assert not batch.tables.recording
    batch.set_opponents(Reader)
    assert batch.tables.recording


class Flat(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.layer = torch.nn.Linear(spec.observation_size, spec.actions + 1)

    def forward(self, observation, mask):
        outputs = self.layer(observation)
        return outputs[:, 1:], outputs[:, 0]


@forms(OneSeat, Vector, Sb3, Batch)
@pytest.mark.parametrize(
    ("kind", "role"), [("module", "partner"), ("model", "opponents"), ("mixture", "opponents"), ("agent", "opponents")]
)
def test_a_seated_network_stays_as_it_was_while_the_original_learns(form, kind, role):
    rules = Rules.preset("literature", suits=2, max_asks=20)
    model = MaskablePPO("MlpPolicy", Sb3(rules).env, n_steps=64, seed=0) if kind == "model" else None
    weights = model.policy if model else Flat(authors_env.network_spec(rules))
    if kind == "agent":
        learner = make_agent(weights, rules, seed=0)
    else:
        learner = authors_env.mixture([weights]) if kind == "mixture" else model or weights
    made = form("literature", suits=2, max_asks=20, **{role: learner})

    def games():
        return made.reset(0), made.random_steps(8)

    before = games()
    for parameter in weights.parameters():
        parameter.data.neg_()
    assert_same(games(), before)
    setattr(bare(made), role, learner)
    with pytest.raises(AssertionError):
        assert_same(games(), before)


def test_an_agent_whose_weights_a_trainer_swaps_is_seated_as_it_is_and_once():
    spec = authors_env.network_spec(RULES)
    agent = NetworkAgent(Checkpoint(Flat(spec), RULES, spec.encoding, {}), RULES, seed=0)
    assert bare(started(Batch, RULES, opponents=["self", agent, agent]))._episodes.seating.agents == [agent]
