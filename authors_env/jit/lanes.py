"""A vector of sixteen floats for compiled code, with `+ - * /` between vectors and numbers.

Numba does not vectorise short loops reliably. These operations are plain IEEE ones in a fixed order,
so results are the same on every processor, which the baselines' playout hashes rely on.
"""

import operator
from collections.abc import Callable
from functools import partial

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from authors_env.jit.compile import Array, Builder, Context, Intrinsic, NumbaType, Signature, Value, kernel

LANES = 16
HALF = LANES // 2
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_FLOAT = ir.FloatType()
_FLOATS = ir.VectorType(_FLOAT, LANES)
_WORD = ir.IntType(32)
_WORDS = ir.VectorType(_WORD, LANES)


class LanesType(types.Type):
    """The vector, as Numba's type system knows it."""

    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: object, lanes_type: NumbaType) -> None:
        super().__init__(manager, lanes_type, _FLOATS)


_LANES = LanesType()


def _repeated(builder: Builder, value: Value) -> Value:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, value, _WORD(0)), empty, _WORDS([0] * LANES))


def _vectors(context: Context, builder: Builder, signature: Signature, args: list[Value]) -> list[Value]:
    return [
        value if kind == _LANES else _repeated(builder, context.cast(builder, value, kind, types.float32))
        for kind, value in zip(signature.args, args, strict=True)
    ]


def _define(operation: object, instruction: str) -> None:
    def generate(context: Context, builder: Builder, signature: Signature, args: list[Value]) -> Value:
        return getattr(builder, instruction)(*_vectors(context, builder, signature, args))

    type_callable(operation)(lambda _context: lambda left, right: _LANES if _LANES in (left, right) else None)
    for operands in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(operation, *operands)(generate)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


@intrinsic
def filled(_context: Context, value: NumbaType) -> Intrinsic:
    """`value` in every lane."""
    return _LANES(value), lambda *call: _vectors(*call)[0]


@intrinsic
def at_least(_context: Context, values: NumbaType, floor: NumbaType) -> Intrinsic:
    """In each lane, the larger of `values` and `floor`, which is a vector or a number."""

    return _LANES(values, floor), lambda *call: _larger(call[1], *_vectors(*call))


def _larger(builder: Builder, left: Value, right: Value) -> Value:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _reduced(builder: Builder, values: Value, combine: Callable[[Value, Value], Value]) -> Value:
    for half in (8, 4, 2, 1):
        values = combine(values, builder.shuffle_vector(values, values, _WORDS([lane ^ half for lane in range(LANES)])))
    return builder.extract_element(values, _WORD(0))


@intrinsic
def total(_context: Context, _values: NumbaType) -> Intrinsic:
    """The sum of the lanes."""
    return types.float32(_LANES), lambda _c, builder, _s, args: _reduced(builder, args[0], builder.fadd)


@intrinsic
def greatest(_context: Context, _values: NumbaType) -> Intrinsic:
    """The largest of the lanes."""
    return types.float32(_LANES), lambda _c, builder, _s, args: _reduced(builder, args[0], partial(_larger, builder))


def _is_set(builder: Builder, words: Value, probes: Value) -> Value:
    return builder.icmp_unsigned("!=", builder.and_(words, probes), _WORDS(None))


