"""A kernel's check tries all that its domain allows, under hostile schedules, and names what it finds."""

import itertools
import re

import nbformat
import numpy as np
import pytest

from gpuedu import cuda
from gpuedu.course import Exercise, checks
from gpuedu.course.checks import Domain, Extent, InArray, OutArray, repairs, values
from gpuedu.course.checks.cases import cases_of
from gpuedu.course.checks.domains import domain_of
from gpuedu.course.checks.statements import statement
from gpuedu.course.folder import builtin
from gpuedu.course.judging.answer import local
from gpuedu.course.judging.feedback import as_text
from gpuedu.course.judging.judge import judge
from gpuedu.course.judging.model import CourseError
from gpuedu.course.sheets.starters import with_statements

COURSE = builtin()
DOMAINS = {e.id: domain_of(e) for sheet in COURSE.sheets for e in COURSE.exercises(sheet) if domain_of(e)}


def tiles(items=None, **out):
    return Domain(
        sizes={"n": Extent(tile="threads"), "threads": Extent(among=(32, 64, 96))},
        grid="ceil(n / threads)",
        block="threads",
        arguments={
            "items": items or InArray(np.int32, "n"),
            "out": OutArray(np.dtype((items or InArray(np.int32, 1)).dtype), "n", **out),
        },
    )


def verdict(check, answer, seed="practice"):
    return judge(Exercise(id="mine", check=check), local(answer), seed, picture=False)


@pytest.fixture
def no_repairs(monkeypatch):
    """These kernels choose their mistake with an `if`, which a repair would simply switch off."""
    monkeypatch.setattr(repairs, "MOST_REPAIRS", 0)


def copying(mistake, kind=np.int32):
    def copy(items, out):
        tile = cuda.shared.array(96, kind)
        t, i = cuda.threadIdx.x, cuda.grid(1)
        if i < len(items):
            tile[t] = items[i]
            if mistake == "padding":
                tile[t] = min(tile[t], 10**9)
            elif mistake == "negative":
                tile[t] = max(tile[t], 0)
            elif mistake == "lane" and t % 32 == 31:
                tile[t] = 0
            elif mistake == "block" and 0 < cuda.blockIdx.x == cuda.gridDim.x - 1:
                tile[t] = items[t] + 10
            elif mistake == "falls" and i > 0:
                tile[t] = max(tile[t], items[i - 1])
            if (mistake != "size" or i < 256) and (
                mistake != "whole" or len(items) % cuda.blockDim.x or i > 0
            ):
                out[i] = tile[t]

    return copy


@pytest.mark.parametrize(
    ("answer", "cause", "evidence"),
    [
        (
            copying("", np.float32),
            "a whole number passes through a float32",
            "A float32 holds whole numbers exactly only up to",
        ),
        (copying("", np.int16), "large values go wrong", "Is a value kept in 16 bits"),
        (copying("padding"), "large values go wrong", "right while the values stay within ±2²⁹"),
        (copying("negative"), "negative values go wrong", "right if no value is negative"),
        (copying("lane"), "part of the input is left out", "written by the last thread of a block"),
        (
            copying("block"),
            "the wrong items are used",
            "depends on `items[0]`, in place of `items[32]`",
        ),
        (copying("size"), "some items are never written", "where `n` is 257, and is right where that is 256"),
        (copying("falls"), "values that fall go wrong", "right if the values are in rising order"),
        (copying("whole"), "some items are never written", "where `n` is 32, and is right where that is 31"),
    ],
)
def test_a_slip_that_nobody_foresaw_is_named_from_evidence(answer, cause, evidence, no_repairs):
    found = verdict(checks.kernel(tiles(), lambda items: items), answer)
    assert (found.points, found.misconception) == (0, cause) and evidence in as_text(found), as_text(found)


