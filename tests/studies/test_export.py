"""`authors export`: ONNX Runtime gives what torch gives."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from authors_env import AuthorsError, BatchEnv, Rules, load_checkpoint
from authors_env.cli.main import main
from authors_env.networks.checkpoint import untrained
from authors_env.networks.contract import MASKED_LOGIT
from authors_env.networks.export import export_onnx
from authors_env.networks.stalling import without_stalling
from authors_env.observation.layout import Encoding
from authors_env.rules import PRESETS

onnxruntime = pytest.importorskip("onnxruntime")
ROOT = Path(__file__).parents[2]
SMALL = Rules.preset("authors", players=3, ranks=3, max_asks=40)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_agrees(path, checkpoint, batch, moves):
    """Through random play, with each side carrying its own memory from move to move.

    Returns the number of asks that the guard against stalling took away.
    """
    session = onnxruntime.InferenceSession(path)
    about = json.loads(session.get_modelmeta().custom_metadata_map["authors_env"])
    rules = Rules.from_dict(about["rules"])
    player, env = checkpoint.player(rules), BatchEnv(rules, batch, seed=1, **about["encoding"])
    ours = [player.initial_state(batch)] if player.remembers else []
    theirs = {"state": np.array([about["initial_state"]] * batch, np.float32)} if ours else {}
    assert [each.name for each in session.get_inputs()] == ["observation", "mask", *theirs]
    step, generator, guarded = env.reset(), np.random.default_rng(0), 0
    for _ in range(moves):
        mask = step.action_mask == 1
        observation = torch.tensor(step.observation)
        offered = without_stalling(player.spec, observation, torch.tensor(mask))
        guarded += int(mask.sum() - offered.sum())
        with torch.no_grad():
            logits, value, *ours = player.network(observation, offered, *ours)
        names = ["logits", "value", "next_state"][: 2 + len(ours)]
        found = session.run(names, {"observation": step.observation, "mask": mask, **theirs})
        for got, expected in zip(found, [np.where(offered, logits, MASKED_LOGIT), value, *ours], strict=True):
            np.testing.assert_allclose(got, expected, atol=1e-4)
        theirs = {"state": found[-1]} if ours else {}
        step = env.step((generator.random(mask.shape) * mask).argmax(1))
    return guarded


@pytest.mark.slow
def test_a_network_of_ones_own_with_a_memory_exports_only_with_trust(capsys):
    shutil.copy(ROOT / "examples" / "memory_network.py", "net.py")
    checkpoint = untrained(SMALL, "net.py:Net", {"width": 8}, Encoding("history", 4))
    checkpoint.save("own.safetensors")
    assert main(["export", "own.safetensors", "own.onnx"]) == 2
    assert "--trust-code" in capsys.readouterr().err
    assert main(["export", "own.safetensors", "own.onnx", "--trust-code"]) == 0
    assert [line for line in capsys.readouterr().err.splitlines() if "compiling kernels" not in line] == []
    assert str(Path.cwd()).encode() not in Path("own.onnx").read_bytes()
    assert_agrees("own.onnx", checkpoint, 1, moves=5)
    assert assert_agrees("own.onnx", checkpoint, 64, moves=30) > 0


@pytest.mark.slow
def test_a_file_is_replaced_only_when_asked(capsys):
    (checkpoint := untrained(Rules.preset("literature"), "mlp", {"width": 8})).save("mlp.safetensors")
    Path("mlp.onnx").write_text("mine")
    assert main(["export", "mlp.safetensors", "mlp.onnx"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert Path("mlp.onnx").read_text() == "mine"
    assert main(["export", "mlp.safetensors", "mlp.onnx", "--overwrite"]) == 0
    for batch in (1, 64):
        assert_agrees("mlp.onnx", checkpoint, batch, moves=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["closer", "a.onnx"], "not a network"),
        ([str(ROOT / "tests" / "data" / "checkpoint-v1.safetensors"), "a.onnx"], "compiled features"),
        (["model.zip", "a.onnx"], "save_checkpoint"),
        (["missing.safetensors", "a.onnx"], "no such"),
        (["a.onnx", "mlp.safetensors", "--overwrite"], "must end in .onnx"),
    ],
)
def test_what_cannot_be_exported_is_refused(words, message, capsys):
    assert main(["export", *words]) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())


class Linear(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.layer = torch.nn.Linear(spec.observation_size, spec.actions)

    def forward(self, observation, mask):
        logits = self.layer(observation)
        return logits, logits[:, 0]


class Branching(Linear):
    def forward(self, observation, mask):
        logits = self.layer(observation)
        return logits if observation.sum() > 0 else -logits, logits[:, 0]


class OtherwiseInExport(Linear):
    def forward(self, observation, mask):
        logits = self.layer(observation)
        return logits + torch.compiler.is_exporting(), logits[:, 0]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "message"), [(Branching, "data-dependent"), (OtherwiseInExport, "disagree")])
def test_a_network_that_does_not_survive_tracing_is_refused(kind, message):
    with pytest.raises(AuthorsError, match=message):
        export_onnx(untrained(SMALL, kind), "a.onnx")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_file_still_runs(version):
    data = ROOT / "tests" / "data"
    assert_agrees(data / f"export-v{version}.onnx", load_checkpoint(data / "export-v1.safetensors"), 3, moves=3)


@pytest.mark.slow
@pytest.mark.parametrize("level", ["history", "belief"])
@pytest.mark.parametrize("rules", [SMALL, Rules.preset("literature", max_asks=20)], ids=["authors", "literature"])
def test_the_guard_against_stalling_is_in_the_file(rules, level):
    export_onnx(checkpoint := untrained(rules, Linear, encoding=Encoding(level)), "a.onnx")
    assert assert_agrees("a.onnx", checkpoint, 64, moves=30) > 0


@pytest.mark.slow
def test_the_default_network_exports():
    export_onnx(checkpoint := untrained(SMALL), "a.onnx")
    for batch in (1, 64):
        assert_agrees("a.onnx", checkpoint, batch, moves=20)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("network", "options"),
    [
        *((name, {}) for name in ("cards", "deep-cards", "reader", "mlp", "gru")),
        ("deep-cards", {"miss_cost": True, "read_team": True}),
    ],
)
@pytest.mark.parametrize("game", PRESETS)
def test_every_network_exports_for_every_preset(network, options, game):
    checkpoint = untrained(Rules.preset(game), network, options)
    export_onnx(checkpoint, "a.onnx")
    for batch in (1, 64):
        assert_agrees("a.onnx", checkpoint, batch, moves=300)


@pytest.mark.slow
@pytest.mark.parametrize("level", ["history", "knowledge"])
def test_cards_exports_for_another_table_at_every_level(level):
    (checkpoint := untrained(Rules.preset("authors"), encoding=Encoding(level))).save("cards.safetensors")
    assert main(["export", "cards.safetensors", "a.onnx", "--game", "authors-pool", "--set", "players=2"]) == 0
    assert onnxruntime.InferenceSession("a.onnx").get_outputs()[0].shape == ["batch", 52]
    for batch in (1, 64):
        assert_agrees("a.onnx", checkpoint, batch, moves=100)
