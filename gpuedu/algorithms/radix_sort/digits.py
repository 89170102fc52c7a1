"""From a key to its digits: the numbers that order it, each as unsigned bits, and the bits that each pass takes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpuedu.interfaces import Item
from gpuedu.memory.records import cast
from gpuedu.operators.functions import Operator, Routine
from gpuedu.operators.fused import Fused
from gpuedu.runtime.orders import ordered_bits, parts_of
from gpuedu.runtime.sorting import Sorting

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


class KeyPart(NamedTuple):
    """One number of a key, which `get(key)` returns. The sort subtracts `least` from it, and then uses only `bits`."""

    get: Fused
    dtype: np.dtype
    descending: bool
    bits: range
    least: int | None = None

    @staticmethod
    def whole(get: Fused, dtype: np.dtype, descending: bool) -> "KeyPart":
        """A number that may have any value of its type."""
        return KeyPart(get, dtype, descending, range(1 if dtype.kind == "b" else 8 * dtype.itemsize))

    def within(self, least: int, most: int) -> "KeyPart":
        """The same number, known to be an integer from `least` to `most`."""
        bits = range((most - least).bit_length())
        return self._replace(bits=bits, least=least) if len(bits) < len(self.bits) else self


class Digits(NamedTuple):
    """One part of an item's key, cut into digits.

    `bits(item)` is the part as an unsigned integer, and `digit_at(item, shift)` is one digit of it. `shifts` has the
    first bit of each digit, and `high` is the bit after the last one.
    """

    bits: Routine
    digit_at: Routine
    shifts: range
    high: int


class _Bits(Fused):
    """A part of an item's key, as the unsigned integer that sorts the same way."""

    def __call__(self, item: Item) -> Item:
        bits = self.encode(self.part(self.key_of(item)))
        bits = bits if self.least is None else bits - self.least
        return ~bits if self.descending else bits


class _DigitAt(Fused):
    """The digit of an item that starts at bit `shift`. If `wanted` is given, only those bits count."""

    def __call__(self, item: Item, shift: int) -> Item:
        bits = self.bits(item) if self.wanted is None else self.bits(item) & self.wanted
        return np.int32(np.uint8(bits >> cast(shift & self.widest_shift, bits.dtype)) & self.mask)


@lru_cache(maxsize=256)
def parts_of_key(key: np.dtype, descending: bool) -> list[KeyPart]:
    """The numbers that give a key NumPy's order, most important first."""
    return [KeyPart.whole(Operator(get), dtype, descending) for get, dtype in parts_of(key)]


@lru_cache(maxsize=64)
def _encoder(dtype: np.dtype) -> Operator:
    return Operator(ordered_bits(dtype))


def digits_of(sorting: Sorting, parts: list[KeyPart], digit_bits: int, by_lines: bool) -> list[Digits]:
    """The digits of a sort's items, least important first.

    Along an axis, each item carries the number of its line, unless the kernels go `by_lines` themselves. That number
    is sorted on last, which brings each line together.
    """
    of_lines = []
    if sorting.lines.segments and not by_lines:
        numbers = sorting.lines.numbers()
        sorting.carry({"segments": numbers})
        line = KeyPart.whole(Operator(lambda item: item[-1]), numbers.dtype, False)
        of_lines = [(line.within(0, sorting.lines.count - 1), Operator(lambda item: item))]
    pairs = [(part, sorting.key_of) for part in reversed(parts)]
    return [_digits(*pair, sorting.items.dtype, digit_bits) for pair in [*pairs, *of_lines]]


def _digits(part: KeyPart, key_of: object, item: np.dtype, digit_bits: int) -> Digits:
    encode, width = _encoder(part.dtype), 8 * part.dtype.itemsize
    least = None if part.least is None else int(encode(part.dtype.type(part.least)))
    function = _Bits(encode=encode, part=part.get, key_of=key_of, least=least, descending=part.descending)
    bits = Routine(function, (item,), np.dtype(f"u{part.dtype.itemsize}"))
    # If the part has no bits, one pass copies the items.
    low, high = (part.bits.start, part.bits.stop) if part.bits else (0, 0)
    wanted = bits.dtype.type((1 << high) - 1) if high < width else None
    digit = _DigitAt(bits=bits, wanted=wanted, widest_shift=width - 1, mask=(1 << digit_bits) - 1)
    return Digits(bits, Routine(digit, (item, _INT64), _INT32), range(low, max(high, 1), digit_bits), high)
