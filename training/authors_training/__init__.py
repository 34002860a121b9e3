"""The trainers of authors-env. They need the `train` extra."""

from authors_env.errors import require

for _module in ("torch", "safetensors", "tensorboard", "matplotlib", "pydantic", "tomli_w"):
    require(_module, "train", "training")

from authors_training.comparison import compare  # noqa: E402
from authors_training.config import Config  # noqa: E402
from authors_training.config_file import load_config  # noqa: E402
from authors_training.hooks import Hooks, LossBatch, Update  # noqa: E402
from authors_training.runner import train  # noqa: E402
from authors_training.sweeps import sweep  # noqa: E402

__all__ = ["Config", "Hooks", "LossBatch", "Update", "compare", "load_config", "sweep", "train"]
