"""Where compiled kernels are kept.

Numba notices only changes to a kernel's own file, so its cache goes stale when a callee changes.
Here each module's folder is named by a hash of its source and of all that it imports from this project.
"""

import hashlib
import os
import re
import sys
import tempfile
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(rb"^from authors_env\.([\w.]+) import", re.MULTILINE)


def _usable(folder: Path, *, shared_parent: bool = False) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        found = folder.lstat()
    except OSError:
        return False
    # Cached kernels are code: where others can write, trust only a folder that is ours alone.
    return not (shared_parent and hasattr(os, "getuid")) or (found.st_uid == os.getuid() and not found.st_mode & 0o22)


@cache
def cache_root() -> Path | None:
    """The first writable place, or None if kernels must be compiled anew in each process."""
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    for name in (os.environ.get("AUTHORS_CACHE_DIR"), os.path.join(home, "authors-env")):
        if name and not (path := os.path.expanduser(name)).startswith("~") and _usable(Path(path).absolute()):
            return Path(path).absolute()
    try:
        folder = Path(tempfile.gettempdir()) / f"authors-env-{os.getuid() if hasattr(os, 'getuid') else 'cache'}"
    except OSError:
        return None
    return folder if _usable(folder, shared_parent=True) else None


@cache
def source_hash(path: Path) -> str:
    source = path.read_bytes()
    digest = hashlib.blake2b(source, digest_size=8)
    for module in _IMPORT.findall(source):
        imported = _PACKAGE.joinpath(*module.decode().split(".")).with_suffix(".py")
        if imported.exists():
            digest.update(source_hash(imported).encode())
    return digest.hexdigest()


@cache
def cache_folder(module: str) -> Path | None:
    root, source = cache_root(), Path(getattr(sys.modules[module], "__file__", None) or "")
    if root is None or not source.is_file():
        return None
    folder = root / f"{module}-{source_hash(source)}"
    return folder if _usable(folder) else None