def slipping(mistake):
    def triple(items, out):
        i = cuda.grid(1)
        if i < len(items):
            item = items[i]
            if mistake == "marker" and item == 10**8:
                item = 0
            if mistake == "neighbour" and i == 2:
                item = items[1]
            if mistake == "block":
                item = items[cuda.threadIdx.x]
            if mistake == "warp" and cuda.threadIdx.x >= 64:
                item = items[i - 64]
            if mistake == "tail" and len(items) % cuda.blockDim.x:
                item = 0
            out[i] = np.float32(3 * item) if mistake == "float" else 3 * item + (mistake == "one")
            if mistake == "copy":
                out[i] = item

    return triple


@pytest.mark.parametrize(
    ("mistake", "evidence"),
    [
        ("one", "`out[0]` is 1 too high"),
        ("neighbour", "`out[2]` has the value that belongs in `out[1]`"),
        ("copy", "`out[0]` is `items[0]` alone"),
        ("tail", "`out[0]` is 0. Is that a starting value"),
        ("tail", "look at the last, partial tile"),
        ("block", "That is where a second block begins"),
        ("warp", "That block has one more warp"),
        ("marker", "right unless a value is exactly 10⁸"),
        ("marker", 'if mistake == "marker" and item == 10**8:'),
        ("float", "Likely cause: a whole number passes through a float32"),
    ],
)
def test_a_rule_that_the_wrong_items_follow_is_told(mistake, evidence, no_repairs):
    check = checks.kernel(tiles(InArray(np.int32, "n", 1, 10**8)), lambda items: 3 * items)
    assert evidence in as_text(verdict(check, slipping(mistake)))


def test_an_input_that_is_ignored_is_named_though_its_influence_is_not_linear():
    def squares(items, out):
        if cuda.grid(1) < len(items):
            out[cuda.grid(1)] = items[0] * items[0]

    check = checks.kernel(tiles(InArray(np.float32, "n", 1, 99), within=1e-5), lambda items: items**2)
    assert "`items[1]`" in as_text(verdict(check, squares))


def test_the_line_that_wrote_the_first_wrong_item_is_shown():
    failure = verdict(checks.kernel(tiles(), lambda items: items), copying("negative")).parts[0].failure
    assert failure.line.endswith(": out[i] = tile[t]")


def test_leftovers_that_become_an_index_are_told_first():
    def copy(items, out):
        places = cuda.shared.array(96, np.int32)
        if cuda.grid(1) < len(items):
            out[places[cuda.threadIdx.x]] = items[cuda.grid(1)]

    found = verdict(checks.kernel(tiles(), lambda items: items), copy)
    assert found.misconception == "a read of memory that was never written"


def test_a_right_kernel_passes_under_many_seeds():
    check = checks.kernel(tiles(), lambda items: items)
    assert {verdict(check, copying(""), seed).status for seed in range(5)} == {"passed"}


def neighbours(by_subtraction):
    def before(items, out):
        i = cuda.grid(1)
        if i < len(items):
            left = items[i - 1] if i > 0 else np.float32(0)
            out[i] = (left + items[i]) - items[i] if by_subtraction else left

    return before


def test_the_stated_accuracy_decides():
    items, expect = InArray(np.float32, "n", -1000, 1000), lambda items: np.append(0, items[:-1])
    strict, loose = (
        checks.kernel(tiles(items, **out), expect) for out in ({"within": 1e-5}, {"floor": 1e-3})
    )
    assert [verdict(check, neighbours(True)).status for check in (strict, loose)] == ["failed", "passed"]
    assert verdict(strict, neighbours(False)).status == "passed"


def test_a_shared_array_sized_by_the_block_earns_nothing():
    def copy(items, out):
        tile = cuda.shared.array(cuda.blockDim.x, np.int32)
        if cuda.grid(1) < len(items):
            tile[cuda.threadIdx.x] = items[cuda.grid(1)]
            out[cuda.grid(1)] = tile[cuda.threadIdx.x]

    found = verdict(checks.kernel(tiles(), lambda items: items), copy)
    assert (found.points, found.misconception) == (0, "a launch that a GPU would refuse")


