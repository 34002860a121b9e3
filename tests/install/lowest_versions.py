"""Prints a pip constraints file that holds each dependency of the product at its declared floor."""

import re
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"
TOOLS = ("dev", "docs")  # extras for working on the project, which its users do not install


def floors():
    project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
    extras = [needs for extra, needs in project["optional-dependencies"].items() if extra not in TOOLS]
    pins = set()
    for requirement in (requirement for needs in (project["dependencies"], *extras) for requirement in needs):
        if requirement.startswith(f"{project['name']}["):
            continue
        found = re.fullmatch(r"([\w-]+)(?:\[.*\])?>=([\d.]+)(,.*)?", requirement)
        if not found:
            raise ValueError(f"{requirement} declares no lowest version")
        pins.add(f"{found[1]}=={found[2]}")
    return sorted(pins)


if __name__ == "__main__":
    print("\n".join(floors()))
