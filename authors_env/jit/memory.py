"""Records on the stack, copies of records, and prefetching."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

CACHE_LINE = 64


def record(**fields: Any) -> np.dtype[np.void]:
    """A structured dtype from `name=dtype` or `name=(dtype, shape)`."""
    return np.dtype(list(fields.items()), align=True)


@intrinsic
def local(_context: Any, dtype: Any) -> Any:
    """An uninitialised record that lives until the calling kernel returns."""

    def generate(context: Any, builder: Any, signature: Any, _args: Any) -> Any:
        with builder.goto_entry_block():
            space = builder.alloca(context.get_data_type(signature.return_type))
        space.align = CACHE_LINE
        return space

    return dtype.dtype(dtype), generate


@intrinsic
def copy_record(_context: Any, target: Any, source: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, args[0], args[1], cgutils.intp_t(target.size), 1)

    return (types.void(target, source), generate) if target == source else None


@intrinsic
def prefetch(_context: Any, target: Any, _offset: Any) -> Any:
    """Start loading the cache line at a byte offset into a record."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = builder.gep(builder.bitcast(args[0], cgutils.voidptr_t), [args[1]])
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, word(1), word(3), word(1)])

    return types.void(target, types.int64), generate
