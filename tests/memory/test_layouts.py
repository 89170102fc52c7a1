import ctypes
import itertools
import random

import numpy as np
import pytest
from matplotlib import cbook

import gpuedu as ge

PADDED = np.dtype({"names": ["a", "b"], "formats": ["i4", "f4"], "offsets": [0, 8], "itemsize": 16})
COMPLEX = [("idx", "i8"), ("val", "c16")]


@pytest.mark.parametrize(
    ("fields", "abi", "offsets", "itemsize", "alignment", "padding"),
    [
        (PADDED, None, (0, 8), 16, 4, 8),
        (PADDED, "c", (0, 4), 8, 4, 0),
        (COMPLEX, "c", (0, 8), 24, 8, 0),
        (COMPLEX, "cuda", (0, 16), 32, 16, 8),
        ("i4,c8", "cuda", (0, 8), 16, 8, 4),
        ("u1,f8", None, (0, 1), 9, 1, 0),
        (np.dtype("u1,f8", align=True), "packed", (0, 1), 9, 1, 0),
        ([("v", "f4", 3), ("n", [("x", "f8"), ("y", "f8", 2)])], "c", (0, 16), 40, 8, 4),
        ([("n", np.dtype("u1,i4"), 2)], "c", (0,), 16, 4, 6),
        ({"a": "u1", "v": "float3"}, "cuda", (0, 4), 16, 4, 3),
        ({"a": "u1", "v": ge.vectors.float4}, "cuda", (0, 16), 32, 16, 15),
        ({"a": "u1", "b": ge.aligned("f4", 16)}, "c", (0, 16), 32, 16, 27),
        (PADDED[["b", "a"]], None, (8, 0), 16, 4, 8),
    ],
)
def test_known_layouts(fields, abi, offsets, itemsize, alignment, padding):
    found = ge.layout(fields, abi)
    assert (found.offsets, found.itemsize, found.alignment, found.padding) == (
        offsets,
        itemsize,
        alignment,
        padding,
    )
    assert tuple(found.dtype.fields[name][1] for name in found.names) == offsets


def test_a_dtype_is_never_rebuilt():
    assert ge.layout(PADDED).dtype is PADDED
    assert ge.layout(PADDED).matches() == ()
    assert ge.layout(ge.layout(COMPLEX, "cuda").dtype).matches() == ("cuda",)


@pytest.mark.parametrize("abi", [None, "cuda"])
def test_a_title_is_no_field(abi):
    found = ge.layout(np.dtype([(("Width in mm", "w"), "<i4"), ("h", "<f4")]), abi)
    assert (found.names, found.offsets, found.itemsize) == (("w", "h"), (0, 4), 8)
    assert found.dtype.fields["Width in mm"][1] == 0


def test_the_whole_struct_can_be_aligned():
    assert ge.layout("f4,f4,f4", "cuda", align=16).itemsize == 16
    assert ge.layout("float3", align=16).itemsize == 16


def test_ctypes():
    class Point(ctypes.Structure):
        _fields_ = (("tag", ctypes.c_uint8), ("xy", ctypes.c_double * 2))

    class Node(Point):
        _fields_ = (("next", ctypes.POINTER(Point)), ("inner", Point), ("flag", ctypes.c_bool))

    class Bits(ctypes.Structure):
        _fields_ = (("low", ctypes.c_int, 3),)

    found = ge.layout(Node)
    assert (found.offsets, found.itemsize, found.alignment) == ((0, 8, 24, 32, 56), 64, 8)
    assert ge.layout(Node, "packed").itemsize == 43
    assert ge.layout(Point(7)).data[0] == 7
    with pytest.raises(ge.LayoutError, match="'low'"):
        ge.layout(Bits)


def test_an_array_gives_its_real_bytes_padding_included():
    array = np.frombuffer(bytes(range(64)), PADDED)
    assert ge.layout(array[::-2]).data == bytes([*range(48, 64), *range(16, 32)])
    assert ge.layout(array[1]).data == bytes(range(16, 32))
    assert ge.layout(array[:0]).data == b""


def test_values_follow_their_fields_to_a_new_layout():
    prices = cbook.get_sample_data("goog.npz")["price_data"][["volume", "date"]]
    moved = ge.layout(prices, "c").reordered()
    assert np.frombuffer(moved.data, moved.dtype)[:2].tolist() == prices[:2].tolist()


