"""A kernel's domain in words, as Markdown for its sheet."""

import numpy as np

from gpuedu.course.checks import cpp_kernels
from gpuedu.course.checks.domains import Derived, Domain, Extent, Formula, InArray, KernelArray, OutArray


def statement(domain: Domain, kernel: str) -> str:
    grid, block = (f"({each})" if "," in str(each) else each for each in (domain.grid, domain.block))
    lines = [f"**Launch.** `{kernel}[{grid}, {block}]`, where", ""]
    lines += [f"- `{name}` is {_size(size)}." for name, size in domain.sizes.items()]
    lines += ["", "| argument | type and shape | contents |", "|---|---|---|"]
    for name, argument in domain.arguments.items():
        if isinstance(argument, KernelArray):
            kind = f"`{np.dtype(argument.dtype)}[{argument.shape}]`"
            lines.append(f"| `{name}` | {kind} | {' '.join(filter(None, _contents(argument)))} |")
        else:
            lines.append(f"| `{name}` | an integer | See above. |")
    return "\n".join([*lines, "", f"Or in a `%%cuda` cell: `{cpp_kernels.signature(domain, kernel)}`."])


def number(value: float | str) -> str:
    """A formula as code, and a large or small number as a power if it is one."""
    if isinstance(value, str):
        return f"`{value}`"
    if value < 0:
        return f"−{number(-value)}"
    for base, less in ((10, 0), (2, 0), (2, 1)) if value >= 10**5 or 0 < value < 0.01 else ():
        power = round(np.log(float(value)) / np.log(base))
        if np.isclose(base ** float(power) - less, value, rtol=1e-15, atol=0):
            raised = str(power).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
            return f"{base}{raised} − 1" if less else f"{base}{raised}"
    return f"{int(value):,}" if value == int(value) else f"{value:g}"


def _size(size: Extent | Derived | Formula) -> str:
    if isinstance(size, Derived):
        return size.means
    if not isinstance(size, Extent):
        return number(size)
    if len(size.among) > 4 and isinstance(size.among, range):
        first, second, *_, last = size.among
        allowed = (
            f"from {first} to {last}" if second == first + 1 else f"{first}, {second} and so on up to {last}"
        )
    elif size.among:
        *others, last = size.among
        allowed = f"{', '.join(map(str, others))} or {last}" if others else str(last)
    elif size.high is None:
        allowed = f"{number(size.low)} or more"
    else:
        allowed = f"from {number(size.low)} to {number(size.high)}"
    if size.among and size.high is not None:
        allowed += f", and at most {number(size.high)}"
    return f"{size.means}: {allowed}" if size.means else allowed


def _contents(array: KernelArray) -> list[str]:
    if isinstance(array, InArray):
        if array.low is None or array.high is None:
            end, side = (array.high, "less") if array.low is None else (array.low, "more")
            limit = "" if end is None else f" that is {number(end)} or {side}"
            return [array.means or f"Any {np.dtype(array.dtype)}{limit}."]
        return [f"From {number(array.low)} to {number(array.high)}.", array.means]
    start = getattr(array, "start", None)
    begins = (
        "" if callable(start) else f"It starts {'with unknown contents' if start is None else f'as {start}'}."
    )
    if not isinstance(array, OutArray):
        return ["Yours to use.", begins, array.means]
    return ["Your result.", begins, array.means, _accuracy(array)]


def _accuracy(array: OutArray) -> str:
    if not (array.within or array.floor):
        return "It must be exact." if np.dtype(array.dtype).kind == "f" else ""
    size = "the sum of its terms' absolute values" if array.terms else "its right value"
    errors = [array.within and f"{number(array.within)} times {size}", array.floor and number(array.floor)]
    return f"An item may be wrong by {', plus '.join(filter(None, errors))}."  # type: ignore[arg-type]
