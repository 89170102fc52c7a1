"""Find the order of fields that needs the least padding."""

from collections.abc import Sequence

# The search keeps at most this many partial orders of each length: every one, for up to 12 fields.
_KEPT = 924


def round_up(number: int, multiple: int) -> int:
    """The first multiple of `multiple` that is not below `number`."""
    return -(-number // multiple) * multiple


def tightest_order(fields: Sequence[tuple[int, int]], align: int = 1) -> list[int]:
    """The positions of (size, alignment) pairs in an order of least size; unmoved, if they are in one."""
    alignment = max([align, *(needs for _, needs in fields)])

    def total(order: list[int]) -> int:
        end = 0
        for i in order:
            end = round_up(end, fields[i][1]) + fields[i][0]
        return round_up(end, alignment)

    given = list(range(len(fields)))
    # Most aligned first leaves no gap, unless an explicit alignment is greater than its field.
    best = min(given, sorted(given, key=lambda i: -fields[i][1]), key=total)
    if total(best) == round_up(sum(size for size, _ in fields), alignment):
        return best
    return min(best, _search(fields), key=total)


def _search(fields: Sequence[tuple[int, int]]) -> list[int]:
    """Grow orders a field at a time. Of those that use the same fields, only the least padded can win."""
    kept = _KEPT if len(fields) <= 12 else max(1, 100_000 // len(fields) ** 2)
    # For each set of fields used, as a bit mask: the padding so far, the end, and the order.
    orders: dict[int, tuple[int, int, list[int]]] = {0: (0, 0, [])}
    candidates = sorted(range(len(fields)), key=lambda i: -fields[i][1])
    for _ in fields:
        longer: dict[int, tuple[int, int, list[int]]] = {}
        for used, (padding, end, order) in orders.items():
            tried = set()
            for i in candidates:
                if used >> i & 1 or fields[i] in tried:
                    continue
                tried.add(fields[i])
                start, now = round_up(end, fields[i][1]), used | 1 << i
                if now not in longer or padding + start - end < longer[now][0]:
                    longer[now] = (padding + start - end, start + fields[i][0], [*order, i])
        orders = dict(sorted(longer.items(), key=lambda entry: entry[1][0])[:kept])
    return next(iter(orders.values()))[2]