def test_no_order_has_less_padding_than_the_suggested_one():
    rng = random.Random(0)
    kinds = [
        "u1",
        "i2",
        "3u1",
        "f4",
        "f8",
        "float3",
        "float4",
        "c16",
        ge.aligned("u1", 8),
        ge.aligned("3i2", 16),
    ]
    for _ in range(40):
        fields = [(f"m{i}", rng.choice(kinds)) for i in range(rng.randint(1, 5))]
        least = min(ge.layout(list(order), "cuda").itemsize for order in itertools.permutations(fields))
        given = ge.layout(fields, "cuda")
        assert given.reordered().itemsize == least
        assert sorted(given.reordered().names) == sorted(given.names)
        assert given.itemsize > least or given.reordered().names == given.names


def test_small_fields_fill_the_gaps_of_a_large_struct():
    fields = [(f"a{i}", ge.aligned("f4", 8)) for i in range(100)] + [(f"b{i}", "f4") for i in range(100)]
    assert ge.layout(fields, "c").reordered().padding == 0


def test_what_a_warp_fetches_matches_a_count_of_sectors():
    for fields in (PADDED, "u1,f8", "f4,40u1,c16", "3u1,u2"):
        found = ge.layout(fields)
        for name, offset, size in zip(found.names, found.offsets, found.sizes, strict=True):
            wanted = {lane * found.itemsize + offset + b for lane in range(32) for b in range(size)}
            read = found.warp_read(name)
            assert (read.aos.sectors, read.soa.sectors) == (len({byte // 32 for byte in wanted}), size)
    assert ge.layout({"p": "float4"}).warp_read("p.y").aos.efficiency == 0.25


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (
            lambda: ge.layout(np.dtype([("p", [("who", "O")])])),
            ge.LayoutError,
            "'p.who' holds Python objects",
        ),
        (lambda: ge.layout([("a", "i4"), ("a", "f4")]), ge.LayoutError, "two fields are called 'a'"),
        (lambda: ge.layout(np.arange(3.0)), TypeError, "float64 has no fields"),
        (lambda: ge.layout([("a", "flaot32")]), TypeError, "'a' has the type 'flaot32'"),
        (lambda: ge.layout([1, 2]), TypeError, "a field is"),
        (lambda: ge.layout({"a": ("i4", 0), "b": ("f4", 8)}), TypeError, "an offset or a length"),
        (lambda: ge.layout(PADDED, "gpu"), ValueError, "'packed', 'c' or 'cuda'"),
        (lambda: ge.layout("float4", "gpu"), ValueError, "'packed', 'c' or 'cuda'"),
        (lambda: ge.layout(PADDED, "c", align=12), ValueError, "power of two"),
        (lambda: ge.layout(PADDED, align=16), ValueError, "needs an ABI"),
        (lambda: ge.layout(PADDED).window(8, 99), ValueError, "<= 16"),
        (lambda: ge.layout(PADDED).warp_read("c"), ValueError, "its fields are a, b"),
        (
            lambda: ge.layout({"names": ["a", "b"], "formats": ["i4", "f4"], "offsets": [0, 2]}).cpp(),
            ge.LayoutError,
            "'b' starts at byte 2",
        ),
    ],
)
def test_bad_input(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_b_comes_out_of_the_padding():
    records = np.zeros(10, PADDED)
    records["a"], records["b"] = 1, 0.5
    seen = ge.compare_layouts(records, ge.layout(PADDED, "c"))
    assert not seen.ok
    assert seen.misread == ("b", "a")
    assert seen.values.tolist() == [(1, 0.0), (int(np.float32(0.5).view("i4")), 0.0)]


@pytest.mark.parametrize(
    ("written", "read", "misread"),
    [
        (PADDED, PADDED[["b", "a"]], ()),
        (PADDED, PADDED[["b"]], ()),
        ({"v": "float3"}, [("v", "f4", 3)], ()),
        ([("a", "i4"), ("b", "i4")], [("b", "i4"), ("a", "i4")], ("b", "a")),
        ([("a", "<i4")], [("a", ">i4")], ("a",)),
        ([("a", "i4")], [("a", "f4")], ("a",)),
        ("f4,f4,f4", ge.layout("f4,f4,f4", "c", align=16), ("f0", "f1", "f2")),
        ("i4,f4", "i4,f4,i4", ("f2", "f0", "f1")),
    ],
)
def test_which_fields_are_misread(written, read, misread):
    assert ge.compare_layouts(written, read).misread == misread


def test_a_reader_can_run_off_the_end():
    seen = ge.compare_layouts(np.ones(1, "i4,i4"), "i8,i8")
    assert len(seen.values) == 0
    assert "past the end of the data" in repr(seen)