def chained(mistake):
    """Each block posts its item as `2 * item + 1`, and adds up those of the blocks before it."""

    def running(items, tickets, board, out):
        me = cuda.blockIdx.x if mistake == "no ticket" else cuda.atomic.add(tickets, 0, 1)
        total = items[me]
        if mistake == "state first":
            cuda.atomic.exch(board, me, 1)
            cuda.atomic.add(board, me, 2 * total)
        else:
            cuda.atomic.exch(board, me, 2 * total + 1)
        for k in range(me):
            entry = cuda.atomic.add(board, k, 0)
            while entry == 0 and mistake != "never waits":
                entry = cuda.atomic.add(board, k, 0)
            total += entry // 2
        out[me] = total

    return running


CHAIN = Domain(
    sizes={"n": Extent(1, 6, tile=2)},
    grid="n",
    block=1,
    arguments={
        "items": InArray(np.int32, "n", 1, 99),
        "tickets": checks.ScratchArray(np.int32, 1, start=0),
        "board": checks.ScratchArray(np.int64, "n", start=0),
        "out": OutArray(np.int32, "n"),
    },
)


def chain_launch(rng, n):
    return n, 1, rng.integers(1, 99, n), np.zeros(1, np.int32), np.zeros(n, np.int64), np.zeros(n, np.int64)


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        ("", "right"),
        ("never waits", "delayed just before this atomic"),
        ("state first", "cuda.atomic.add(board, me, 2 * total)"),
        ("no ticket", "from the last to the first"),
    ],
)
def test_a_kernel_must_be_right_under_every_schedule(mistake, told):
    found = verdict(checks.kernel(CHAIN, lambda items: items.cumsum()), chained(mistake))
    assert found.points == (0 if mistake else 1) and told in as_text(found), as_text(found)


@pytest.mark.parametrize(
    ("mistake", "points"), [("", 1), ("never waits", 0), ("state first", 0), ("no ticket", 1)]
)
def test_a_check_with_no_domain_has_the_schedules_too_but_may_count_on_the_order_of_blocks(mistake, points):
    check = checks.kernel(chain_launch, lambda items, *_: items.cumsum(), sizes=[4], scratch=[1, 2])
    assert verdict(check, chained(mistake)).points == points


@pytest.mark.parametrize("name", DOMAINS)
def test_every_launch_of_our_course_lies_within_what_its_sheet_prints(name):
    domain = DOMAINS[name]
    for case in cases_of(domain, np.random.default_rng(5)):
        for size, extent in domain.extents.items():
            assert (
                case.value(extent.low) <= case[size] <= (case.value(extent.high) or np.inf) or case[size] == 0
            )
            assert not extent.among or case[size] in extent.among
        for argument, array in domain.named(InArray).items():
            values = case[argument][np.isfinite(case[argument])]
            if array.low is not None:
                low, high = np.array([case.value(array.low), case.value(array.high)], values.dtype)
                assert ((low <= values) & (values <= high)).all(), (argument, case.style)


def test_the_launches_reach_the_ends_and_both_sides_of_a_tile():
    cases = cases_of(tiles(), np.random.default_rng(0))
    assert {case["n"] % case["threads"] for case in cases} >= {0, 1}
    assert {case["threads"] for case in cases} == {32, 64, 96} and {case["n"] for case in cases} >= {1, 1100}
    assert {-(2**31), 0, 2**31 - 1} <= set(itertools.chain(*(case["items"].tolist() for case in cases)))


