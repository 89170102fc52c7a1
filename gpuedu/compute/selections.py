"""`cuda.compute`'s `select`, `three_way_partition` and `unique_by_key`."""

from collections.abc import Callable
from functools import partial

from gpuedu import iterators as lazy
from gpuedu.algorithms.select.plan import Into, in_groups
from gpuedu.algorithms.unique_by_key import first_of_runs
from gpuedu.compute.calls import Call, CudaStream, first, positional
from gpuedu.compute.iterators import DiscardIterator, Source
from gpuedu.compute.op import OpKind, function_of
from gpuedu.interfaces import Item
from gpuedu.recording import recording


def _compact(call: Call, algorithm: Callable[..., object], n: int, counted: int, **targets: Source) -> None:
    """The last of `targets` is for the counts. If the others have room for all n items, the kernel fills them."""
    *names, counts_name = targets
    counts = call.write(targets[counts_name], range(counted), counts_name)
    try:
        outs = tuple(call.write(targets[name], range(n), name) for name in names)
    except ValueError:
        outs = ()
    if outs and not recording.get():  # a trace needs results that it can read
        call.run(algorithm, into=Into(outs, counts))
        return
    call.expect(**targets)
    *groups, sizes = call.run(algorithm)
    lengths = [*sizes, n - sum(sizes)] if counted > 1 else sizes * len(groups)
    results = {
        name: (own[:size], targets[name]) for name, own, size in zip(names, groups, lengths, strict=True)
    }
    call.store(**results, **{counts_name: (lazy.counting(counted, sizes[0], sizes[-1] - sizes[0]), counts)})


@positional("d_in d_out d_num_selected_out cond num_items stream")
def select(
    *,
    d_in: Source,
    d_out: Source,
    d_num_selected_out: Source,
    cond: Callable[..., Item] | OpKind,
    num_items: int,
    stream: CudaStream | None = None,
    **options: object,
) -> None:
    """Copy the items that pass `cond` to the start of `d_out`, and their number to `d_num_selected_out`."""
    with Call(stream, options) as call:
        items = call.read(d_in, first(num_items), "d_in")
        algorithm = partial(in_groups, "select", items, 1, function_of(cond))
        _compact(call, algorithm, items.size, 1, d_out=d_out, d_num_selected_out=d_num_selected_out)


@positional(
    "d_in d_first_part_out d_second_part_out d_unselected_out d_num_selected_out "
    "select_first_part_op select_second_part_op num_items stream"
)
def three_way_partition(
    *,
    d_in: Source,
    d_first_part_out: Source,
    d_second_part_out: Source,
    d_unselected_out: Source,
    d_num_selected_out: Source,
    select_first_part_op: Callable[..., Item] | OpKind,
    select_second_part_op: Callable[..., Item] | OpKind,
    num_items: int,
    stream: CudaStream | None = None,
    **options: object,
) -> None:
    """Split the items in three, each part in order. `d_num_selected_out` gets the sizes of the first two."""
    with Call(stream, options) as call:
        items = call.read(d_in, first(num_items), "d_in")
        tests = [function_of(select_first_part_op), function_of(select_second_part_op)]
        _compact(
            call,
            partial(in_groups, "partition", items, 3, *tests),
            items.size,
            2,
            d_first_part_out=d_first_part_out,
            d_second_part_out=d_second_part_out,
            d_unselected_out=d_unselected_out,
            d_num_selected_out=d_num_selected_out,
        )


@positional("d_in_keys d_in_items d_out_keys d_out_items d_out_num_selected op num_items stream")
def unique_by_key(
    *,
    d_in_keys: Source,
    d_in_items: Source | None,
    d_out_keys: Source,
    d_out_items: Source | None,
    d_out_num_selected: Source,
    op: Callable[..., Item] | OpKind,
    num_items: int,
    stream: CudaStream | None = None,
    **options: object,
) -> None:
    """Keep the first key, and its item, of each run of neighbours that `op` calls equal."""
    with Call(stream, options) as call:
        places, items, outs = first(num_items), None, {"d_out_keys": d_out_keys}
        keys = call.read(d_in_keys, places, "d_in_keys")
        if d_out_items is not None and not isinstance(d_out_items, DiscardIterator):
            items, outs["d_out_items"] = call.read(d_in_items, places, "d_in_items"), d_out_items
        algorithm = partial(first_of_runs, keys, items, function_of(op))
        _compact(call, algorithm, keys.size, 1, **outs, d_out_num_selected=d_out_num_selected)
