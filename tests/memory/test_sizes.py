"""What is worked out from a `Size` can be worked out again for other lengths, or is known to be exact."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuedu.algorithms.scan.lookback import board_size
from gpuedu.memory.sizes import Formulas, Size, plain, spelled
from gpuedu.runtime.tiles import tile_count


def plan(n, m):
    tiles = tile_count(max(n, m), 7)
    return board_size(tiles, 2, 2) + (100 - n) % 5 * m if m else -n


@given(*[st.integers(0, 120)] * 4)
def test_other_lengths_get_the_plans_own_answer_or_are_turned_away(n, m, other_n, other_m):
    formulas = Formulas()
    result = plan(Size(n, "n", formulas), Size(m, "m", formulas))
    assert plain(result) == plan(n, m) and not formulas.exact
    names = {}
    exec("\n ".join(["def again(n, m):", *formulas.source("return"), f"return {spelled(result)}"]), names)
    assert names["again"](n, m) == plan(n, m)
    for lengths in ((other_n, other_m), (n + 1, m), (n, m + 1)):
        assert names["again"](*lengths) in (None, plan(*lengths))


@pytest.mark.parametrize(
    "use", [int, hash, range, repr, np.uint64, np.zeros, "{:,}".format, lambda n: n * 0.5, lambda n: [0] * n]
)
def test_a_value_that_escapes_makes_the_formulas_exact(use):
    formulas = Formulas()
    assert np.array_equal(use(Size(1200, "n", formulas) + 34), use(1234))
    assert formulas.exact
