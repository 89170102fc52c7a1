"""The limits on a launch: what a GPU would refuse, and what would take too long to simulate."""

import math

from gpuedu.errors import KernelError
from gpuedu.simulator.executor.grid import RESIDENT_THREADS
from gpuedu.simulator.executor.memory import size_of
from gpuedu.simulator.findings import Finding, finding
from gpuedu.simulator.geometry import Geometry
from gpuedu.simulator.program import Barrier, KernelProgram, Site

MAX_BLOCK_THREADS = 1024
MAX_SHARED_BYTES = 48 * 1024
MAX_CONSTANT_BYTES = 64 * 1024
MAX_LOCAL_BYTES = 512 * 1024
MAX_SIZES = {"block": (1024, 1024, 64), "grid": (2**31 - 1, 65535, 65535)}
MAX_THREADS = 2**26  # the most threads in a launch that the simulator accepts


class TooBig(KernelError):
    """The launch is fine for a GPU, but would take too long to simulate."""


def refusals(program: KernelProgram, geometry: Geometry, shared_bytes: int) -> tuple[Finding, ...]:
    """Return a finding for each reason why a GPU would not start this launch. With any, nothing is simulated."""
    site, (grid, block) = program.site, geometry
    found = []
    if min(*grid, *block) < 1 or shared_bytes < 0:
        message = f"a grid of {grid}, blocks of {block} and {shared_bytes} shared bytes: a size is too small."
        remedy = "A launch needs a block and a thread. Round up: blocks = (n + threads - 1) // threads."
        return (finding("launch", site, message, remedy),)
    if math.prod(block) > MAX_BLOCK_THREADS:
        message = f"a block of {math.prod(block):,} threads; a GPU allows {MAX_BLOCK_THREADS:,}."
        remedy = "Use more blocks of fewer threads. The order is kernel[blocks, threads]."
        found.append(finding("launch", site, message, remedy))
    for what, sizes in {"grid": grid, "block": () if found else block}.items():
        for axis, size, most in zip("xyz", sizes, MAX_SIZES[what], strict=False):
            if size > most:
                message = f"the {what}'s {axis} size is {size:,}; a GPU allows {most:,}."
                found.append(
                    finding("launch", site, message, "Put the long axis in x, or loop in the kernel.")
                )
    if (size := block_shared_bytes(program, shared_bytes)) > MAX_SHARED_BYTES:
        message = f"a block asks for {size:,} bytes of shared memory, and a GPU gives it {MAX_SHARED_BYTES:,} (48 KiB)."
        last = max((storage.site for storage in program.declared("shared").values()), default=site)
        found.append(
            finding("launch", last, message, "Use a smaller tile or a narrower dtype, and loop over tiles.")
        )
    local = {storage.site: size_of(storage, 0) for storage in program.declared("local").values()}
    if (size := sum(local.values())) > MAX_LOCAL_BYTES:
        message = f"a thread asks for {size:,} bytes of local memory, and a GPU gives it {MAX_LOCAL_BYTES:,}."
        remedy = "Make a device array before the launch, with a row for each thread."
        found.append(finding("launch", max(local), message, remedy))
    if (threads := geometry.threads) > RESIDENT_THREADS:
        barriers = [each for each in program.instructions() if isinstance(each, Barrier) and each.grid]
        found += [_too_many_to_cooperate(barrier.site, threads) for barrier in barriers[:1]]
    return tuple(found)


def block_shared_bytes(program: KernelProgram, dynamic_bytes: int) -> int:
    return dynamic_bytes + sum(size_of(storage, 0) for storage in program.declared("shared").values())


def constant_refusals(site: Site, sizes: dict[str, int]) -> tuple[Finding, ...]:
    """Return a finding if constant memory is too small. `sizes` has the bytes of each captured array."""
    if sum(sizes.values()) <= MAX_CONSTANT_BYTES:
        return ()
    message = (
        f"arrays from outside a kernel go into constant memory. These take {sum(sizes.values()):,} bytes, "
        f"and a GPU has {MAX_CONSTANT_BYTES:,} (64 KiB)."
    )
    largest = max(sizes, key=sizes.__getitem__)
    return (finding("launch", site, message, f"Pass {largest} to the kernel as an argument.", array=largest),)


def _too_many_to_cooperate(site: Site, threads: int) -> Finding:
    message = (
        f"a grid-wide barrier needs all {threads:,} threads on the GPU at once, and even an H100 holds only "
        f"{RESIDENT_THREADS:,}."
    )
    return finding("launch", site, message, "Launch fewer blocks, and give each thread a grid-stride loop.")


def require_small_enough(geometry: Geometry) -> None:
    if geometry.threads > MAX_THREADS:
        raise too_big(geometry, MAX_THREADS // geometry.block_threads)


def too_big(geometry: Geometry, blocks: int) -> TooBig:
    """Return the error for a launch that is too long. About `blocks` blocks could be simulated in minutes."""
    threads = geometry.block_threads
    return TooBig(
        f"{geometry.blocks:,} blocks of {threads:,} threads would take too long to simulate. "
        f"Up to {blocks:,} blocks ({blocks * threads:,} threads) would do, and a kernel's bugs nearly always show in "
        "two or three. ge.estimate gives the time of a launch of any size."
    )
