"""The code in the README and the docs runs, and their links lead somewhere."""

import multiprocessing
import os
import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?P<skip> *<!-- no-run -->\n)?(?P<indent> *)```python\n(?P<code>.*?)^ *```$", re.MULTILINE | re.DOTALL
)


def script_of(text):
    """A page's Python blocks as one script, each on the lines that it has in the page."""
    lines = [""] * (text.count("\n") + 1)
    for block in BLOCK.finditer(text):
        if not block["skip"]:
            first, code = text.count("\n", 0, block.start("code")), block["code"].splitlines()
            lines[first : first + len(code)] = [line.removeprefix(block["indent"]) for line in code]
    return "\n".join(lines)


def run_here(folder):
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    multiprocessing.set_start_method(None, force=True)
    for stream, name in ((sys.stdout, "page.out"), (sys.stderr, "page.err")):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT), stream.fileno())
    runpy.run_path(str(folder / "page.py"), run_name="__main__")


def run(script, folder):
    """The exit status and errors of a process of its own, so that no page leans on another or changes this one.

    It is forked from one that has imported the large libraries, which would otherwise cost each page seconds.
    """
    (folder / "page.py").write_text(script, encoding="utf-8")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["numba", "sb3_contrib", "torch._dynamo"])
    process = context.Process(target=run_here, args=[folder])
    process.start()
    process.join()
    return process.exitcode, (folder / "page.err").read_text(encoding="utf-8")


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if script_of(text_of(page)).strip()], ids=lambda page: page.name
)
def test_a_pages_python_blocks_run(page, tmp_path):
    if page.name == "datasets.md":
        pytest.importorskip("minari")
    status, errors = run(script_of(text_of(page)), tmp_path)
    assert status == 0, f"the line numbers are those of {page.name}:\n{errors}"


def test_blocks_share_names_and_a_broken_one_fails_at_its_line(tmp_path):
    page = "```python\nx = 0\n```\n<!-- no-run -->\n```python\nx = 1\n```\n- item\n  ```python\n  1 / x\n  ```\n"
    status, errors = run(script_of(page), tmp_path)
    assert status == 1
    assert "line 10" in errors
    assert "ZeroDivisionError" in errors


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text_of(page), flags=re.DOTALL)
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
