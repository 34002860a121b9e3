"""`authors warm`: compile every kernel ahead of time, by using each part of the package once."""

import argparse
import importlib.util
import time

import authors_env
from authors_env.errors import AuthorsError
from authors_env.observation.layout import LEVELS


def configure(parser: argparse.ArgumentParser) -> None:
    """The command has no flags, so this only adds to the help of `parser`."""
    parser.epilog = "The kernels serve every game and rule. AUTHORS_CACHE_DIR chooses their folder."


def _one_game() -> None:
    game = authors_env.Game("literature", seed=0)
    closer = authors_env.make_agent("closer", game.rules, seed=0)
    closer.probabilities(game.view(game.turn))
    game.play(closer.act(game.view(game.turn)))
    game.state()
    game.earned(1.0, 1.0)
    view = game.view(game.turn)
    view.action_mask()
    view.belief()
    view.sample_deals(1, seed=0)
    view.sample_games(1, seed=0)
    # Only a move that is not spelled as in the list of legal ones is checked by the rules' kernel.
    view.to_actions(view.legal_moves()[0].upper())
    view.claim_chance("claim low-C 0 0 0 0 0 0")
    for level in LEVELS:
        view.observation(level)


def _batches() -> None:
    import gymnasium

    for level in LEVELS:
        batch = authors_env.BatchEnv(seed=0, observation=level)
        batch.step(batch.reset().action_mask.argmax(axis=1))
    batch.reset(options={"game": authors_env.Game(seed=0)})
    batch.tables.advance()
    one_seat = gymnasium.make("Authors-v0")
    one_seat.step(one_seat.reset(seed=0)[1]["action_mask"].argmax())


def _agents() -> None:
    authors_env.evaluate("search,samples=1", "planner", games=4, explain=True, progress=False)


def _networks() -> None:
    authors_env.evaluate("champion-v0", games=4, progress=False)


# Each is a small use of the package, with the modules that it needs beyond the base install.
_USES = (
    ("games and views", _one_game, ()),
    ("environments", _batches, ()),
    ("agents and evaluation", _agents, ()),
    ("networks", _networks, ("torch", "safetensors")),
)


def run(arguments: argparse.Namespace) -> int:
    """Compile the kernels, and fail if they cannot be kept."""
    from authors_env.jit import cache
    from authors_env.jit.compile import unsaved

    root, chosen, unsaved_before = cache.cache_root(), cache.chosen_root(), len(unsaved)
    if chosen and root != chosen:
        raise AuthorsError(f"cannot write to {chosen}, which AUTHORS_CACHE_DIR names")
    for name, use, needs in _USES:
        if all(map(importlib.util.find_spec, needs)):
            start = time.perf_counter()
            use()
            if root is None or len(unsaved) > unsaved_before:
                raise AuthorsError(f"cannot save kernels in {root or 'any folder'}; set AUTHORS_CACHE_DIR to another")
            print(f"{name}: {time.perf_counter() - start:.1f} s", flush=True)
    print(f"The kernels are in {root}")
    return 0
