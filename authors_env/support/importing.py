"""Finds the object that `module:name` or `file.py:name` names."""

import hashlib
import importlib
import importlib.util
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from authors_env.errors import AuthorsError, unknown
from authors_env.support.files import user_path

_OURS = (str(Path(__file__).parents[1]) + os.sep, os.path.dirname(importlib.__file__), "<frozen")


def described(error: BaseException) -> str:
    """An `error` in the user's code and where it arose, for a message that comes without a traceback."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_OURS)]
    # A user's network is called through torch, whose frames then come first.
    frames = [frame for frame in frames if "torch" not in Path(frame.filename).parts] or frames
    theirs = [frame for frame in frames if frame.filename == frames[0].filename]
    where = f" (at {theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {str(error)[:500]}{where}"


def make_importable(folder: str) -> None:
    """Let the files in `folder` be imported, as a script's neighbours can. They hide no installed package."""
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()


def _run_file(path: Path) -> ModuleType:
    source = path.read_bytes()
    # Named by place and content: two agent.py files stay apart, and an edited one is read again.
    name = f"authors_user_{hashlib.blake2b(os.fsencode(path) + source, digest_size=8).hexdigest()}"
    if name not in sys.modules:
        module = ModuleType(name)
        vars(module).update(__file__=str(path), __sha256__=hashlib.sha256(source).hexdigest())
        make_importable(str(path.parent))
        sys.modules[name] = module
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def import_object(source: str, name: str) -> Any:
    """Import `source`, a module's name or a .py file's path, and return its attribute `name`, which may be dotted."""
    path = user_path(source).absolute() if source.lower().endswith(".py") else None
    if path and not os.path.isfile(path):
        raise AuthorsError(f"{source}: no such Python file")
    try:
        if not path:
            make_importable(os.getcwd())
        found: Any = _run_file(path) if path else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise AuthorsError(f"cannot import {source}: {described(error)}") from error
    for part in name.split("."):
        if not hasattr(found, part):
            raise unknown(f"name in {source}:", part, [key for key in dir(found) if not key.startswith("_")][:50])
        found = getattr(found, part)
    return found


class SourceFile(NamedTuple):
    """A user's Python file, and the hash of its contents when it was run."""

    path: str
    sha256: str

    def __reduce__(self) -> tuple[object, ...]:
        """Unpickling runs the file again, since another process has no module of that name to import."""
        return _run_file, (Path(self.path),)


def origin(target: object) -> SourceFile | None:
    """The file that defines `target` or its class, if it was named as `file.py:name`."""
    module = sys.modules.get(getattr(target, "__module__", None) or "")
    return SourceFile(str(module.__file__), module.__sha256__) if module and hasattr(module, "__sha256__") else None
