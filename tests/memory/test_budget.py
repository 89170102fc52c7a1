import pytest

import gpuedu as ge


def test_index_scratch_fails_at_rank_13():
    assert ge.launch_budget(512, 8, rank=12).fits
    over = ge.launch_budget(512, 8, rank=13)
    assert (over.fits, over.needed, over.max_rank, over.max_threads) == (False, 53248, 12, 472)
    assert ge.launch_budget(512, 8, rank=13, limit=64 * 1024).fits


@pytest.mark.parametrize(
    ("threads", "size", "error"), [(0, 8, ValueError), (2048, 8, ValueError), (32, 1.5, TypeError)]
)
def test_bad_budgets(threads, size, error):
    with pytest.raises(error, match="thread"):
        ge.launch_budget(threads, size)
