"""The network and the commands of docs/own-network.md, at a small size and outside the checkout."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch

from authors_env import BatchEnv, load_checkpoint
from authors_env.cli.main import main

PAGE = (Path(__file__).parents[2] / "docs" / "own-network.md").read_text(encoding="utf-8")
SMALLER = {
    "--set steps=1e6": "--set steps=500 --set env.games=16 --set ppo.rollout_steps=8 --set check_games=0",
    "--set steps=2e6": "--set steps=1000",
    "--games 1000": "--games 4",
}


@pytest.mark.slow
def test_the_pages_network_trains_resumes_evaluates_and_exports(tmp_path, monkeypatch, capsys):
    onnxruntime = pytest.importorskip("onnxruntime")
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], encoding="utf-8")
    commands = "\n".join(re.findall(r"^authors (.*)", PAGE, re.MULTILINE))
    for large, small in SMALLER.items():
        assert large in commands
        commands = commands.replace(large, small)
    for command in commands.splitlines():
        assert main(shlex.split(command, comments=True)) == 0
    assert "greedy" in capsys.readouterr().out

    checkpoint = load_checkpoint("runs/net/final.safetensors", trust_code=True)
    assert checkpoint.steps >= 1000
    assert checkpoint.network.policy.in_features == 128
    step = BatchEnv("authors", 8, seed=0).reset()
    observation, mask = step.observation, step.action_mask.astype(bool)
    exported = onnxruntime.InferenceSession("net.onnx").run(None, {"observation": observation, "mask": mask})[0]
    logits = checkpoint.network(torch.tensor(observation), torch.tensor(mask))[0].detach().numpy()
    np.testing.assert_allclose(exported[mask], logits[mask], atol=1e-5)