def _is_set_at_stride(builder: Builder, bits: Value, stride: Value, wanted: Value) -> Value:
    """Whether the field of `bits` that starts at i × stride has any of the bits of `wanted`, for each lane i."""
    # Four fields always fit a word of 32 bits. Where eight do, two quarters of the vector share one, which is quicker.
    whole = stride.type
    to_odd_quarter = builder.select(builder.icmp_unsigned("<=", stride, whole(4)), whole(4), whole(0))
    words = _WORDS(None)
    for quarter in range(4):
        first_field = builder.sub(whole(4 * quarter), to_odd_quarter if quarter % 2 else whole(0))
        shift = builder.mul(stride, first_field)
        inside = builder.icmp_unsigned("<", shift, whole(64))
        word = builder.trunc(builder.select(inside, builder.lshr(bits, shift), whole(0)), _WORD)
        taken = [lane + LANES * (lane // 4 == quarter) for lane in range(LANES)]
        words = builder.shuffle_vector(words, _repeated(builder, word), _WORDS(taken))
    stride, wanted, to_odd_quarter = (
        _repeated(builder, builder.trunc(x, _WORD)) for x in (stride, wanted, to_odd_quarter)
    )
    fields = builder.add(
        _WORDS([0, 1, 2, 3] * 4), builder.and_(to_odd_quarter, _WORDS([0, 0, 0, 0, -1, -1, -1, -1] * 2))
    )
    return _is_set(builder, words, builder.shl(wanted, builder.mul(stride, fields)))


def _ones_where(builder: Builder, condition: Value) -> Value:
    return builder.select(condition, _FLOATS([1.0] * LANES), _FLOATS(None))


@intrinsic
def from_bits(_context: Context, _bits: NumbaType) -> Intrinsic:
    """1 in lane i where bit i is set, else 0."""

    def generate(_context: Context, builder: Builder, _signature: Signature, args: list[Value]) -> Value:
        words = _repeated(builder, builder.trunc(args[0], _WORD))
        return _ones_where(builder, _is_set(builder, words, _WORDS([1 << lane for lane in range(LANES)])))

    return _LANES(types.int64), generate


@intrinsic
def from_strided_bits(_context: Context, _bits: NumbaType, _stride: NumbaType, _first: NumbaType) -> Intrinsic:
    """1 in lane i where bit first + i × stride is set, else 0. `first` is under the stride, which is at most 8."""

    def generate(_context: Context, builder: Builder, _signature: Signature, args: list[Value]) -> Value:
        bits, stride, first = args
        return _ones_where(builder, _is_set_at_stride(builder, bits, stride, builder.shl(first.type(1), first)))

    return _LANES(types.int64, types.int64, types.int64), generate


@intrinsic
def strided_mask(_context: Context, _bits: NumbaType, _stride: NumbaType, _wanted: NumbaType) -> Intrinsic:
    """A mask for `masked`: set in lane i where the field of `bits` at i × stride has any of the bits of `wanted`."""

    def generate(_context: Context, builder: Builder, _signature: Signature, args: list[Value]) -> Value:
        return builder.bitcast(builder.sext(_is_set_at_stride(builder, *args), _WORDS), _FLOATS)

    return _LANES(types.int64, types.int64, types.int64), generate


def _and(builder: Builder, values: Value, mask: Value, *, invert: bool) -> Value:
    mask = builder.bitcast(mask, _WORDS)
    kept = builder.and_(builder.bitcast(values, _WORDS), builder.not_(mask) if invert else mask)
    return builder.bitcast(kept, _FLOATS)


@intrinsic
def masked(_context: Context, values: NumbaType, mask: NumbaType) -> Intrinsic:
    """`values` in the lanes that a `strided_mask` sets, and 0 in the others. It is quicker than to multiply."""
    return _LANES(values, mask), lambda *call: _and(call[1], *_vectors(*call), invert=False)


@intrinsic
def masked_out(_context: Context, values: NumbaType, mask: NumbaType) -> Intrinsic:
    """0 in the lanes that a `strided_mask` sets, and `values` in the others."""
    return _LANES(values, mask), lambda *call: _and(call[1], *_vectors(*call), invert=True)


@intrinsic
def strided_bits(_context: Context, _bits: NumbaType, _stride: NumbaType) -> Intrinsic:
    """Bits 0, stride, 2 × stride… moved together. The stride is at most 8."""

    def generate(_context: Context, builder: Builder, _signature: Signature, args: list[Value]) -> Value:
        flags = _is_set_at_stride(builder, args[0], args[1], args[0].type(1))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), args[0].type)

    return types.int64(types.int64, types.int64), generate


def _pointer(context: Context, builder: Builder, array_type: NumbaType, array: Value, start: Value) -> Value:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [start])


def _address(context: Context, builder: Builder, signature: Signature, args: list[Value]) -> Value:
    return builder.bitcast(_pointer(context, builder, signature.args[0], *args[:2]), _FLOATS.as_pointer())


@intrinsic
def load(_context: Context, array: NumbaType, _start: NumbaType) -> Intrinsic:
    """`array[start : start + 16]` of a contiguous float32 array."""
    return _LANES(array, types.int64), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def store(_context: Context, array: NumbaType, _start: NumbaType, _values: NumbaType) -> Intrinsic:
    """`array[start : start + 16] = values`, for a contiguous float32 array."""

    def generate(context: Context, builder: Builder, signature: Signature, args: list[Value]) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.int64, _LANES), generate


@intrinsic
def _lane(_context: Context, _values: NumbaType, _index: NumbaType) -> Intrinsic:
    return types.float32(_LANES, types.int64), lambda _c, builder, _s, args: builder.extract_element(*args)


@kernel
def store_first(array: Array, start: int, values: Array, length: int) -> None:
    """As `store`, for the first `length` lanes only."""
    for index in range(min(length, LANES)):
        array[start + index] = _lane(values, index)


@intrinsic
def from_bytes(_context: Context, array: NumbaType, _start: NumbaType) -> Intrinsic:
    """Sixteen values of a contiguous int8 array, from a flat offset."""

    def generate(context: Context, builder: Builder, signature: Signature, args: list[Value]) -> Value:
        address = builder.bitcast(_address(context, builder, signature, args), _BYTES.as_pointer())
        return builder.sitofp(builder.load(address, align=1), _FLOATS)

    return _LANES(array, types.int64), generate


