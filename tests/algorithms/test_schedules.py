"""The kernels give the same results however the simulator interleaves their threads."""

import pytest

import gpuedu as ge
from gpuedu.engines.sim import Sim
from tests.algorithms.samples import affine_maps, assert_same, compose, integers
from tests.tools import repeats


@pytest.mark.parametrize("seed", [1, *repeats(2)])
def test_another_schedule(monkeypatch, seed):
    monkeypatch.setattr(Sim, "seed", seed)
    keys = integers(70, 256, "u1")
    for call in (
        lambda engine: ge.scan(affine_maps(70), compose, tile=4, engine=engine),
        lambda engine: ge.merge_sort(keys, tile=12, engine=engine),
        lambda engine: ge.radix_sort(keys, digit_bits=4, tile=40, engine=engine),
        lambda engine: ge.histogram(keys, 5, tile=16, engine=engine),
    ):
        assert_same(call("sim"), call("cpu"))
