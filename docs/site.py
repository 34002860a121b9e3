"""A MkDocs hook that lays the manual out as the repository is, so that the same links work in both."""

import re
from pathlib import Path

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
BESIDE_THE_DOCS = (
    "*.md",
    "LICENSE",
    "*.cff",
    "examples/*.py",
    "configs/*.toml",
    "benchmarks/*.py",
    "authors_env/**/*.py",
)


def on_files(files, config):
    """Put the README at the top and the pages under docs/. The menu follows the README's table of pages."""
    pages = [file for file in files if file.src_dir == config.docs_dir]
    theme = [file for file in files if file not in pages]
    names = [path.relative_to(ROOT).as_posix() for pattern in BESIDE_THE_DOCS for path in ROOT.glob(pattern)]
    names += [f"docs/{file.src_uri}" for file in pages if file.inclusion.is_included()]
    table = (ROOT / "README.md").read_text(encoding="utf-8").rpartition("## Documentation")[2]
    listed = re.findall(r"\]\(([\w/-]+\.md)", table)
    config.nav = list(dict.fromkeys(["README.md", *listed, *sorted(name for name in names if name.endswith(".md"))]))
    return Files([*theme, *(File(name, str(ROOT), config.site_dir, config.use_directory_urls) for name in names)])
