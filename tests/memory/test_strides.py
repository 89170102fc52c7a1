import random
from types import SimpleNamespace

import numpy as np
import pytest

import gpuedu as ge


def test_a_three_cycle_and_its_inverse():
    (operand,) = ge.strides(np.zeros((2, 3, 4)).transpose(1, 2, 0)).operands
    assert (operand.strides, operand.permutation, operand.inverse) == ((4, 1, 12), (1, 2, 0), (2, 0, 1))


def test_every_index_of_a_random_view_leads_to_its_item():
    rng = random.Random(1)
    for _ in range(100):
        shape = [rng.randint(1, 4) for _ in range(rng.randint(1, 4))]
        whole = np.arange(np.prod(shape)).reshape(shape)  # each value is its own offset
        axes = rng.sample(range(len(shape)), len(shape))
        key = [
            rng.choice([slice(None), slice(None, None, -1), slice(None, None, 2), slice(-1, None), -1])
            for _ in axes
        ]
        view = whole.transpose(axes)[(*key, ...)]
        other = np.arange(2).reshape(2, *[1] * view.ndim)
        (operand,) = ge.strides(view).operands
        explored = ge.strides(whole).operands[0].transposed(axes).sliced(key)
        assert (operand.storage, operand.contiguous) == (whole.size, view.flags.c_contiguous)
        assert explored.shape == view.shape
        for index in np.ndindex(view.shape):
            assert ge.strides(view, other, index=(1, *index)).offsets == (view[index], 1)
            assert explored.offset(index) == view[index]


def test_a_misaligned_field_is_counted_in_bytes():
    seen = ge.strides(np.zeros(4, "u1,f8")["f1"], index=2)
    assert (seen.operands[0].unit, seen.operands[0].strides, seen.offsets) == (1, (9,), (19,))


def test_arrays_that_are_not_numpy_are_never_read():
    def device_array(address, shape, strides, base=None):
        face = {"data": (address, False), "shape": shape, "strides": strides, "typestr": "<f4"}
        return SimpleNamespace(__cuda_array_interface__=face, base=base)

    whole = device_array(4096, (2**20, 2**20), None)
    assert ge.strides(device_array(4096 + 8, (5,), (12,), whole), index=1).offsets == (5,)
    assert ge.strides(whole).operands[0].storage == 2**40
    bare = SimpleNamespace(shape=(3,), strides=(-4,), dtype="f4")
    assert ge.strides(bare, index=0).offsets == (2,)


def test_scalars_lists_and_empty_arrays():
    assert ge.strides(1.5, [1, 2, 3], index=-1).offsets == (0, 2)
    assert ge.strides(np.float32(1), index=()).offsets == (0,)
    assert ge.strides(np.zeros((0, 3))).index is None


@pytest.mark.parametrize(
    ("arrays", "index", "error", "words"),
    [
        ([np.zeros((2, 3)), np.zeros(4)], None, ValueError, r"\(2, 3\) and \(4,\)"),
        ([np.zeros((2, 3))], (2, 0), ValueError, "index 2 is outside axis 0"),
        ([np.zeros((2, 3))], 1, ValueError, "has 2 numbers"),
        ([np.zeros(3)], 1.5, TypeError, "integer"),
        ([None], None, TypeError, "object"),
        ([], None, TypeError, "needs an array"),
    ],
)
def test_bad_input(arrays, index, error, words):
    with pytest.raises(error, match=words):
        ge.strides(*arrays, index=index)
