"""The names and keywords of NVIDIA's `cuda.compute` (cuda-cccl 1.2.1), over gpuedu's algorithms.

Change a program's import to `from gpuedu import compute`. It then runs on CuPy arrays with a GPU, and on
NumPy arrays without one. Each function also takes the `engine`, `tile` and `check` of the algorithm under it.
"""

from gpuedu.compute.elementwise import binary_transform, lower_bound, unary_transform, upper_bound
from gpuedu.compute.histograms import histogram_even
from gpuedu.compute.iterators import (
    CacheModifiedInputIterator,
    ConstantIterator,
    CountingIterator,
    DiscardIterator,
    PermutationIterator,
    ReverseIterator,
    ShuffleIterator,
    TransformIterator,
    TransformOutputIterator,
    ZipIterator,
)
from gpuedu.compute.left_out import (
    ProxyArray,
    ProxyValue,
    clear_all_caches,
    clear_pch_cache,
    deserialize,
    pch_cache_dir,
    serialize,
)
from gpuedu.compute.objects import (
    make_binary_transform,
    make_exclusive_scan,
    make_histogram_even,
    make_inclusive_scan,
    make_lower_bound,
    make_merge_sort,
    make_radix_sort,
    make_reduce_into,
    make_segmented_reduce,
    make_segmented_sort,
    make_select,
    make_three_way_partition,
    make_unary_transform,
    make_unique_by_key,
    make_upper_bound,
)
from gpuedu.compute.op import OpKind
from gpuedu.compute.reductions import (
    Determinism,
    exclusive_scan,
    inclusive_scan,
    reduce_into,
    segmented_reduce,
)
from gpuedu.compute.selections import select, three_way_partition, unique_by_key
from gpuedu.compute.sorts import DoubleBuffer, SortOrder, merge_sort, radix_sort, segmented_sort
from gpuedu.compute.struct import gpu_struct

__all__ = [
    "CacheModifiedInputIterator",
    "ConstantIterator",
    "CountingIterator",
    "Determinism",
    "DiscardIterator",
    "DoubleBuffer",
    "OpKind",
    "PermutationIterator",
    "ProxyArray",
    "ProxyValue",
    "ReverseIterator",
    "ShuffleIterator",
    "SortOrder",
    "TransformIterator",
    "TransformOutputIterator",
    "ZipIterator",
    "binary_transform",
    "clear_all_caches",
    "clear_pch_cache",
    "deserialize",
    "exclusive_scan",
    "gpu_struct",
    "histogram_even",
    "inclusive_scan",
    "lower_bound",
    "make_binary_transform",
    "make_exclusive_scan",
    "make_histogram_even",
    "make_inclusive_scan",
    "make_lower_bound",
    "make_merge_sort",
    "make_radix_sort",
    "make_reduce_into",
    "make_segmented_reduce",
    "make_segmented_sort",
    "make_select",
    "make_three_way_partition",
    "make_unary_transform",
    "make_unique_by_key",
    "make_upper_bound",
    "merge_sort",
    "pch_cache_dir",
    "radix_sort",
    "reduce_into",
    "segmented_reduce",
    "segmented_sort",
    "select",
    "serialize",
    "three_way_partition",
    "unary_transform",
    "unique_by_key",
    "upper_bound",
]
