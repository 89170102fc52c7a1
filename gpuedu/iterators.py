"""Lazy inputs and outputs, which are fused into the kernel that uses them. See `gpuedu.algorithms.iterators`."""

from gpuedu.algorithms.iterators import (
    constant,
    counting,
    discard,
    permutation,
    reverse,
    shuffle,
    transform,
    zip,
)

__all__ = ["constant", "counting", "discard", "permutation", "reverse", "shuffle", "transform", "zip"]
