"""Lazy inputs and outputs, which are fused into the kernel that uses them. See `gpuedu.algorithms.iterators`."""

from gpuedu.algorithms.iterators import (
    Lazy,
    constant,
    counting,
    discard,
    permutation,
    reverse,
    shuffle,
    transform,
    zip,
)

__all__ = ["Lazy", "constant", "counting", "discard", "permutation", "reverse", "shuffle", "transform", "zip"]
