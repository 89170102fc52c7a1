import numpy as np
import pytest

import gpuedu as ge


def test_the_table_is_what_numpy_computes():
    rows = ge.promotion().rows
    assert (len(rows), len(rows[0])) == (17, 14)
    for row in rows:
        for pair in row:
            a, b = (np.ones(1, kind) if isinstance(kind, np.dtype) else kind for kind in pair.operands)
            assert pair.result == (a + b).dtype


def test_exact_means_that_the_extreme_values_survive():
    for row in ge.promotion().rows[:14]:
        for pair in row:
            kind = pair.operands[0]
            limits = np.iinfo(kind) if kind.kind in "iu" else np.finfo(kind if kind.kind != "b" else "f2")
            values = (
                np.array([limits.min, limits.max, 1]).astype(kind)
                if kind.kind in "bfc"
                else np.array([limits.min, limits.max], kind)
            )
            assert pair.exact[0] == (values.astype(pair.result).tolist() == values.tolist())


@pytest.mark.parametrize(
    ("a", "b", "result", "exact", "words"),
    [
        (np.complex64, np.float64, "c16", (True, True), "does not compile"),
        ("f4", np.zeros(2, ">i4"), "f8", (True, True), "16777217 becomes 16777216.0"),
        ("i8", "u8", "f8", (False, False), "-1 becomes 18446744073709551615"),
        ("f4", 0.1, "f4", (True, False), "0.1 becomes 0.10000000149011612"),
        ("f4", float("nan"), "f4", (True, True), "float + double is double"),
        ("f4", np.float64(0.1), "f8", (True, True), "CUDA C++ agrees"),
        ("i1", 300, "i1", (True, False), "OverflowError"),
        ("u1", float, "f8", (True, True), "higher kind"),
        (1, 2.5, "f8", (True, True), "default"),
    ],
)
def test_one_pair(a, b, result, exact, words):
    pair = ge.promotion(a, b)
    assert (pair.result, pair.exact) == (np.dtype(result), exact)
    assert words in repr(pair)


@pytest.mark.parametrize("pair", [("f4",), ("f4", "U3"), ("f4", None), ("f4", "real"), ("f4", "i4,i4")])
def test_bad_pairs(pair):
    with pytest.raises(TypeError, match="promotion"):
        ge.promotion(*pair)
