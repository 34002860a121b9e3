"""A vector of sixteen floats for compiled code, with `+ - * /` between vectors and numbers.

Numba does not vectorise short loops reliably. These operations are plain IEEE ones in a fixed order,
so results are the same on every processor, which the baselines' playout hashes rely on.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from authors_env.jit.compile import Array, kernel

LANES = 16
HALF = LANES // 2
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_FLOAT = ir.FloatType()
_FLOATS = ir.VectorType(_FLOAT, LANES)
_WORD = ir.IntType(32)
_WORDS = ir.VectorType(_WORD, LANES)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _FLOATS)


_LANES = LanesType()


def _repeated(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, value, _WORD(0)), empty, _WORDS([0] * LANES))


def _vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    return [
        value if kind == _LANES else _repeated(builder, context.cast(builder, value, kind, types.float32))
        for kind, value in zip(signature.args, args, strict=True)
    ]


def _define(operation: Any, instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*_vectors(context, builder, signature, args))

    type_callable(operation)(lambda _context: lambda left, right: _LANES if _LANES in (left, right) else None)
    for operands in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(operation, *operands)(generate)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


@intrinsic
def filled(_context: Any, value: Any) -> Any:
    return _LANES(value), lambda *call: _vectors(*call)[0]


@intrinsic
def at_least(_context: Any, values: Any, floor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = _vectors(context, builder, signature, args)
        return builder.select(builder.fcmp_ordered(">", left, right), left, right)

    return _LANES(values, floor), generate


@intrinsic
def total(_context: Any, _values: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values = args[0]
        for half in (8, 4, 2, 1):
            turned = builder.shuffle_vector(values, values, _WORDS([lane ^ half for lane in range(LANES)]))
            values = builder.fadd(values, turned)
        return builder.extract_element(values, _WORD(0))

    return types.float32(_LANES), generate


def _is_set(builder: Any, words: Any, probes: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.and_(words, probes), _WORDS(None))


def _is_set_at_stride(builder: Any, bits: Any, stride: Any, first: Any) -> Any:
    words = _WORDS(None)
    for quarter in range(4):
        shift = builder.mul(stride, stride.type(4 * quarter))
        inside = builder.icmp_unsigned("<", shift, shift.type(64))
        part = builder.trunc(builder.select(inside, builder.lshr(bits, shift), bits.type(0)), _WORD)
        taken = [lane + LANES * (lane // 4 == quarter) for lane in range(LANES)]
        words = builder.shuffle_vector(words, _repeated(builder, part), _WORDS(taken))
    places = builder.mul(_repeated(builder, builder.trunc(stride, _WORD)), _WORDS([0, 1, 2, 3] * 4))
    places = builder.add(places, _repeated(builder, builder.trunc(first, _WORD)))
    return _is_set(builder, words, builder.shl(_WORDS([1] * LANES), places))


def _ones_where(builder: Any, condition: Any) -> Any:
    return builder.select(condition, _FLOATS([1.0] * LANES), _FLOATS(None))


@intrinsic
def from_bits(_context: Any, _bits: Any) -> Any:
    """1 in lane i where bit i is set, else 0."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        words = _repeated(builder, builder.trunc(args[0], _WORD))
        return _ones_where(builder, _is_set(builder, words, _WORDS([1 << lane for lane in range(LANES)])))

    return _LANES(types.int64), generate


@intrinsic
def from_strided_bits(_context: Any, _bits: Any, _stride: Any, _first: Any) -> Any:
    """1 in lane i where bit first + i × stride is set, else 0. `first` is under the stride, which is at most 8."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _ones_where(builder, _is_set_at_stride(builder, *args))

    return _LANES(types.int64, types.int64, types.int64), generate


@intrinsic
def strided_bits(_context: Any, _bits: Any, _stride: Any) -> Any:
    """Bits 0, stride, 2 × stride… moved together. The stride is at most 8."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        flags = _is_set_at_stride(builder, args[0], args[1], args[0].type(0))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), args[0].type)

    return types.int64(types.int64, types.int64), generate


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [start])


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(_pointer(context, builder, signature.args[0], *args[:2]), _FLOATS.as_pointer())


@intrinsic
def load(_context: Any, array: Any, _start: Any) -> Any:
    """`array[start : start + 16]` of a contiguous float32 array."""
    return _LANES(array, types.int64), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def store(_context: Any, array: Any, _start: Any, _values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.int64, _LANES), generate


