"""Where compiled kernels are kept. Whatever is wrong with the cache, it costs only time.

Numba's own cache goes stale when a callee in another file changes, and lists every processor's code in one index that
nothing locks. Here each module's folder is named by a hash of its source and of all that it imports from this project,
and each kernel is one file with a checksum, named by all else that its code depends on.
"""

import hashlib
import os
import re
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

UNUSED_DAYS = 60
_DAY = 24 * 3600
_LOCK_SECONDS = 180  # a process that holds a lock for longer is taken to be suspended
_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(rb"^from authors_env([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_OUR_FOLDER = re.compile(r"[\w.]+-[0-9a-f]{16}")
_OUR_SUFFIXES = (".kernel", ".lock", ".partial")


def _writable(folder: Path, mode: int = 0o777) -> bool:
    try:
        folder.mkdir(mode=mode, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _private_temporary_folder() -> Path | None:
    try:
        folder = Path(tempfile.gettempdir()) / f"authors-env-{os.getuid() if hasattr(os, 'getuid') else 'cache'}"
    except OSError:
        return None
    if not _writable(folder, 0o700):
        return None
    # Cached kernels are code: where others can write, trust only a folder that is ours alone.
    found = folder.lstat()
    return folder if not hasattr(os, "getuid") or (found.st_uid == os.getuid() and not found.st_mode & 0o22) else None


def chosen_root() -> Path | None:
    """The folder that AUTHORS_CACHE_DIR names."""
    name = os.environ.get("AUTHORS_CACHE_DIR")
    return Path(os.path.expanduser(name)).absolute() if name else None


@cache
def _roots() -> tuple[list[Path], Path | None]:
    """The folders to read, and the first that can be written. Those before it may have been filled by someone else."""
    readable = []
    for root, mode in ((chosen_root(), 0o777), (user_cache_path("authors-env", appauthor=False), 0o700)):
        if root and root.is_absolute():  # it is not, for a user who has no home
            readable.append(root)
            if _writable(root, mode):
                return readable, root
    temporary = _private_temporary_folder()
    return [*readable, temporary] if temporary else readable, temporary


def cache_root() -> Path | None:
    """The first writable place, or None if new kernels cannot be kept."""
    return _roots()[1]


@cache
def _imported(path: Path) -> tuple[bytes, list[Path]]:
    """A file's source, and the files of this package that it imports."""
    source, files = path.read_bytes(), []
    for module, names in _IMPORT.findall(source):
        place = _PACKAGE.joinpath(*module.decode().split("."))
        modules = [place / name.decode() for name in re.findall(rb"\w+", names)] if place.is_dir() else [place]
        files += [file for found in modules if (file := found.with_suffix(".py")).exists()]
    return source, files


@cache
def source_hash(path: Path) -> str:
    """A hash of the source file at `path` and of all that it imports from this package, directly or not."""
    digest, reached = hashlib.blake2b(digest_size=8), [path]
    for file in reached:
        source, imports = _imported(file)
        digest.update(source)
        reached += [found for found in dict.fromkeys(imports) if found not in reached]
    return digest.hexdigest()


def folder_name(module: str) -> str | None:
    """What a module's kernels are kept under; None if it has no source file."""
    source = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return f"{module}-{source_hash(source)}" if source.is_file() else None


def read(name: str) -> bytes | None:
    """What was kept under this name, unless it is missing or damaged."""
    for root in _roots()[0]:
        with suppress(OSError):
            checksum, _, data = (root / name).read_bytes().partition(b"\n")
            if checksum == _checksum(name, data):
                with suppress(OSError):
                    os.utime(root / name)  # marks it as in use
                return data
    return None


def _checksum(name: str, data: bytes) -> bytes:
    return hashlib.sha256(name.encode() + data).hexdigest().encode()


def write(name: str, data: bytes) -> bool:
    """Keep `data` under `name`, and say whether that worked."""
    if (root := cache_root()) is None:
        return False
    prune(root)
    partial = (root / name).with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(_checksum(name, data) + b"\n" + data)
        partial.replace(root / name)
    except OSError:
        with suppress(OSError):
            partial.unlink()
        return False
    return True


@contextmanager
def sole_writer(name: str) -> Iterator[None]:
    """Wait until no other process is making `name`. Where locks do not work, each makes its own."""
    from filelock import FileLock  # slow to import, and a warm start does without it

    with ExitStack() as held:
        if root := cache_root():
            with suppress(OSError, NotImplementedError):
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock((root / name).with_suffix(".lock"), timeout=_LOCK_SECONDS))
        yield


@cache
def prune(root: Path) -> None:
    """Delete the kernels under `root` that no version has used for UNUSED_DAYS, and nothing else."""
    cutoff = time.time() - UNUSED_DAYS * _DAY
    for folder in root.glob("*-*/"):
        if _OUR_FOLDER.fullmatch(folder.name):
            with suppress(OSError):
                files = {file: file.stat() for file in folder.iterdir() if file.suffix in _OUR_SUFFIXES}
                unused = [file for file, found in files.items() if max(found.st_mtime, found.st_atime) < cutoff]
                for file in unused:
                    file.unlink()
                if unused:
                    folder.rmdir()  # fails unless it is empty
