"""The two decorators through which all compiled code goes."""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import caching, event, types
from numba.core.types.misc import unliteral

from authors_env.jit.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
# One element of a structured array, passed by reference; and an array whose type Numba checks, not mypy.
Record: TypeAlias = Any
Array: TypeAlias = Any


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("authors_"):
            self.said = True
            print("authors-env: compiling kernels; later runs load them from the cache.", file=sys.stderr, flush=True)

    def on_end(self, ended: Any) -> None:
        """The notice is given at the start."""


event.register("numba:compile", _CompileNotice())


class _Locator(caching._CacheLocator):
    """The folder's name already stands for the source, so every copy of the same source shares it."""

    def __init__(self, function: Any) -> None:
        self._function, self._py_file = function, function.__code__.co_filename

    @classmethod
    def from_function(cls, function: Any, _file: str) -> "_Locator":
        return cls(function)

    def get_cache_path(self) -> str:
        return str(cache_folder(self._function.__module__))

    def get_source_stamp(self) -> int:
        return 0

    def get_disambiguator(self) -> str:
        return str(self._function.__code__.co_firstlineno)


class _Results(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    _impl_class = _Results


def _widened(argument: Any) -> Any:
    return types.int64 if isinstance(argument, types.Integer) else unliteral(argument)


def _compiled(function: Function, **options: bool) -> Function:
    # Kernels never allocate, so they can do without reference counting, which costs more than a move.
    dispatcher = numba.njit(error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)(function)
    if cache_folder(function.__module__):
        dispatcher._cache = _Cache(function)
    # Otherwise each literal and each integer width at a call site would compile one more copy.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda arguments, keywords: resolve(tuple(map(_widened, arguments)), keywords)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return _compiled(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """As `kernel`, for a small function on a hot path."""
    return _compiled(function, no_cpython_wrapper=True, forceinline=True)


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL."""
    return _compiled(function, nogil=True)
