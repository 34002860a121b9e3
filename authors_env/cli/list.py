"""`authors list`: show the games, agents, configs and champions."""

import argparse
import contextlib
import itertools
import json
from importlib import resources

from authors_env.agents.specs import AGENTS
from authors_env.errors import AuthorsError
from authors_env.networks.checkpoint import champion_path
from authors_env.rules import OPTIONS, PRESETS, Rules

_OTHER_AGENTS = {
    "FILE.safetensors": "a checkpoint",
    "FILE.zip": "a MaskablePPO save; needs --trust-pickle",
    "MODULE:NAME, FILE.py:NAME": "your own class with act(view), or function of (observations, masks)",
    "program:COMMAND": "a program in any language, which answers each request with a move",
    "llm:MODEL": "a language model behind an OpenAI-compatible server",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags to `parser`."""
    parser.add_argument("--json", action="store_true", help="print JSON")


def _configs() -> dict[str, str]:
    """Each shipped config, with the comment that opens it."""
    found = {}
    for file in sorted(resources.files("authors_env.configs").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".toml"):
            lines = itertools.takewhile(lambda line: line.startswith("#"), file.read_text("utf-8").splitlines())
            comment = " ".join(line.lstrip("# ") for line in lines)
            found[file.name.removesuffix(".toml")] = comment.partition(". ")[0].removesuffix(".")
    return found


def _champions() -> dict[str, str]:
    found = {}
    for game in PRESETS:
        with contextlib.suppress(AuthorsError):
            found[game] = str(champion_path(Rules(game)))
    return found


def run(arguments: argparse.Namespace) -> None:
    """Print the lists, as text or as JSON."""
    games = {
        game: f"{preset.summary}; {', '.join(map(str, preset.player_counts))} players; {preset.env_name}-v0"
        for game, preset in PRESETS.items()
    }
    sections: dict[str, dict[str, str]] = {
        "games": games,
        "agents": AGENTS | _OTHER_AGENTS,
        "configs": _configs(),
        "champions": _champions(),
    }
    if arguments.json:
        print(json.dumps({**sections, "options": OPTIONS}))
        return
    for title, entries in sections.items():
        width = max(map(len, entries), default=0)
        print(title.capitalize(), *(f"  {name:{width}}  {about}".rstrip() for name, about in entries.items()), sep="\n")
        print("" if entries else "  none\n")
    print(f"Options for --set\n  {', '.join(OPTIONS)}")