@intrinsic
def _lane(_context: Any, _values: Any, _index: Any) -> Any:
    return types.float32(_LANES, types.int64), lambda _c, builder, _s, args: builder.extract_element(*args)


@kernel
def store_first(array: Array, start: int, values: Array, length: int) -> None:
    for index in range(min(length, LANES)):
        array[start + index] = _lane(values, index)


@intrinsic
def from_bytes(_context: Any, array: Any, _start: Any) -> Any:
    """Sixteen values of a contiguous int8 array, from a flat offset."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, args), _BYTES.as_pointer())
        return builder.sitofp(builder.load(address, align=1), _FLOATS)

    return _LANES(array, types.int64), generate


@intrinsic
def from_fields(_context: Any, _low: Any, _high: Any) -> Any:
    """The sixteen bytes of two integers, lowest first."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pair = ir.VectorType(args[0].type, 2)(None)
        for index, half in enumerate(args):
            pair = builder.insert_element(pair, half, _WORD(index))
        return builder.uitofp(builder.bitcast(pair, _BYTES), _FLOATS)

    return _LANES(types.int64, types.int64), generate


@intrinsic
def store_transposed(_context: Any, target: Any, _start: Any, source: Any, _source_start: Any) -> Any:
    """Read four vectors, one for each suit, and write the 52 values of their first 13 lanes rank by rank."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        rows = builder.bitcast(_pointer(context, builder, source, *args[2:]), ir.VectorType(_FLOAT, 64).as_pointer())
        values = builder.load(rows, align=4)
        order = ir.VectorType(_WORD, 52)([card % 4 * LANES + card // 4 for card in range(52)])
        cards = builder.shuffle_vector(values, values, order)
        builder.store(cards, builder.bitcast(_address(context, builder, signature, args), cards.type.as_pointer()), 4)

    return types.void(target, types.int64, source, types.int64), generate


@intrinsic
def event_row(_context: Any, _word: Any, _seat: Any, _players: Any) -> Any:
    """The six fields of an event's word, then zeros, with its two seats counted from `seat`."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        def constant(*first: int) -> Any:
            return _WORDS([*first, *[0] * (LANES - len(first))])

        word, seat, players = (_repeated(builder, builder.trunc(value, _WORD)) for value in args)
        fields = builder.and_(builder.lshr(word, constant(0, 4, 8, 12, 16, 24)), constant(15, 15, 15, 15, 255, 63))
        fields = builder.sub(fields, builder.and_(seat, constant(0, -1, -1)))
        wrap = builder.and_(builder.ashr(fields, _WORDS([31] * LANES)), builder.and_(players, constant(0, -1, -1)))
        return builder.sitofp(builder.add(fields, wrap), _FLOATS)

    return _LANES(types.int64, types.int64, types.int64), generate


def _halved(builder: Any, values: Any) -> Any:
    return builder.shuffle_vector(values, values, ir.VectorType(_WORD, HALF)(list(range(HALF))))


@intrinsic
def first_half(_context: Any, values: Any, rest: Any) -> Any:
    """The first eight lanes of `values`, then `rest`. LLVM drops all the work that only the other eight needed."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        taken = [lane + LANES * (lane >= HALF) for lane in range(LANES)]
        return builder.shuffle_vector(*_vectors(context, builder, signature, args), _WORDS(taken))

    return _LANES(values, rest), generate


@intrinsic
def store_half(_context: Any, array: Any, _start: Any, _values: Any) -> Any:
    """As `store`, for the first eight lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        half = _halved(builder, args[2])
        builder.store(half, builder.bitcast(_address(context, builder, signature, args), half.type.as_pointer()), 4)

    return types.void(array, types.int64, _LANES), generate


@intrinsic
def greatest(_context: Any, _values: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        values = args[0]
        for half in (8, 4, 2, 1):
            turned = builder.shuffle_vector(values, values, _WORDS([lane ^ half for lane in range(LANES)]))
            values = builder.select(builder.fcmp_ordered(">", values, turned), values, turned)
        return builder.extract_element(values, _WORD(0))

    return types.float32(_LANES), generate


@intrinsic
def lanes_above(_context: Any, values: Any, floor: Any) -> Any:
    """Bit i is set where lane i is above `floor`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_ordered(">", *_vectors(context, builder, signature, args))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(values, floor), generate
