"""Counter-based random numbers (SplitMix64): a stream is a key, and its draws are numbered."""

from authors_env.jit.bits import count, nth, shift_in_zeros
from authors_env.jit.compile import inlined

_STRIDE = 0x9E3779B97F4A7C15 - (1 << 64)
_FIRST_MIX = 0xBF58476D1CE4E5B9 - (1 << 64)
_SECOND_MIX = 0x94D049BB133111EB - (1 << 64)


@inlined
def draw(key: int, number: int) -> int:
    """The 64 random bits at place `number` of the stream `key`. They can key a stream of their own."""
    bits = key + (number + 1) * _STRIDE
    bits = (bits ^ shift_in_zeros(bits, 30)) * _FIRST_MIX
    bits = (bits ^ shift_in_zeros(bits, 27)) * _SECOND_MIX
    return int(bits ^ shift_in_zeros(bits, 31))


@inlined
def below(noise: int, bound: int) -> int:
    """A number in [0, bound) from the top 48 bits of a draw; `bound` is under 2**15."""
    return int((shift_in_zeros(noise, 16) * bound) >> 48)


@inlined
def fraction(noise: int) -> float:
    """A number in [0, 1)."""
    return float(shift_in_zeros(noise, 11)) / (1 << 53)


@inlined
def any_of(noise: int, bits: int) -> int:
    """The position of a random set bit."""
    return nth(bits, below(noise, count(bits)))
