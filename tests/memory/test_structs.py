from __future__ import annotations

import pickle

import numpy as np
import pytest

import gpuedu as ge
from gpuedu.memory.records import Record, StructType
from gpuedu.memory.structs import make_struct


@ge.struct
class Pair:
    """Two numbers."""

    key: np.int8
    value: float


def test_a_struct_class_builds_records():
    assert isinstance(Pair, StructType)
    assert Pair.dtype == np.dtype([("key", "i1"), ("value", "f8")], align=True)
    pair = Pair(1, value=0.5)
    assert isinstance(pair, Record)
    assert (pair.key, pair["value"]) == (1, 0.5)
    assert Pair.__doc__ == "Two numbers."
    assert pickle.loads(pickle.dumps(ge.vectors.float3)) is ge.vectors.float3


def test_nested_local_structs_keep_their_own_layout_and_alignment():
    @ge.struct(abi="packed", align=32)
    class P:
        a: np.uint8
        b: np.float64

    @ge.struct(abi="cuda")
    class Outer:
        flag: bool
        z: np.complex64
        inner: (P, 2)
        v: ge.vectors.float3

    assert ge.layout(Outer).offsets == (0, 8, 32, 96)
    assert Outer.dtype["inner"].base == P.dtype
    assert Outer(True, 1j, [(1, 2), P(3, 4)], (5, 6, 7)).inner[1].b == 4


def test_annotations_that_are_not_postponed():
    scope = {"ge": ge, "Pair": Pair, "f4": "a variable"}
    source = "@ge.struct\nclass T:\n a: 'f4'\n b: 'Pair'\n c: ('u1', (2, 2))\n d: 'float2'"
    exec(compile(source, "<cell>", "exec", dont_inherit=True), scope)
    assert ge.layout(scope["T"]).sizes == (4, 16, 4, 8)


def test_a_subclass_adds_fields():
    @ge.struct
    class Triple(Pair):
        extra: np.int16

    assert ge.layout(Triple).offsets == (0, 8, 16)


def test_any_name_can_be_a_field():
    made = make_struct("Odd", {"dtype": "i4", "no identifier": "f4", "arrange": "u1"})
    assert made(1, 2, 3)["no identifier"] == 2


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        ({}, TypeError, "has no fields"),
        ({"__annotations__": {"a": int}, "a": 0}, TypeError, "no default"),
        ({"__annotations__": {"a": list}}, TypeError, "'a' has the type"),
        ({"__annotations__": {"a": "Missing"}}, TypeError, "'Missing'"),
        ({"__annotations__": {"a": str}}, ge.LayoutError, "'a' has no bytes"),
        ({"__annotations__": {"a": object}}, ge.LayoutError, "'a' holds Python objects"),
    ],
)
def test_bad_classes(body, error, words):
    with pytest.raises(error, match=words):
        ge.struct(type("Bad", (), body))
