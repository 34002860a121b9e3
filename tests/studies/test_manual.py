"""`make docs`: the manual builds, its reference is whole, and a broken link stops it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import authors_env

ROOT = Path(__file__).parents[2]


def built(root, site):
    pytest.importorskip("mkdocs")
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", site]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


def test_the_reference_lists_every_exported_name():
    import authors_training

    listed = set(re.findall(r"^::: (\S+)", (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), re.MULTILINE))
    exported = {f"{each.__name__}.{name}" for each in (authors_env, authors_training) for name in each.__all__}
    assert not exported - listed


@pytest.mark.slow
def test_the_manual_has_the_readme_as_its_home_and_the_docstrings_in_its_reference(tmp_path):
    run = built(ROOT, tmp_path)
    assert run.returncode == 0, run.stderr
    assert 'href="docs/rules.html"' in (tmp_path / "index.html").read_text(encoding="utf-8")
    reference = (tmp_path / "docs" / "api.html").read_text(encoding="utf-8")
    assert 'id="authors_env.View.hand_sizes"' in reference
    assert "The vector that the environments give this seat" in reference


@pytest.mark.parametrize("link", ["docs/missing.md", "docs/page.md#missing", "examples/missing.py"])
def test_a_broken_link_stops_the_build(link, tmp_path):
    (tmp_path / "docs").mkdir()
    for name in ("mkdocs.yml", "docs/site.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "docs" / "page.md").write_text("# Page\n")
    (tmp_path / "README.md").write_text(f"# Home\n\n[good](docs/page.md#page), [broken]({link})\n")
    run = built(tmp_path, tmp_path / "site")
    assert run.returncode != 0
    warnings = re.findall("WARNING.*", run.stderr)
    assert warnings
    assert all(f"'{link}'" in warning for warning in warnings)
