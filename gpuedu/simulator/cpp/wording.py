"""Rewrites a finding's text for C++. The analyses write their advice with numba.cuda's names and syntax."""

import re

_SPELLINGS = [
    (r"(reads|writes|updates) nullptr\[-?\d+\], but its shape is \(0,\)", r"\1 through a null pointer"),
    (r"its shape is \((\d+),\)", r"its length is \1"),
    (r"its shape is \((.*?)\)", lambda found: f"its shape is [{found[1]}]"),
    (r"(?<=[\w ])\[(-?\d+(, -?\d+)+)\]", lambda found: f"[{found[1].replace(', ', '][')}]"),
    (r"\b(\w+)((?:\.\w+)+)(\[-?\d+\])(?=[\[ ,])", r"\1\3\2"),
    (
        r"A negative index silently wraps round to the far end\.",
        "A GPU does not check, and uses whatever lies before the array.",
    ),
    (r"`if i >= 0:`", "`if (i >= 0)`"),
    (r"`if i < len\(array\):`", "`if (i < n)`"),
    (r"cuda\.(syncthreads|syncwarp|threadfence|ballot_sync)\b", r"__\1"),
    (r"cuda\.atomic\.(\w)", lambda found: f"atomic{found[1].upper()}"),
    (r"cuda\.atomic\b", "an atomic, such as atomicAdd"),
    (
        r"write np\.float32\(\.\.\.\) round such a number",
        "write 0.5f for 0.5, and call the functions that end in f",
    ),
    (r"a narrower dtype", "a narrower type"),
    (r"arrays from outside a kernel go into constant memory\. These take", "the __constant__ variables take"),
]


def reworded(text: str) -> str:
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    return text
