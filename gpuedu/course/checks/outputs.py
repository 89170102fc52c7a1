"""How a kernel's output differs from the right one: where, who wrote that, and what the wrong items have in common."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuedu.course.checks.patterns import MOST_SEARCHED, pattern
from gpuedu.course.judging.compare import contrast, is_sequence, same, show, shown_from

Clue = tuple[str, str]  # a short name for a fault, or "", and the evidence for it
SHIFTED, ROUNDED = "the output is shifted by one place", "a whole number passes through a float32"


class Difference(NamedTuple):
    """Where the first wrong item is, what the wrong items have in common, and the two outputs as text."""

    where: str = ""
    what: str = ""
    expected: str = ""
    got: str = ""
    item: tuple[Any, ...] = ()  # the output's name, followed by that item's index
    cause: str = ""  # a name for the fault, from the wrong values
    writers_cause: str = ""  # and a vaguer one, from the threads that wrote them
    line: str = ""  # that wrote the item


class Writers(NamedTuple):
    """For each item of an output, the block, the thread and the line that wrote it last, or -1."""

    block: np.ndarray
    thread: np.ndarray
    line: np.ndarray
    sources: Mapping[int, str]
    constants: Sequence[float]  # in the kernel
    blocks: int  # in the launch
    threads: int  # in a block


def brief(value: Any, limit: int = 24) -> str:
    if isinstance(value, np.ndarray) and value.ndim > 1 and value.size > limit:
        return f"<{' × '.join(map(str, value.shape))} array of {value.dtype}>"
    return show(value, limit)


def widened(values: np.ndarray) -> np.ndarray:
    """Numbers as float64 or complex128, in which a difference neither wraps nor loses its imaginary part."""
    return values.astype(complex if values.dtype.kind == "c" else float)


def difference(
    names: list[str], got: Any, expected: Any, before: Any, masks: Sequence[np.ndarray] | None = None,
    writers: Callable[[int], Writers | None] | None = None,
) -> Difference:  # fmt: skip
    """The first five have an item for each output. `before` is from before the launch. `masks` mark wrong items."""
    right = [not masks[k].any() if masks else _is_right(got[k], expected[k]) for k in range(len(names))]
    k = right.index(False) if False in right else 0
    name, mine = names[k], got[k]
    wrong = masks[k] if masks else _wrong_items(mine, expected[k])
    if wrong is None or not wrong.any():
        return Difference(_first_difference(name, mine, expected[k]), "", *contrast(expected[k], mine))
    theirs, place = np.asarray(expected[k]), tuple(np.argwhere(wrong)[0].tolist())
    theirs = theirs.astype(mine.dtype) if masks else theirs
    where = f"`{name}` first differs at {list(place)}: {show(mine[place])}, not {show(theirs[place])}."
    keys = [got[other] for other in range(len(names)) if right[other] and np.shape(got[other]) == mine.shape]
    wrote = writers(k) if writers else None
    clues = [next(_of_values(mine, theirs, before[k], wrong, keys, wrote)), *_of_places(wrong, wrote)]
    clues += [("", f"`{each}` is right.") for other, each in enumerate(names) if right[other] and other != k]
    line = ""
    if wrote and (number := int(wrote.line[place])) >= 0:
        where += f" Thread {wrote.thread[place]} of block {wrote.block[place]} wrote that."
        line = f"line {number}: {str(wrote.sources.get(number))[:200]}"
    row = place[:-1] if mine.size > 24 else ()
    right_text, text = (
        f"in row {list(row)}, {each}" if row else each
        for each in shown_from(place[-1], theirs[row], mine[row])
    )
    what = " ".join(text for _, text in clues if text)
    vaguer = next((name for name, _ in clues[1:] if name), "")
    return Difference(where, what, right_text, text, (name, *place), clues[0][0], vaguer, line)


def _is_right(got: Any, expected: Any) -> bool:
    """`same` allows the rounding of its second argument's type, and a float32 output may round too."""
    return same(got, expected) or same(expected, got)


