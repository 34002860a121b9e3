"""Records on the stack, copies of records, and prefetching."""

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from authors_env.jit.compile import Builder, Context, Intrinsic, NumbaType, Signature, Value

CACHE_LINE = 64


def record(**fields: object) -> np.dtype[np.void]:
    """A structured dtype from `name=dtype` or `name=(dtype, shape)`."""
    return np.dtype(list(fields.items()), align=True)


@intrinsic
def local(_context: Context, dtype: NumbaType) -> Intrinsic:
    """An uninitialised record that lives until the calling kernel returns."""

    def generate(context: Context, builder: Builder, signature: Signature, _args: list[Value]) -> Value:
        with builder.goto_entry_block():
            space = builder.alloca(context.get_data_type(signature.return_type))
        space.align = CACHE_LINE
        return space

    return dtype.dtype(dtype), generate


@intrinsic
def copy_record(_context: Context, target: NumbaType, source: NumbaType) -> Intrinsic:
    """Copy the record `source` over `target`, which must be of the same type."""

    def generate(_context: Context, builder: Builder, _signature: Signature, args: list[Value]) -> None:
        cgutils.raw_memcpy(builder, args[0], args[1], cgutils.intp_t(target.size), 1)

    return (types.void(target, source), generate) if target == source else None


@intrinsic
def prefetch(_context: Context, target: NumbaType, _offset: NumbaType) -> Intrinsic:
    """Start loading the cache line at a byte offset into a record."""

    def generate(_context: Context, builder: Builder, _signature: Signature, args: list[Value]) -> None:
        address = builder.gep(builder.bitcast(args[0], cgutils.voidptr_t), [args[1]])
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, word(1), word(3), word(1)])

    return types.void(target, types.int64), generate
