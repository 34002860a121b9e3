"""Each layer imports only from itself and those above it, in the order of the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
TABLE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").split("## Layers")[1].split("##")[0]
ROWS = [re.findall(r"`(\w+)/?`", line.split("|")[1]) for line in TABLE.splitlines() if line.startswith("| `")]
DEPTH = {name: depth for depth, names in enumerate(ROWS) for name in names}


def layer_of(module):
    package, _, rest = module.partition(".")
    return package if package == "authors_training" else rest.partition(".")[0] if package == "authors_env" else ""


def test_no_module_imports_from_a_layer_below_it():
    upward, checked = [], 0
    for base in (ROOT, ROOT / "training"):
        for path in base.glob("authors_*/**/*.py"):
            own = layer_of(".".join(path.relative_to(base).with_suffix("").parts))
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ImportFrom) and (used := layer_of(node.module)) and not own.startswith("__"):
                    checked += 1
                    if DEPTH[used] > DEPTH[own]:
                        upward.append(f"{path.relative_to(ROOT)} imports {node.module}")
    assert checked > 500
    assert not upward