def _wrong_items(got: Any, expected: Any) -> np.ndarray | None:
    """Which items differ by more than rounding, or None unless both are numbers in one shape."""
    try:
        expected = np.asarray(expected)
    except ValueError:
        return None
    if not (isinstance(got, np.ndarray) and got.ndim and got.shape == expected.shape):
        return None
    if got.dtype.kind == "f" and expected.dtype.kind in "biuf":
        # The check's own comparison may allow more rounding than `same` does.
        return ~np.isclose(got, expected, rtol=1e-3, atol=1e-6, equal_nan=True)
    return got != expected if {got.dtype.kind, expected.dtype.kind} <= set("biuf") else None


def _of_values(
    got: np.ndarray, expected: np.ndarray, before: Any, wrong: np.ndarray, keys: list[np.ndarray],
    wrote: Writers | None,
) -> Iterator[Clue]:  # fmt: skip
    """What is true of the values of all the wrong items, the most telling first. `keys` are the right outputs."""
    count, values = int(wrong.sum()), np.unique(got[wrong])
    tally = f"{count:,} of its {got.size:,} items {'is' if count == 1 else 'are'} wrong"
    tally = tally if got.size > 1 else "Its one item is wrong"
    unchanged = np.shape(before) == got.shape and np.array_equal(got[wrong], before[wrong])
    if unchanged and not (wrote and (wrote.line[wrong] >= 0).any()):
        yield (
            "some items are never written",
            f"{tally}, and unchanged by the launch. Does any thread write there?",
        )
    if got.dtype.kind == "f" and not np.isfinite(values).any():
        advice = "Look for an overflow, for inf - inf, or for a division by 0."
        yield "a result is infinite or NaN", f"{tally}, and not finite. {advice}"
    is_foreign = len(values) == 1 and abs(values[0].item()) > 255 and values[0] not in expected
    if wrote and is_foreign and values[0].item() in wrote.constants:
        advice = "Is it meant to stand for infinity, or to pad a tile? A real value can lie beyond it."
        yield (
            "a constant ends up in the output",
            f"{tally}. The wrong value is a constant of the kernel. {advice}",
        )
    if np.shape(before) == got.shape and _has_added(got[wrong], expected[wrong], before[wrong]):
        advice = "Each has what the array held before the launch added to it."
        yield "the output is assumed to start as zeros", f"{tally}. {advice}"
    yield from _of_order(got, expected, keys)
    yield from _of_precision(got[wrong], expected[wrong], tally)
    if count > 2 and len(values) == 1:
        yield "", f"{tally}, and all of those are {show(values[0])}."
    if got.size <= MOST_SEARCHED and (rule := pattern([got], [expected])):
        yield "", rule
    for side, beyond in (("low", np.less), ("high", np.greater)):
        if count > 2 and got.dtype.kind != "c" and beyond(got[wrong], expected[wrong]).all():
            yield "", f"{tally}, and all of those are too {side}."
    yield "", f"{tally}." if got.size > 1 else ""


def _has_added(got: np.ndarray, expected: np.ndarray, before: np.ndarray) -> bool:
    return bool(before.all()) and np.allclose(widened(got) - expected, before, rtol=1e-4, atol=0)


def _of_order(got: np.ndarray, expected: np.ndarray, keys: list[np.ndarray]) -> Iterator[Clue]:
    if got.ndim == 1 and got.size > 3 and len(np.unique(expected)) > 2:
        if np.array_equal(got[1:], expected[:-1]):
            yield SHIFTED, "Each item is one place too far to the right."
        if np.array_equal(got[:-1], expected[1:]):
            yield SHIFTED, "Each item is one place too far to the left."
    if not np.array_equal(np.sort(got, axis=None), np.sort(expected, axis=None)):
        return
    for key in keys:
        mine, right = (each.ravel()[np.lexsort((each.ravel(), key.ravel()))] for each in (got, expected))
        if np.array_equal(mine, right):
            yield (
                "tied keys change their order",
                "It has the right items, and only those with equal keys are out of order.",
            )
    yield "the items are in the wrong order", "It has the right items, in another order."


