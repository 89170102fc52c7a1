"""A call's signature: everything in its arguments that a plan can depend on. It takes microseconds to read."""

import sys
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any

import numpy as np

from gpuedu.engines.foreign import is_on_gpu, is_tensor
from gpuedu.engines.transfers import as_buffer
from gpuedu.interfaces import Array
from gpuedu.memory.buffers import WIDEST_ACCESS, Buffer
from gpuedu.operators.fingerprint import meaning_of

MOST_VALUES = (
    1025  # a list or a host array up to this length is a part of the key, as a histogram's edges are
)
_PLAIN = frozenset(
    (bool, int, str, type(None), *(np.dtype(code).type for code in np.typecodes["AllInteger"]))
)


class Unrepeatable(Exception):
    """An argument cannot be described, so its call's plan has to run."""


class CallSignature:
    """Two calls with equal `key`s differ only in their GPU arrays' addresses and lengths, which are in `places`.

    `lenders` are the arrays of libraries other than CuPy, which have streams of their own. `functions` are the
    operators that a replay may call on the host: those that read no GPU array.
    """

    __slots__ = ("arrays", "functions", "key", "lenders", "ndarray", "places")

    def __init__(self, ndarray: type, key: list[object], values: Iterable[object]) -> None:
        self.ndarray, self.key = ndarray, key
        self.arrays: list[Array] = []
        self.places: list[int] = []
        self.lenders: list[Array] = []
        self.functions: list[Callable[..., object]] = []
        self._add(values)

    def _add(self, values: Iterable[Any]) -> None:
        key = self.key
        for value in values:
            kind = type(value)
            if kind is self.ndarray:
                memory, dtype = value.data, value.dtype
                key += dtype, dtype.isalignedstruct, memory.device_id
                self._add_memory(value, memory.ptr, value.size, value.shape, value.strides)
            elif kind in _PLAIN:
                key += kind, value
            elif kind is Buffer:
                # It was made before the call, so the plan gets its length as a plain number and not a `Size`.
                key += kind, value.size
                self._add_buffer(value, value, False)
            elif callable(value):
                number, tables = meaning_of(value)
                key.append(number)
                if tables:
                    self._add_tables(tables)
                else:
                    self.functions.append(value)
            elif (parts := getattr(value, "made_of", None)) is not None:  # a lazy sequence
                key += kind, len(parts)
                self._add(parts)
            else:
                key.append(kind)
                self._add_other(value)

    def _add_tables(self, tables: list[Array]) -> None:
        """Add the arrays that an operator reads, as if the call had been given them as arguments."""
        if any(type(table) is not self.ndarray for table in tables):
            raise Unrepeatable  # an array on the host is copied to the GPU at each call
        self._add(tables)

    def _add_memory(
        self, array: Array, pointer: int, size: int, shape: tuple[int, ...], strides: tuple[int, ...]
    ) -> None:
        """Add a GPU array. For a 1-D array, the key holds only the number of binary digits of its length."""
        self.key += pointer % WIDEST_ACCESS, strides, size.bit_length() if len(shape) == 1 else shape
        self.arrays.append(array)
        self.places += pointer, size

    def _add_other(self, value: object) -> None:
        if isinstance(value, (np.dtype, Enum)):
            self.key += value, getattr(value, "isalignedstruct", None)
        elif is_tensor(value):
            self._add_tensor(value)
        elif isinstance(value, (np.generic, np.ndarray)) and value.size <= MOST_VALUES:
            self.key += value.dtype, value.shape, value.tobytes()
        elif isinstance(value, (float, complex)):
            self.key.append(repr(value))  # which tells -0.0 from 0.0
        elif isinstance(value, (tuple, list, dict)) and len(value) <= MOST_VALUES:
            self.key.append(len(value))
            self._add((*value, *value.values()) if isinstance(value, dict) else value)
        elif is_on_gpu(value):
            face = getattr(value, "__cuda_array_interface__", None)
            self._add_buffer(value, as_buffer(value), face is not None and face["data"][1])
        else:
            raise Unrepeatable

    def _add_buffer(self, array: Array, buffer: Buffer, is_read_only: bool) -> None:
        if not buffer.on_gpu:
            raise Unrepeatable
        self.key += buffer.stored, buffer.stored.isalignedstruct, buffer.device, is_read_only
        self._add_memory(array, buffer.pointer, buffer.size, buffer.shape, buffer.strides)
        if buffer.lender is not None:
            self.lenders.append(buffer.lender)

    def _add_tensor(self, tensor: Any) -> None:
        """Add a PyTorch tensor. A conjugate or negated view must be copied first, so its call cannot be replayed."""
        if not tensor.is_cuda or tensor.layout is not sys.modules["torch"].strided:
            raise Unrepeatable
        if tensor.is_conj() or tensor.is_neg():
            raise Unrepeatable
        self.key += tensor.dtype, tensor.get_device(), tensor.requires_grad
        self._add_memory(tensor, tensor.data_ptr(), tensor.numel(), tensor.shape, tensor.stride())
        self.lenders.append(tensor)
