"""Seeded inputs, and comparisons that see every bit that matters."""

import numpy as np

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
NUMBERS = ["?", *INTEGERS, "f2", "f4", "f8", "c8", "c16"]
TILE = 8
SIZES = [0, 1, 2, TILE - 1, TILE, TILE + 1, 3 * TILE, TILE * TILE + 3]


def awkward(dtype, size, seed=0):
    """Values with many repeats, and the type's extremes: NaN, infinities, both zeros, NaT."""
    rng, dtype = np.random.default_rng([seed, size]), np.dtype(dtype)
    if dtype.kind == "c":
        items = np.zeros(size, dtype)
        items.real, items.imag = (awkward(items.real.dtype, size, seed + k) for k in (1, 2))
        return items
    if dtype.kind in "mM":
        return rng.choice(np.array([-(2**63), -5, 0, 3, 20_000, 2**40]), size).view(dtype)
    if dtype.kind == "b":
        return rng.random(size) < 0.5
    if dtype.kind == "f":
        info = np.finfo(dtype)
        special = [
            0.0,
            -0.0,
            np.nan,
            -np.nan,
            np.inf,
            -np.inf,
            info.max,
            info.min,
            info.smallest_subnormal,
            0.1,
            1,
        ]
        pool = np.array([*special, *rng.normal(0, 9, 14)], dtype)
    else:
        info = np.iinfo(dtype)
        pool = np.array([info.min, info.max, 0, 1, 2, 3, 7, info.max - 1, info.min + 1], dtype)
        pool = np.concatenate([pool, ~pool[2:7], rng.integers(info.min, info.max, 10, dtype)])
    return rng.choice(pool, size)


def integers(size, high=50, dtype="i4"):
    return np.random.default_rng(size).integers(0, high, size).astype(dtype)


def assert_same(got, expected):
    """The same dtype and shape, and the same bytes in every field."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    for name in got.dtype.names or ():
        assert_same(got[name], expected[name])
    if got.dtype.names is None:
        np.testing.assert_array_equal(got, expected)
        assert got.tobytes() == expected.tobytes()


def assert_close(got, expected, what=""):
    """The same dtype; the same values, but for a float's last few places."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert got.dtype == expected.dtype, what
    if got.dtype.kind not in "fc":
        return np.testing.assert_array_equal(got, expected, err_msg=what)
    info = np.finfo(got.dtype)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(
            got, expected, rtol=8 * info.eps, atol=4 * info.smallest_subnormal, err_msg=what
        )


def stable_order(keys, descending=False):
    if not descending:
        return np.argsort(keys, kind="stable")
    return len(keys) - 1 - np.argsort(keys[::-1], kind="stable")[::-1]


AFFINE = np.dtype([("scale", "u4"), ("shift", "u4")])


def compose(f, g):
    """Associative, and far from commutative: any two items out of order change the result."""
    return f.scale * g.scale, f.shift * g.scale + g.shift


def affine_maps(size):
    maps = np.zeros(size, AFFINE)
    maps["scale"], maps["shift"] = integers(size, 2**30) * 2 + 1, integers(size, 2**31)[::-1]
    return maps


def composed(maps, scale=1, shift=0):
    """Each running composition, in Python's own integers."""
    running = []
    for a, b in maps.tolist():
        scale, shift = scale * a % 2**32, (shift * a + b) % 2**32
        running.append((scale, shift))
    return np.array(running, AFFINE)


def erratic(a, b):
    """No order at all."""
    return (a * 7919 + b * 104729) % 5 < 2
