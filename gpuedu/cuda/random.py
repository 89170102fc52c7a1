"""numba.cuda.random: a generator of random numbers for each thread, with the same numbers here as on a GPU."""

from functools import cache
from typing import Any

import numpy as np

from gpuedu.cuda.kernels import Kernel, on_gpu
from gpuedu.engines import toolchain
from gpuedu.simulator import host
from gpuedu.simulator.python import library

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)


def _device(name: str) -> Kernel:
    return Kernel(library.RANDOM[name], None, {"device": True})


xoroshiro128p_next = _device("xoroshiro128p_next")
xoroshiro128p_uniform_float32 = _device("xoroshiro128p_uniform_float32")
xoroshiro128p_uniform_float64 = _device("xoroshiro128p_uniform_float64")
xoroshiro128p_normal_float32 = _device("xoroshiro128p_normal_float32")
xoroshiro128p_normal_float64 = _device("xoroshiro128p_normal_float64")

# Each generator starts 2**64 steps after the one before. Such a jump is linear in the 128 bits of a state, so
# it is kept as a matrix: row k is the state to which it takes the state that has only bit k set.
_JUMP_POLYNOMIAL = 0xD86B048B86AA9922_BEAC0467EBA5FACB


@cache
def _jump() -> np.ndarray:
    states = np.packbits(np.eye(128, dtype=bool), axis=1, bitorder="little").view("<u8")
    matrix = np.zeros_like(states)
    for k in range(128):
        if _JUMP_POLYNOMIAL >> k & 1:
            matrix ^= states
        states = np.stack(library.xoroshiro_step(*states.T), axis=1)
    return matrix


def _jumped(states: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Multiply each state by a matrix of bits. A table gives the contribution of each of the state's 16 bytes."""
    tables = np.zeros((16, 1, 2), np.uint64)
    for bit in range(8):
        tables = np.concatenate((tables, tables ^ matrix[bit::8, None]), axis=1)
    result = np.zeros_like(states)
    for table, byte in zip(tables, states.view(np.uint8).T, strict=True):
        result ^= table[byte]
    return result


def _first_states(count: int, seed: int, skipped: int) -> np.ndarray:
    if count < 0 or skipped < 0:
        raise ValueError(f"the number of states and subsequence_start cannot be negative: {count}, {skipped}")
    # SplitMix64 spreads the seed's bits.
    word = np.array([(int(seed) + 0x9E3779B97F4A7C15) % 2**64], np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        word = (word ^ word >> shift) * np.uint64(factor)
    states, matrix = np.stack((word, word), axis=1), _jump()
    while skipped or len(states) < count:  # in turn k, the matrix makes 2**k jumps
        if skipped & 1:
            states = _jumped(states, matrix)
        if len(states) < count:
            states = np.concatenate((states, _jumped(states[: count - len(states)], matrix)))
        skipped, matrix = skipped >> 1, _jumped(matrix, matrix)
    return states[:count].reshape(-1).view(xoroshiro128p_dtype)


def create_xoroshiro128p_states(n: int, seed: int, subsequence_start: int = 0, stream: object = 0) -> Any:
    """A device array of `n` generators. Give each thread its own, as in `xoroshiro128p_uniform_float32(states, i)`."""
    device = toolchain.numba_cuda() if on_gpu() else host
    return device.to_device(_first_states(int(n), seed, int(subsequence_start)), stream)


def init_xoroshiro128p_states(states: Any, seed: int, subsequence_start: int = 0, stream: Any = 0) -> None:
    """Start the generators of a device array again."""
    states.copy_to_device(_first_states(len(states), seed, int(subsequence_start)), stream)
