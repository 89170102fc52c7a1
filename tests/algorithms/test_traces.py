import numpy as np
import pytest

import gpuedu as ge
from tests.algorithms.samples import affine_maps, assert_same, compose, integers

X = integers(27, 16, "u1")
CALLS = {
    "reduce": (ge.reduce, affine_maps(27), compose),
    "scan": (ge.scan, affine_maps(27), compose),
    "merge_sort": (ge.merge_sort, X),
    "radix_sort": (ge.radix_sort, X),
    "partition": (ge.partition, X, lambda x: x < 5, lambda x: x < 9),
    "histogram": (ge.histogram, X, 4),
    "segmented_reduce": (ge.segmented_reduce, X, [0, 3, 3, 27], np.add),
    "segmented_sort": (ge.segmented_sort, X, [0, 3, 3, 27]),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_engine_holds_the_same_stages(engine, name):
    more = {"tile": 6, "digit_bits": 3} if name == "radix_sort" else {"tile": 6}
    ours, plain = ge.trace(*CALLS[name], **more), ge.trace(*CALLS[name], engine="cpu", **more)
    assert [stage.name for stage in ours.stages] == [stage.name for stage in plain.stages]
    for stage, reference in zip(ours.stages, plain.stages, strict=True):
        assert stage.arrays.keys() == reference.arrays.keys()
        for label, array in stage.arrays.items():
            assert_same(array, reference.arrays[label])


def test_a_sorts_stages(engine):
    keys = np.array([5, 2, 7, 2, 1, 9, 2, 0])
    _, tiles, partition, merged = ge.trace(ge.merge_sort, keys, tile=4).stages
    assert tiles.arrays["keys"].tolist() == [2, 2, 5, 7, 0, 1, 2, 9]
    assert partition.arrays["cuts"].tolist() == [0, 2]
    assert merged.arrays["origins"].tolist() == [7, 4, 1, 3, 6, 0, 2, 5]


def test_a_reductions_stages(engine):
    trace = ge.trace(ge.reduce, np.arange(1, 11), np.add, tile=4)
    assert [stage.arrays["items"].tolist() for stage in trace.stages[1:]] == [[10, 26, 19], [55]]


def test_a_large_trace_keeps_a_part_and_can_be_windowed(compiled):
    keys = np.random.default_rng(0).permutation(2_200_000)
    trace = ge.trace(ge.merge_sort, keys)
    assert sum(array.nbytes for stage in trace.stages for array in stage.arrays.values()) < 2 * keys.nbytes
    last = trace.window(2_000_000, 2_000_010).stages[-1]
    assert last.arrays["keys"][:10].tolist() == list(range(2_000_000, 2_000_010))
    assert "2,200,000" in repr(trace)
    assert trace._repr_mimebundle_()