def _of_precision(got: np.ndarray, expected: np.ndarray, tally: str) -> Iterator[Clue]:
    """`got` and `expected` are the wrong items alone."""
    if got.dtype.kind in "iu" and expected.dtype.kind in "iu":
        gaps = [mine - right for mine, right in zip(got.tolist(), expected.tolist(), strict=True)]
        for bits in (32, 16, 8):
            if (
                all(gap % 2**bits == 0 for gap in gaps)
                and (bits > 8 or len(gaps) > 1)
                and (abs(got.astype(float)) < 2**bits).all()
            ):
                advice = (
                    f"Their lowest {bits} bits are right. Does a value pass through a type of {bits} bits?"
                )
                yield "the upper bits are lost", f"{tally}. {advice}"
        is_close = (abs(got.astype(float) - expected) <= abs(expected.astype(float)) / 2**20).all()
        is_float = np.array_equal(got.astype(np.float32), got) and (abs(got.astype(float)) > 2**24).all()
        if is_close and is_float and got.dtype.itemsize <= 4:
            yield (
                ROUNDED,
                f"{tally}, and only in their last few digits, as if they had been rounded to float32.",
            )
    elif got.dtype.kind == "f" and (abs(got - expected) <= abs(expected) / 100).all():
        advice = "Look for a small term that is missing, for a rounded constant, or for a narrower type."
        yield "", f"{tally}, by less than 1%, which is more than the sheet allows. {advice}"


def _of_places(wrong: np.ndarray, wrote: Writers | None) -> Iterator[Clue]:
    """At most one thing about where the wrong items lie, and one about the lines that wrote them."""
    if wrong.all():
        return
    if wrote is not None and (wrote.line[wrong] >= 0).all():
        written = wrote.line >= 0
        groups = (each for each in _groups(wrote) if each[2][wrong].all() and (written & ~each[2]).any())
        # The group that has the fewest items says the most.
        if best := min(groups, key=lambda each: (each[2] & written).sum(), default=None):
            # A single wrong item lies in some group by chance, so that names no cause.
            yield best[0] if wrong.sum() > 1 else "", f"Every wrong item was written by {best[1]}."
        lines = np.unique(wrote.line[wrong])
        if len(lines) == 1 and (wrote.line[written] != lines[0]).any():
            yield "", f"Line {lines[0]} wrote them all, and what the other lines wrote is right."
        return
    for axis in range(wrong.ndim):
        places = np.flatnonzero(np.moveaxis(wrong, axis, 0).reshape(wrong.shape[axis], -1).any(axis=1))
        if len(places) < wrong.shape[axis] and places[-1] - places[0] == len(places) - 1 and wrong.sum() > 1:
            noun = ("row", "column")[axis] if wrong.ndim == 2 else "place"
            span = f"{noun}s {places[0]} to {places[-1]}" if len(places) > 1 else f"{noun} {places[0]}"
            yield "", f"They all lie in {span}."
            return


def _groups(wrote: Writers) -> Iterator[tuple[str, str, np.ndarray]]:
    """Groups of threads that often share a mistake. Each has a name for that, its own name, and its items."""
    block, thread, last = wrote.block, wrote.thread, wrote.threads - 1
    yield "only the last block goes wrong", "the last block", block == wrote.blocks - 1
    yield "only the first block goes wrong", "block 0", block == 0
    yield "only the first block is right", "a block after the first", block > 0
    yield "only the first warp is right", "a warp after the first of its block", thread >= 32
    yield "the edge of a tile goes wrong", "the first thread of a block", thread == 0
    yield "the edge of a tile goes wrong", "the last thread of a block", thread == last
    yield (
        "the edge of a tile goes wrong",
        "the first or the last thread of a block",
        (thread == 0) | (thread == last),
    )
    for lane in (0, 31):
        yield "one lane goes wrong", f"lane {lane} of a warp", thread % 32 == lane


def _first_difference(name: str, got: Any, expected: Any) -> str:
    place = []
    while is_sequence(got) and is_sequence(expected) and len(got) == len(expected):
        index = next((i for i in range(len(got)) if not same(got[i], expected[i])), None)
        if index is None:
            break
        place.append(index)
        got, expected = got[index], expected[index]
    return (
        f"`{name}` first differs at {place}: {show(got)}, not {show(expected)}."
        if place
        else f"`{name}` differs."
    )