def test_the_sheet_prints_the_domain_and_must_have_a_cell_for_it():
    text = statement(tiles(InArray(np.float32, "n", -1e6, 2**31 - 1), within=1e-5), "copy")
    for words in (
        "`copy[ceil(n / threads), threads]`",
        "32, 64 or 96",
        "From −10⁶ to 2³¹ − 1",
        "wrong by 10⁻⁵ times",
    ):
        assert words in text
    sheet = {"cells": [nbformat.v4.new_markdown_cell("<!-- DOMAIN: mine -->\nstale")]}
    assert with_statements(sheet, {"mine": text})["cells"][0]["source"].endswith(f"-->\n{text}")
    with pytest.raises(CourseError, match="<!-- DOMAIN: other -->"):
        with_statements(sheet, {"mine": text, "other": text})


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (lambda: InArray(np.float32, "n"), "needs a `low` and a `high`"),
        (lambda: checks.kernel(tiles(), len, sizes=[1]), "states the sizes"),
        (lambda: Domain(sizes={}, grid=1, block=1, arguments={"k": int}), "one of the sizes"),
    ],
)
def test_a_domain_that_cannot_be_used_is_refused(make, told):
    with pytest.raises(CourseError, match=told):
        make()


def test_a_rule_that_names_nothing_is_the_checks_fault_and_gives_no_mark():
    found = verdict(checks.kernel(tiles(), lambda itmes: itmes), copying(""))
    assert found.points is None and "'itmes'" in found.advice


def test_the_line_that_made_the_first_nan_is_shown(no_repairs):
    def copy(items, out):
        if cuda.grid(1) < len(items):
            top = -np.inf
            gap = top - top
            out[cuda.grid(1)] = items[cuda.grid(1)] + gap

    check = checks.kernel(tiles(InArray(np.float32, "n", 1, 99), within=1e-5), lambda items: items)
    assert re.search(r"first NaN is in `gap`, at line \d+: gap = top - top", as_text(verdict(check, copy)))


@pytest.mark.parametrize(("by_pairs", "cause"), [(True, "is odd"), (False, "is not a power of two")])
def test_a_kernel_that_is_right_at_more_sizes_than_whole_tiles_is_told_which(by_pairs, cause, no_repairs):
    def copy(items, out):
        i, n = cuda.grid(1), len(items)
        is_right = n % 2 == 0 if by_pairs else n & (n - 1) == 0 or n % 32 == 0
        if i < n:
            out[i] = items[i] if is_right or i < n - 1 else -items[i]

    assert verdict(checks.kernel(tiles(), lambda items: items), copy).misconception.endswith(cause)


@pytest.mark.parametrize("place", [1, 2, 4, 8])
def test_a_sum_that_is_added_and_taken_off_again_is_lost_at_each_power_of_two(place):
    """An exclusive scan may make this slip at only some places, such as each thread's second item."""
    is_lost = []
    for seed in range(50):
        items = values.drawn(np.random.default_rng(seed), "scales", np.dtype("f4"), (9,), -1e6, 1e6)
        before = items[:place].sum()
        is_lost.append(abs(before + items[place] - items[place] - before) > 1e-5 * abs(items[:place]).sum())
    assert sum(is_lost) >= 42


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("slope", "status"), [(0.3, "passed"), (0, "failed"), (0.31, "failed")])
def test_a_complex_output_is_judged_by_both_its_parts(slope, status):
    def turn(items, out):
        if cuda.grid(1) < len(items):
            out[cuda.grid(1)] = complex(items[cuda.grid(1)], 0.3 * items[cuda.grid(1)])

    arguments = {"items": InArray(np.float32, "n", 1, 3), "out": OutArray(np.complex64, "n", within=1e-5)}
    domain = Domain(sizes={"n": Extent()}, grid="ceil(n / 32)", block=32, arguments=arguments)
    check = checks.kernel(domain, lambda items: items.astype(float) * complex(1, slope))
    assert verdict(check, turn).status == status


def test_a_statement_gives_a_range_that_has_only_one_end():
    assert "Any int32 that is 0 or more." in statement(tiles(InArray(np.int32, "n", low=0)), "copy")
    assert "Any int32 that is 9 or less." in statement(tiles(InArray(np.int32, "n", high=9)), "copy")
