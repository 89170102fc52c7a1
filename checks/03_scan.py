"""The exercises of lesson 3: scan, and what it builds."""

from functools import reduce

import numpy as np

import gpuedu as ge
from gpuedu.course import Exercise, Wrong, checks

ITEMS = np.int32([3, 1, 4, 1, 5, 9, 2, 6, 5, 3])
STAGES = {"totals": [9, 22, 8], "carries": [0, 9, 31], "middle tile": [14, 23, 25, 31]}
SALE = np.dtype([("starts", np.bool_), ("total", np.int32)])
MONTH = np.dtype([("growth", np.float64), ("deposit", np.float64)])


def numbered(keep):
    places = np.full(len(keep), -1)
    places[keep] = range(keep.sum())
    return places


def letters_and_distance(rng, n):
    return [chr(ord("a") + k) for k in rng.permutation(26)[:n]], int(rng.integers(1, (n + 1) // 2))


def sales(starts, prices):
    return np.array(list(zip(starts, prices, strict=True)), SALE)


def receipts(items):
    starts = [max(np.flatnonzero(items["starts"][: i + 1]), default=-1) for i in range(len(items))]
    return [(start >= 0, items["total"][max(start, 0) : i + 1].sum()) for i, start in enumerate(starts)]


def months(rng, n):
    return np.array(list(zip(rng.choice([0.5, 1.5, 2], n), 10 * rng.integers(1, 9, n), strict=True)), MONTH)


def statements(items):
    balances = reduce(lambda past, month: [*past, past[-1] * month[0] + month[1]], items.tolist(), [0.0])
    return list(zip(np.cumprod(items["growth"]), balances[1:], strict=True))


PREDICT = Exercise(
    id="scan-stages",
    title="Predict the stages",
    name="scan_stages",
    check=checks.value(STAGES, picture=lambda _: ge.trace(ge.scan, ITEMS, np.add, tile=4, engine="cpu")),
    hints=[
        "How much comes before the first tile? How much before the last?",
        "A tile's carry is the sum of the totals of all the tiles before it, and not of its own.",
        "Add up each tile. The carries start at 0, and grow by one total at a time. For the middle tile, "
        "start from its carry and add 5, 9, 2 and 6 in turn.",
    ],
    wrong=[
        Wrong(
            STAGES | {"carries": [9, 31, 39]},
            "inclusive for exclusive",
            "Those are the sums up to the end of each tile. A carry stops before the tile begins.",
        ),
        Wrong(
            STAGES | {"carries": [0, 9, 22]},
            "the carry comes from one tile only",
            "The last tile has both of the others before it.",
        ),
        Wrong(
            STAGES | {"middle tile": [5, 14, 16, 22]},
            "the carry is left out",
            "That is the tile's own scan. Each result also includes all that came before the tile.",
        ),
    ],
)

SEATS = Exercise(
    id="scan-seats",
    title="Everyone finds their own seat",
    name="seats",
    check=checks.all_of(
        checks.function(
            lambda rng, n: rng.random(n) < 0.6,
            expect=numbered,
            edges=[np.zeros(3, bool), np.ones(300, bool), np.zeros(0, bool)],
            shrink=True,
        ),
        checks.uses_an_algorithm(np.array([True, False, True])),
    ),
    hints=[
        "A kept item has three kept items before it. Where does it go?",
        "Count True as 1. The number kept before each item is then an exclusive sum.",
        "Take `ge.scan(keep, np.add, exclusive=True)`, and put in the -1s with `np.where`.",
    ],
    wrong=[
        Wrong(
            lambda keep: np.where(keep, np.cumsum(keep), -1),
            "inclusive for exclusive",
            "Each item has counted itself, so seat 0 stays empty and the last item falls off the end.",
        ),
        Wrong(
            lambda keep: np.cumsum(keep) - keep,
            "a dropped item gets a seat too",
            "It would share that seat with the next kept item, and the two would race to write it.",
        ),
        Wrong(
            lambda keep: np.where(keep, np.cumsum(keep) > 1, -1),
            "the count is kept in a boolean",
            "For NumPy's booleans, `True + True` is `True`. Use `np.add`, which widens, or convert first.",
        ),
    ],
)

STEP = Exercise(
    id="scan-step",
    title="Repair: one step of a scan",
    name="scan_step",
    check=checks.function(
        letters_and_distance,
        expect=lambda items, distance: ["".join(items[i::-distance][:2][::-1]) for i in range(len(items))],
        sizes=[3, 4, 5, 8, 12],
        edges=[(["a"], 1), (["a", "b"], 1), (["a", "b", "c"], 4)],
        probe=lambda scan_step, items, distance: scan_step(items, distance, lambda a, b: a + b),
        title="takes one step (the check's `op` joins text)",
    ),
    hints=[
        "When the loop reaches `c`, what is in the place to its left? What should it have read?",
        "Lanes that run at once all see the values from before the step.",
        "Read both operands from `items`, and write only to `after`.",
    ],
    wrong=[
        Wrong(
            lambda items, d, op: [reduce(op, items[i % d : i + 1 : d]) for i in range(len(items))],
            "reading what this step has already written",
            "The value on the left has been updated by the time that it is read. Use the old one.",
        ),
        Wrong(
            lambda items, d, op: [op(x, items[i - d]) if i >= d else x for i, x in enumerate(items)],
            "the operands are the wrong way round",
            "The earlier item is always `op`'s first argument.",
        ),
    ],
)

RESTART = Exercise(
    id="scan-restart",
    title="A total that starts again",
    name="restarting",
    points=2,
    check=checks.operator(
        lambda rng, n: sales(np.arange(n) % 3 == rng.integers(3), rng.integers(1, 10, n)),
        expect=receipts,
        algorithm="scan",
        sizes=[2, 3, 4, 5, 9, 17],
        edges=[
            sales([1, 1, 1], [3, 1, 4]),
            sales([0, 0, 0], [3, 1, 4]),
            sales([1, 0, 1, 0, 0], [2, -2, 0, 5, 1]),
        ],
    ),
    hints=[
        "If a customer starts somewhere in `b`, how much of `a.total` should be in the result?",
        "The result stands for both stretches, so its flag must say whether either had a start.",
        "The flag is `a.starts or b.starts`. The total is `b.total` if `b.starts`, and otherwise the sum.",
    ],
    wrong=[
        Wrong(
            lambda a, b: (b.starts, b.total if b.starts else a.total + b.total),
            "the summary is not kept up to date",
            "A start in `a` is a start in the whole. If it is forgotten, a later round adds earlier sales.",
        ),
        Wrong(
            lambda a, b: (a.starts or b.starts, b.total if a.starts else a.total + b.total),
            "the wrong side's flag is tested",
            "A start in `a` is already allowed for in `a.total`. It is a start in `b` that cuts `a` off.",
        ),
        Wrong(
            lambda a, b: (a.starts or b.starts, 0 if b.starts else a.total + b.total),
            "a new total starts at 0",
            "The marked item is the customer's first price, so the total starts from `b.total`.",
        ),
    ],
)

SAVINGS = Exercise(
    id="scan-savings",
    title="A loop that seems to need its last result",
    name="then",
    points=3,
    check=checks.operator(
        months,
        expect=statements,
        algorithm="scan",
        sizes=[2, 3, 4, 5, 9, 17],
        edges=[np.array([(2, 50), (0, 10), (1.5, -5)], MONTH), np.array([(1, 0), (1, 0), (1.5, 0)], MONTH)],
    ),
    hints=[
        "Start with a balance `x`. What is it after month `a`? And after month `b`?",
        "Multiply that out, and collect it as `x * something + something`. Those are the two fields.",
        "The growths multiply. `a`'s deposit is in the account during month `b`, so it grows by `b.growth`.",
    ],
    wrong=[
        Wrong(
            lambda a, b: (a.growth * b.growth, a.deposit + b.deposit),
            "each field is combined on its own",
            "The earlier deposit is in the account while it grows, so it is multiplied too.",
        ),
        Wrong(
            lambda a, b: (b.growth, a.deposit * b.growth + b.deposit),
            "thinking in a loop",
            "A loop needs only the balance. In a tree this result may be a later round's `b`, and then its "
            "growth must cover both months.",
        ),
        Wrong(
            lambda a, b: (a.growth * b.growth, b.deposit * a.growth + a.deposit),
            "the operands are the wrong way round",
            "Month `a` comes first, so it is `a`'s deposit that `b` grows.",
        ),
    ],
)

EXERCISES = [PREDICT, SEATS, STEP, RESTART, SAVINGS]
