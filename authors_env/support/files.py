"""Reading files as people save them, and writing files so that nothing is lost."""

import io
import json
import os
import secrets
from pathlib import Path

from authors_env.errors import AuthorsError, brief

PathLike = str | os.PathLike[str]


def user_path(path: PathLike) -> Path:
    """`path` as it was typed, with `~` expanded."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise AuthorsError(f"{brief(path)} is not a path")
    return Path(os.path.expanduser(path))


def read_bytes(path: PathLike, what: str, limit: int) -> bytes:
    """The contents of a regular file, which errors call a `what`. One over `limit` bytes is refused unread."""
    path = user_path(path)
    try:
        if not path.is_file():
            raise AuthorsError(f"{path}: {'not a file' if path.exists() else f'no such {what} file'}")
        if (size := path.stat().st_size) > limit:
            raise AuthorsError(f"{path}: a {what} may have at most {limit:,} bytes, and this has {size:,}")
        return path.read_bytes()
    except OSError as error:
        raise AuthorsError(f"{path}: cannot read this {what}: {error.strerror}") from None


def decode_text(data: bytes, source: object, what: str) -> str:
    """`data` as text, from UTF-8, UTF-16 or UTF-32, with any line endings. Errors call it a `what` from `source`."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise AuthorsError(f"{source}: line {line} is in an unknown encoding; save the {what} as UTF-8") from None
    if "\0" in text:
        raise AuthorsError(f"{source}: this is binary data; save the {what} as UTF-8 text")
    return text


def read_text(path: PathLike, what: str, limit: int) -> str:
    """The text of the file at `path`, as `decode_text` gives it. `what` and `limit` are as in `read_bytes`."""
    return decode_text(read_bytes(path, what, limit), path, what)


def write_atomically(path: PathLike, data: bytes | str, *, overwrite: bool = False) -> Path:
    """Write all of `data` to `path`, or nothing. An existing file is replaced only with `overwrite`."""
    path = user_path(path)
    draft = path.parent / f".{secrets.token_hex(6)}.partial"
    try:
        if not overwrite and os.path.lexists(path):
            raise AuthorsError(f"{path} already exists; choose another name, or ask to overwrite it")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(data.encode() if isinstance(data, str) else data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise AuthorsError(f"cannot write {path}: {error.strerror}") from None
    return path
