"""The games as OpenSpiel Python games. Importing this package registers them."""

from authors_env.errors import require

require("pyspiel", "openspiel", "authors_env.openspiel")

from authors_env.openspiel.games import GAME_NAMES, load_game  # noqa: E402
from authors_env.openspiel.policies import as_policy  # noqa: E402

__all__ = ["GAME_NAMES", "as_policy", "load_game"]
