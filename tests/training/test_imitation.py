import numpy as np
import pytest
import torch
from small_runs import rows, small
from test_ppo import learner_of

from authors_env import AuthorsError, BatchEnv, load_checkpoint, make_agent
from authors_training import train
from authors_training.teacher import Teacher

pytestmark = pytest.mark.usefixtures("as_in_a_run")


class LastMove:
    """An agent that cannot say how likely its moves are."""

    def act(self, view):
        return view.legal_moves()[-1]


def imitating(teacher, **overrides):
    return small("imitation", **{"teacher": teacher, "opponents": ["self"], **overrides})


def test_a_student_comes_closer_to_its_teacher_across_a_resume(tmp_path):
    settings = {"game": "go-fish", "ranks": 6, "games": 64, "learning_rate": 0.02, "processes": 1, "every_seconds": 99}
    train(imitating("greedy", steps=3000, **settings), tmp_path, progress=False)
    student = load_checkpoint(train(imitating("greedy", steps=8000, **settings), tmp_path, resume=True, progress=False))
    first, *_, last = (row for row in rows(tmp_path) if row["kl"])
    assert float(last["kl"]) < float(first["kl"]) / 4
    assert float(last["agreement"]) > 0.95 > float(first["agreement"])
    assert [each["name"] for each in student.training["met"]] == ["greedy"]


@pytest.mark.parametrize(("student_share", "low", "high"), [(0, 1, 1), (0.5, 0.35, 0.75), (1, 0, 0.3)])
def test_the_student_plays_its_share_of_the_seats_and_every_decision_is_labelled(student_share, low, high):
    rollouts = learner_of(imitating(LastMove, student_share=student_share, games=64)).rollouts[0]
    decisions = [step.decisions for step in rollouts.collect(6)]
    labels, masks = torch.cat([each.teacher for each in decisions]), torch.cat([each.mask for each in decisions])
    assert torch.equal(labels.amax(1), torch.ones(len(labels)))
    assert not labels[~masks].any()
    assert low <= (torch.cat([each.action for each in decisions]) == labels.argmax(1)).float().mean() <= high


def test_a_label_has_no_move_that_the_guard_against_stalling_took_away():
    env = BatchEnv("authors", 2, seed=0)
    teacher = Teacher(make_agent(LastMove), env.tables, 0, np.random.default_rng(0))
    mask = torch.from_numpy(env.reset().action_mask).bool()
    wanted = teacher.label(np.arange(2), mask).argmax(1)
    mask[0, wanted[0]] = False
    labels = teacher.label(np.arange(2), mask)
    assert torch.equal(labels[0], mask[0] / mask[0].sum())
    assert labels[1, wanted[1]] == 1


def test_a_network_with_a_memory_imitates_at_several_tables_of_mixed_styles(tmp_path):
    styles = {"opponents": ["self", "past", "counter"], "mixed_tables": True, "game": "literature", "steps": 200}
    train(imitating("closer", **styles, **{"network.name": "gru"}), tmp_path / "memory", progress=False)
    train(imitating("closer", **styles, tables=[4, 6]), tmp_path / "tables", progress=False)
    assert all(float(rows(tmp_path / name)[-1]["kl"]) > 0 for name in ("memory", "tables"))


def test_self_play_is_drawn_towards_its_anchor_which_never_plays():
    def last_kl(weight):
        settings = {"game": "go-fish", "ranks": 6, "games": 64, "steps": 1e6, "learning_rate": 0.02}
        learner = learner_of(small(anchor="greedy", anchor_weight=weight, opponents=["self", "past"], **settings))
        assert not learner.rollouts[0].teacher.plays(np.arange(64)).any()
        return [learner.iterate() for _ in range(10)][-1]["kl"]

    assert last_kl(10) < last_kl(0) / 2


def test_a_run_has_met_its_anchor_and_whom_that_met(tmp_path):
    anchor = train(small(opponents=["counter"], steps=1), tmp_path / "anchor", progress=False)
    trained = load_checkpoint(train(small(anchor=anchor, steps=1), tmp_path / "run", progress=False))
    assert [each["name"] for each in trained.training["met"]] == [str(anchor), "counter"]


def test_a_student_takes_no_anchor():
    with pytest.raises(AuthorsError, match="anchor is for trainer = 'self-play'"):
        imitating("greedy", anchor="counter")
