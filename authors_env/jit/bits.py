"""Sets as the bits of an int64. Nothing is unsigned: Numba turns a mix of signs into a float."""

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from authors_env.jit.compile import Array, Builder, Context, Intrinsic, NumbaType, Signature, Value, inlined


@intrinsic
def count(_context: Context, _bits: NumbaType) -> Intrinsic:
    """How many bits are set."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic
def lowest(_context: Context, _bits: NumbaType) -> Intrinsic:
    """The index of the lowest set bit."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def shift_in_zeros(_context: Context, _bits: NumbaType, _places: NumbaType) -> Intrinsic:
    """`bits >> places`, with zeros coming in at the top whatever the sign."""
    return types.int64(types.int64, types.int64), lambda _c, builder, _s, args: builder.lshr(*args)


@inlined
def nth(bits: int, index: int) -> int:
    """The position of the set bit that has `index` set bits below it."""
    position = 0
    width = 32
    # A branch-free binary search: the index is random, so a loop over bits would be mispredicted.
    while width:
        below = count((bits >> position) & ((1 << width) - 1))
        above = (below - 1 - index) >> 63
        index -= below & above
        position += width & above
        width >>= 1
    return position


@intrinsic
def _store_eight(_context: Context, array: NumbaType, _start: NumbaType, _bits: NumbaType) -> Intrinsic:
    def generate(context: Context, builder: Builder, _signature: Signature, args: list[Value]) -> None:
        flags = builder.bitcast(builder.trunc(args[2], ir.IntType(8)), ir.VectorType(ir.IntType(1), 8))
        spread = builder.zext(flags, ir.VectorType(ir.IntType(8), 8))
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        builder.store(spread, builder.bitcast(address, spread.type.as_pointer()), align=1)

    return types.void(array, types.int64, types.int64), generate


@inlined
def write_bit_bytes(target: Array, start: int, bits: int, length: int) -> None:
    """Write the lowest `length` bits into a contiguous array of bytes, as 0 or 1."""
    if length < 8:
        for index in range(length):
            target[start + index] = bits >> index & 1
        return
    for index in range(0, length - 8, 8):
        _store_eight(target, start + index, bits >> index)
    _store_eight(target, start + length - 8, bits >> (length - 8))
