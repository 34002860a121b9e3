"""The three decorators through which all compiled code goes."""

import gc
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeAlias, TypeVar, cast

import llvmlite
import numba
from numba.core import caching, compiler, config, registry, serialize, sigutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.core.types.misc import unliteral

from authors_env.jit import cache as files
from authors_env.jit.linking import FragmentCompiler, UnitCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
# One element of a structured array, passed by reference; and an array whose type Numba checks, not mypy.
Record: TypeAlias = Any
Array: TypeAlias = Any
# Whether a part of a kernel is wanted. Given None, Numba drops the code behind an `is None` test before compiling it.
Wanted: TypeAlias = bool | None
# An intrinsic is given the types of its arguments, and returns its signature and a function that writes LLVM's code.
Context: TypeAlias = Any
NumbaType: TypeAlias = Any
Signature: TypeAlias = Any
Intrinsic: TypeAlias = Any
Builder: TypeAlias = Any
Value: TypeAlias = Any

# Kernels never allocate, so they can do without reference counting, which costs more than a move.
_OPTIONS = {"nopython": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# NumPy's version is absent on purpose: kernels call none of its code.
_TOOLS = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
unsaved: list[str] = []  # the entry points that this process compiled and could not keep


@cache
def _say_once(text: str) -> None:
    print(f"authors-env: {text}", file=sys.stderr, flush=True)


class _Store(caching.NullCache):
    """One entry point's machine code, in the form that Numba asks of a cache."""

    def __init__(self, function: Any) -> None:
        # Hashed now, since the file may be edited between its import and the first call.
        self._folder, self._function = files.folder_name(function.__module__), function

    def file_name(self, signature: Any) -> str:
        processor = registry.cpu_target.target_context.codegen().magic_tuple()
        arguments = [str(argument) for argument in sigutils.normalize_signature(signature)[0]]
        key = self._function.__code__.co_firstlineno, arguments, processor, _TOOLS, config.OPT, config.BOUNDSCHECK
        digest = hashlib.blake2b(repr(key).encode(), digest_size=8).hexdigest()
        return f"{self._folder}/{self._function.__name__}-{digest}.kernel"

    def read(self, signature: Any) -> bytes | None:
        return files.read(self.file_name(signature)) if self._folder else None

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (data := self.read(signature)) is None:
            return None
        rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *pickle.loads(data))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not self._folder or result.library.has_dynamic_globals:
            return
        if not files.write(self.file_name(signature), serialize.dumps(result._reduce())):
            unsaved.append(self._function.__name__)
            _say_once("the kernels cannot be saved, so the next run compiles too; set AUTHORS_CACHE_DIR to mend that.")


@contextmanager
def _compiler_settings() -> Iterator[None]:
    """Collecting garbage would only walk the compiler's many live objects. And kernels cannot run as plain Python,
    so NUMBA_DISABLE_JIT is left to apply to other people's code."""
    collecting, disabled = gc.isenabled(), config.DISABLE_JIT
    gc.disable()
    config.DISABLE_JIT = False
    try:
        yield
    finally:
        config.DISABLE_JIT = disabled
        if collecting:
            gc.enable()


def _widened(argument: Any) -> Any:
    return types.int64 if isinstance(argument, types.Integer) else unliteral(argument)


class _Kernel(registry.CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # Otherwise each literal and each integer width at a call site would compile one more copy.
        return super().get_call_template(tuple(map(_widened, arguments)), keywords)


class _Helper(_Kernel):
    """A function that only compiled code calls. It has no machine code of its own; see `linking`."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError(f"only compiled code can call {self.__name__}")

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result


class _Entry(_Kernel):
    """A function that Python calls. Of several processes that need it at once, one compiles it."""

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            if tuple(signature) in self.overloads or self._cache.read(signature):
                return super().compile(signature)
            _say_once("compiling kernels; later runs load them from the cache.")
            # Numba looks in the cache once more, and finds there what the lock's last holder made.
            with files.sole_writer(self._cache.file_name(signature)), _compiler_settings():
                return super().compile(signature)


def _helper(function: Function, *, inline: bool) -> Function:
    # Unless told either way, Numba inlines whatever an inlined function happens to call first, however large.
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": inline}
    return cast(Function, _Helper(function, {}, options, FragmentCompiler))


def kernel(function: Function) -> Function:
    """Compile a `function` that only compiled code calls."""
    return _helper(function, inline=False)


def inlined(function: Function) -> Function:
    """As `kernel`, for a small function on a hot path."""
    return _helper(function, inline=True)


def entry(function: Function) -> Function:
    """Compile a `function` that Python calls, and keep it in the cache. It releases the GIL."""
    dispatcher = _Entry(function, {}, {**_OPTIONS, "nogil": True}, UnitCompiler)
    dispatcher._cache = _Store(function)
    return cast(Function, dispatcher)
