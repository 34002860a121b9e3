"""The cache of compiled kernels, tried on a small kernel of its own in fresh processes."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from authors_env.jit import cache
from authors_env.jit.compile import entry, inlined, kernel

KERNELS = """
from authors_env.jit.compile import entry, kernel

@kernel
def larger(left, right):
    return max(left, right)

@entry
def twice_the_larger(left, right):
    return 2 * larger(left, right)
"""
CALL = "import kernels; print(kernels.twice_the_larger(3, 21))"
NAME = "module-0123456789abcdef/function-0.kernel"


def start(folder, code=CALL, **environment):
    (folder / "kernels.py").write_text(KERNELS)
    settings = os.environ | {"AUTHORS_CACHE_DIR": str(folder / "cache")} | environment
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code], cwd=folder, env=settings, **pipes)


def finish(process):
    printed, said = process.communicate()
    assert printed.startswith("42"), said
    return printed, said


def compiles(folder, **environment):
    return "compiling" in finish(start(folder, **environment))[1]


@pytest.fixture
def places(tmp_path, monkeypatch):
    """The cache's three places, in order, for this process."""
    monkeypatch.setenv("AUTHORS_CACHE_DIR", str(tmp_path / "chosen"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    cache._roots.cache_clear()
    yield tmp_path / "chosen", tmp_path / "home", tmp_path / "temporary"
    cache._roots.cache_clear()


def test_processes_that_start_together_compile_once_even_under_numba_disable_jit(tmp_path):
    code = CALL + "; print(len(kernels.twice_the_larger.stats.cache_misses))"
    processes = [start(tmp_path, code, NUMBA_DISABLE_JIT="1") for _ in range(3)]
    assert sorted(finish(process)[0].split()[1] for process in processes) == ["0", "0", "1"]
    assert not compiles(tmp_path)


@pytest.mark.slow
def test_two_kinds_of_processor_share_a_cache(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    for process in [start(tmp_path), start(tmp_path, **generic)]:
        assert "compiling" in finish(process)[1]
    assert len(list(tmp_path.glob("cache/*/*.kernel"))) == 2
    assert not compiles(tmp_path)
    assert not compiles(tmp_path, **generic)


def small_kernel():
    @entry
    def double(number):
        return 2 * number

    return double


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:],
    ],
    ids=["empty", "cut short", "one bit changed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(places, damage):
    small_kernel()(1)
    [file] = places[0].glob("*/*.kernel")
    file.write_bytes(damage(file.read_bytes()))
    for compiled in (1, 0):
        double = small_kernel()
        assert double(21) == 42
        assert len(double.stats.cache_misses) == compiled


def test_another_processors_code_is_never_loaded(places, monkeypatch):
    double = small_kernel()
    double(1)
    monkeypatch.setattr(type(double.targetctx.codegen()), "magic_tuple", lambda _: ("another", "processor"))
    double = small_kernel()
    double(1)
    assert len(double.stats.cache_misses) == 1
    assert len(list(places[0].glob("*/*.kernel"))) == 2


@pytest.mark.parametrize("in_the_way", ["file", "folder", "every place"])
def test_a_cache_that_cannot_be_written_costs_only_time(places, in_the_way):
    # Root can write anywhere, so a place is made unusable by putting something else there.
    if in_the_way == "every place":
        for place in places:
            place.touch()
    else:
        small_kernel()(1)
        [file] = places[0].glob("*/*.kernel")
        shutil.rmtree(file.parent)
        file.parent.touch() if in_the_way == "file" else file.mkdir(parents=True)
    assert small_kernel()(21) == 42
    assert not list(places[0].glob("*/*.partial"))


def test_without_a_writable_home_a_private_temporary_folder_serves(places):
    for place in places[:2]:
        place.touch()
    assert cache.write(NAME, b"code")
    assert cache.cache_root().parent == places[2]
    assert cache.read(NAME) == b"code"
    cache.cache_root().chmod(0o777)
    cache._roots.cache_clear()
    assert cache.read(NAME) is None


def test_a_read_only_cache_is_read_and_new_kernels_go_to_the_next_place(places, monkeypatch):
    cache.write(NAME, b"warmed")
    cache._roots.cache_clear()
    writable = cache._writable
    monkeypatch.setattr(cache, "_writable", lambda folder, mode: folder != places[0] and writable(folder, mode))
    assert cache.read(NAME) == b"warmed"
    assert cache.cache_root() == places[1] / "authors-env"


def test_only_our_own_long_unused_files_are_pruned(places):
    root, long_ago = places[0], time.time() - (cache.UNUSED_DAYS + 1) * 24 * 3600
    cache.write(NAME, b"in use")
    stale = ["old-0123456789abcdef/f.kernel", "old-0123456789abcdef/f.lock", "first-0123456789abcdef/f.partial"]
    foreign = ["notes.kernel", "my-project/f.kernel", "other-0123456789abcdef/notes.txt"]
    for name in (*stale, *foreign, NAME):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).touch()
        os.utime(root / name, (long_ago, long_ago))
    cache.read(NAME)
    cache.prune.cache_clear()
    cache.write("new-0123456789abcdef/f.kernel", b"")
    left = {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}
    assert left == {*foreign, NAME, "new-0123456789abcdef/f.kernel"}
    assert not (root / stale[0]).parent.exists()


@pytest.mark.parametrize(
    "line", ["from authors_env.part.callee import f", "from authors_env.part import (\n    other,\n    callee,\n)"]
)
def test_a_change_to_a_callee_in_another_file_changes_the_cache_key(tmp_path, monkeypatch, line):
    (tmp_path / "part").mkdir()
    (tmp_path / "caller.py").write_text(line)
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path)
    keys = set()
    for body in ("f = 1", "f = 2"):
        (tmp_path / "part" / "callee.py").write_text(body)
        cache.source_hash.cache_clear()
        cache._imported.cache_clear()
        keys.add(cache.source_hash(tmp_path / "caller.py"))
    assert len(keys) == 2


@kernel
def _plus_one(number):
    return number + 1


@inlined
def _plus_two(number):
    return _plus_one(_plus_one(number))


@entry
def _plus_three(numbers):
    return _plus_two(_plus_one(numbers[0]))


@entry
def _plus_five(numbers):
    return _plus_two(_plus_three(numbers))


def test_entries_share_helpers_and_may_call_each_other_but_python_may_not_call_a_helper(places):
    assert _plus_five(np.zeros(1, np.int64)) == 5
    assert _plus_three(np.zeros(1, np.int8)) == 3
    with pytest.raises(TypeError, match="only compiled code"):
        _plus_one(1)