@intrinsic
def sum_of_bytes(_context: Context, array: NumbaType, _start: NumbaType) -> Intrinsic:
    """The sum of sixteen values, none of them negative, of a contiguous int8 array, from a flat offset."""

    def generate(context: Context, builder: Builder, signature: Signature, args: list[Value]) -> Value:
        address = builder.bitcast(_address(context, builder, signature, args), _BYTES.as_pointer())
        add_up = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_WORD, [_WORDS]), "llvm.vector.reduce.add.v16i32"
        )
        return builder.call(add_up, [builder.zext(builder.load(address, align=1), _WORDS)])

    return types.int32(array, types.int64), generate


@intrinsic
def from_fields(_context: Context, _low: NumbaType, _high: NumbaType) -> Intrinsic:
    """The sixteen bytes of two integers, lowest first."""

    def generate(_context: Context, builder: Builder, _signature: Signature, args: list[Value]) -> Value:
        pair = ir.VectorType(args[0].type, 2)(None)
        for index, half in enumerate(args):
            pair = builder.insert_element(pair, half, _WORD(index))
        return builder.uitofp(builder.bitcast(pair, _BYTES), _FLOATS)

    return _LANES(types.int64, types.int64), generate


@intrinsic(prefer_literal=True)
def store_transposed(
    _context: Context,
    target: NumbaType,
    _start: NumbaType,
    source: NumbaType,
    _source_start: NumbaType,
    rows: NumbaType,
    lanes: NumbaType,
) -> Intrinsic:
    """Read `rows` vectors, and write their first `lanes` lanes, lane by lane. Both counts must be literals."""
    if not isinstance(rows, types.IntegerLiteral) or not isinstance(lanes, types.IntegerLiteral):
        return None
    order = [row * LANES + lane for lane in range(lanes.literal_value) for row in range(rows.literal_value)]

    def generate(context: Context, builder: Builder, signature: Signature, args: list[Value]) -> None:
        grid = ir.VectorType(_FLOAT, rows.literal_value * LANES)
        values = builder.load(
            builder.bitcast(_pointer(context, builder, source, *args[2:4]), grid.as_pointer()), align=4
        )
        turned = builder.shuffle_vector(values, values, ir.VectorType(_WORD, len(order))(order))
        builder.store(turned, builder.bitcast(_address(context, builder, signature, args), turned.type.as_pointer()), 4)

    return types.void(target, types.int64, source, types.int64, rows, lanes), generate


@intrinsic
def event_row(_context: Context, _word: NumbaType, _seat: NumbaType, _players: NumbaType) -> Intrinsic:
    """The six fields of an event's word, then zeros, with its two seats counted from `seat`."""

    def generate(_context: Context, builder: Builder, _signature: Signature, args: list[Value]) -> Value:
        def constant(*first: int) -> Value:
            return _WORDS([*first, *[0] * (LANES - len(first))])

        word, seat, players = (_repeated(builder, builder.trunc(value, _WORD)) for value in args)
        fields = builder.and_(builder.lshr(word, constant(0, 4, 8, 12, 16, 24)), constant(15, 15, 15, 15, 255, 63))
        fields = builder.sub(fields, builder.and_(seat, constant(0, -1, -1)))
        wrap = builder.and_(builder.ashr(fields, _WORDS([31] * LANES)), builder.and_(players, constant(0, -1, -1)))
        return builder.sitofp(builder.add(fields, wrap), _FLOATS)

    return _LANES(types.int64, types.int64, types.int64), generate


def _halved(builder: Builder, values: Value) -> Value:
    return builder.shuffle_vector(values, values, ir.VectorType(_WORD, HALF)(list(range(HALF))))


@intrinsic
def first_half(_context: Context, values: NumbaType, rest: NumbaType) -> Intrinsic:
    """The first eight lanes of `values`, then `rest`. LLVM drops all the work that only the other eight needed."""

    def generate(context: Context, builder: Builder, signature: Signature, args: list[Value]) -> Value:
        taken = [lane + LANES * (lane >= HALF) for lane in range(LANES)]
        return builder.shuffle_vector(*_vectors(context, builder, signature, args), _WORDS(taken))

    return _LANES(values, rest), generate


@intrinsic
def store_half(_context: Context, array: NumbaType, _start: NumbaType, _values: NumbaType) -> Intrinsic:
    """As `store`, for the first eight lanes."""

    def generate(context: Context, builder: Builder, signature: Signature, args: list[Value]) -> None:
        half = _halved(builder, args[2])
        builder.store(half, builder.bitcast(_address(context, builder, signature, args), half.type.as_pointer()), 4)

    return types.void(array, types.int64, _LANES), generate


@intrinsic
def lanes_above(_context: Context, values: NumbaType, floor: NumbaType) -> Intrinsic:
    """Bit i is set where lane i is above `floor`."""

    def generate(context: Context, builder: Builder, signature: Signature, args: list[Value]) -> Value:
        flags = builder.fcmp_ordered(">", *_vectors(context, builder, signature, args))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(values, floor), generate
