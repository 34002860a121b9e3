"""Each layer imports only from itself and those above it, in the order of the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
TABLE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").split("## Layers")[1].split("##")[0]
ROWS = [re.findall(r"`([\w.]+)/?`", line.split("|")[1]) for line in TABLE.splitlines() if line.startswith("| `")]
DEPTH = {name: depth for depth, names in enumerate(ROWS) for name in names}
# These may import legacy code, and only inside the function that has met one of its files.
LOADERS = {
    "authors_env.networks.checkpoint",
    "authors_env.networks.policy",
    "authors_training.config_file",
    "authors_training.recorder",
    "authors_training.runner",
}


def layer_of(module):
    package, _, rest = module.partition(".")
    return package if package == "authors_training" else rest.partition(".")[0] if package == "authors_env" else ""


def imports():
    """(importer, imported, whether that happens as the importer loads)."""
    for base in (ROOT, ROOT / "training"):
        for path in base.glob("authors_*/**/*.py"):
            own, tree = ".".join(path.relative_to(base).with_suffix("").parts), ast.parse(path.read_text("utf-8"))
            for node in ast.walk(tree):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("authors_"):
                    yield own, node.module, node in tree.body


def test_no_module_imports_from_a_layer_below_it():
    found = [(own, used) for own, used, _ in imports() if layer_of(used) and not layer_of(own).startswith("__")]
    upward = [(own, used) for own, used in found if DEPTH[layer_of(used)] > DEPTH[layer_of(own)]]
    assert len(found) > 500
    assert not [(own, used) for own, used in upward if not (own in LOADERS and layer_of(used) == "legacy")]


def test_only_the_loaders_import_legacy_code_and_only_when_it_is_needed():
    found = {(own, at_once) for own, used, at_once in imports() if ".legacy" in used and ".legacy" not in own}
    assert found == {(loader, False) for loader in LOADERS}


def test_only_the_vocabulary_and_the_faces_lie_at_the_top():
    loose = {path.stem for path in (ROOT / "authors_env").glob("[a-z]*.py")}
    assert loose == {"cards", "rules", "moves", "events", "errors", "game", "view", "replay", "sb3", "authors_v0"}
