import copy
import hashlib
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from authors_env import AuthorsError, Game, evaluate, make_agent, tournament
from authors_env.cli.main import main

torch = pytest.importorskip("torch")
sb3_contrib = pytest.importorskip("sb3_contrib")
CHECKPOINT = Path(__file__).parent.parent / "data" / "checkpoint-v1.safetensors"
SETTINGS = ",observation=history,history_length=4"


@pytest.fixture(scope="module")
def model():
    from authors_env.sb3 import make_vec_env

    envs = make_vec_env("authors", n_envs=2, observation="history", history_length=4)
    return sb3_contrib.MaskablePPO("MlpPolicy", envs, n_steps=32, seed=0, policy_kwargs={"net_arch": [8]})


@pytest.fixture(scope="module")
def save(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("a, b é") / "model.zip"
    model.save(path)
    return path


def test_a_stock_save_plays_as_its_own_predict_does(model, save):
    def predict(observations, masks):
        return model.predict(observations, action_masks=masks, deterministic=True)[0]

    before = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    runs = [
        evaluate(
            agent,
            "random",
            games=16,
            name="it",
            explain=True,
            trust_pickle=True,
            observation="history",
            history_length=4,
        )
        for agent in (save, model, predict)
    ]
    assert runs[0].results == runs[1].results == runs[2].results
    assert runs[0].agents[0]["sha256"] == hashlib.sha256(save.read_bytes()).hexdigest()
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()  # noqa: NPY002


def test_a_save_samples_from_its_policy_by_the_seed(model, save):
    view = Game(seed=0).view(0)
    observation, mask = view.observation("history", 4)[None], view.action_mask()[None]
    sharp = copy.deepcopy(model.policy)
    sharp.action_net.weight.data *= 300
    chances = sharp.get_distribution(torch.tensor(observation), mask).distribution.probs[0].detach().numpy()
    agent = make_agent(sharp, seed=1, sample=True, observation="history", history_length=4)
    drawn = agent.predict(observation.repeat(20_000, 0), mask.repeat(20_000, 0))
    assert 0.05 < chances.max() < 0.9
    assert np.bincount(drawn, minlength=len(chances)) / len(drawn) == pytest.approx(chances, abs=0.015)
    agent = make_agent(f"{save}{SETTINGS},sample=true", seed=1, trust_pickle=True)
    twin = pickle.loads(pickle.dumps(agent))
    moves = [agent.act(view) for _ in range(9)]
    assert moves == [twin.act(view) for _ in range(9)]
    assert len(set(moves)) > 1


def test_a_save_that_does_not_fit_says_what_would(save, tmp_path):
    with pytest.raises(AuthorsError, match="these fit: observation=history,history_length=4"):
        make_agent(save, trust_pickle=True)
    with pytest.raises(AuthorsError, match="has 156 actions"):
        make_agent(save, "go-fish", trust_pickle=True)
    (tmp_path / "cut.zip").write_bytes(save.read_bytes()[:500])
    with pytest.raises(AuthorsError, match=r"cut\.zip: cannot load"):
        make_agent(tmp_path / "cut.zip", trust_pickle=True)


def test_agents_with_different_observations_share_a_table(save, capsys):
    words = ["eval", f"{save}{SETTINGS}", "--against", str(CHECKPOINT), "--games", "8", "--json"]
    assert main(words) == 2
    assert "--trust-pickle" in capsys.readouterr().err
    assert main([*words, "--trust-pickle"]) == 0
    assert json.loads(capsys.readouterr().out)["results"][0]["games"] == 8


def test_a_checkpoint_repeats_by_its_seed_and_obeys_the_flag():
    def figures(sample):
        evaluation = evaluate(CHECKPOINT, "random", games=16, sample=sample, explain=True)
        assert evaluation.agents[0]["sample"] is sample
        assert evaluation.agents[0]["sha256"] == hashlib.sha256(CHECKPOINT.read_bytes()).hexdigest()
        return evaluation.results

    assert figures(True) == figures(True) != figures(False)


def test_a_checkpoint_brings_its_rules(tmp_path, capsys):
    from authors_env.sb3 import CardPolicy, make_vec_env, policy_kwargs, save_checkpoint

    envs = make_vec_env("go-fish", n_envs=2, players=3, ranks=6, observation="knowledge")
    model = sb3_contrib.MaskablePPO(CardPolicy, envs, n_steps=32, policy_kwargs=policy_kwargs(envs))
    for steps in (1000, 2000):
        model.num_timesteps = steps
        save_checkpoint(model, tmp_path / "run" / "checkpoints" / f"step-{steps:09}.safetensors")
    shutil.copy(tmp_path / "run" / "checkpoints" / "step-000002000.safetensors", tmp_path / "run" / "final.safetensors")
    assert main(["eval", str(tmp_path / "run"), "--set", "max_asks=50", "--games", "3", "--json"]) == 0
    rules = json.loads(capsys.readouterr().out)["rules"]
    assert (rules["game"], rules["players"], rules["ranks"], rules["max_asks"]) == ("go-fish", 3, 6, 50)
    from_memory, from_file = (evaluate(one, games=9, name="it", explain=True) for one in (model, tmp_path / "run"))
    assert from_memory.results == from_file.results
    played = tournament([tmp_path / "run", "closer"], games=6, report=tmp_path / "report")
    assert played.rules.players == 3
    assert sorted(rating.steps or 0 for rating in played.ratings) == [0, 1000, 2000]
    assert "Strength over training" in played.report.read_text("utf-8")
