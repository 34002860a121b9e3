"""The trainers of authors-env. They need the `train` extra."""

# ruff: noqa: E402 (a missing extra is named before an import can fail on it)
from authors_env.errors import require

for _module in ("torch", "safetensors", "tensorboard", "matplotlib", "pydantic", "tomli_w"):
    require(_module, "train", "training")

from authors_training.comparison import compare
from authors_training.comparison_figures import CurvePoint, Group, RunComparison, Score
from authors_training.config import Config
from authors_training.config_file import load_config
from authors_training.exploiter import Exploitation, exploit
from authors_training.hooks import Hooks, LossBatch, Update
from authors_training.runner import train
from authors_training.sweeps import SweptRun, sweep

__all__ = [
    "Config", "CurvePoint", "Exploitation", "Group", "Hooks", "LossBatch", "RunComparison", "Score", "SweptRun",
    "Update", "compare", "exploit", "load_config", "sweep", "train",
]  # fmt: skip
