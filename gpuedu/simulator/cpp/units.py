"""A translation unit: one source's device code, and the LLVM that clang makes of it.

Host code is replaced by spaces, and so is each declaration that does not compile. Such a declaration is reported as
an error only if a kernel needs it. clang reads our headers and then the device code as one text, and `_sites` says
where in the user's files each line came from.
"""

import codecs
import linecache
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from gpuedu.errors import KernelError
from gpuedu.simulator.cpp import clang
from gpuedu.simulator.cpp.declarations import Declaration, declarations
from gpuedu.simulator.cpp.llvm import LlvmModule
from gpuedu.simulator.findings import Finding, finding
from gpuedu.simulator.program import Site

MOST_SHOWN = 5  # the most errors in one message
WANTED = "gpuedu_wanted"  # a function that names a kernel, so that clang instantiates it
# Our headers that are read only if the source needs them. Each has a pattern that shows the need, and the names of
# NVIDIA's headers that take its place on a GPU.
_OPTIONAL = {
    "cuda_fp16.h": (r"cuda_[bf]\w16\.h|mma\.h|__half|2half|bfloat16", "cuda_fp16.h cuda_bf16.h"),
    "cooperative_groups.h": (
        r"\bnamespace\s+(\w+\s*=\s*)?cooperative_groups|cooperative_groups::",
        "cooperative_groups.h cooperative_groups/reduce.h cooperative_groups/scan.h",
    ),
}
_NOT_COVERED = re.compile(
    r"""(?x)'(nvcuda|wmma|cub|thrust|cuda|std|at|torch|c10|cutlass|cute|malloc|free|clock\w*|cu(da|rand|fft|blas)[A-Z_]\w*
    |curand|CU\w+|cu\w*Complex|(tex|surf)(ture|ace|[123]D\w*|Cubemap\w*)|__(?!sync|shared|global|device|thread|shfl)\w+)'
    |(named|call\ to) \s '(?P<member>\w+)' \s in \s (namespace\s)? '(std|cooperative_groups)
    |(?P<what>thread_block_tile\ of\ more\ than\ 32\ threads)"""
)
_UNKNOWN = re.compile(r"(?:undeclared identifier|unknown type name|(?:template|member|type) named) '(\w+)'")
_DIAGNOSTIC = re.compile(r"^(.*?):(\d+):(\d+): (?:fatal )?(error|note): (.*)$", re.M)


class Fault(NamedTuple):
    """One of clang's errors, at a place in the device code."""

    place: int
    message: str


class Unit:
    """One source, preprocessed and compiled. `file` is the name under which findings show its lines."""

    def __init__(
        self, source: str, file: str, defines: Mapping[str, str], include: Sequence[Path], folder: Path
    ) -> None:
        self.file = file
        _remember(file, source)
        made = clang.preprocess(source, defines, include, folder)
        if made.errors:
            found = [
                (self._site(name, line, folder), text)
                for name, line, _, kind, text in _DIAGNOSTIC.findall(made.errors)
                if kind == "error"
            ]
            raise _error([finding("compile", site, text, "") for site, text in found])
        lines, self._sites = self._without_markers(made.text, folder)
        self._text = "\n".join(lines)
        self._starts = [0, *accumulate(len(line) + 1 for line in lines)]
        self._missing = [
            name
            for name in re.findall(r'#\s*include\s*"(.+)"', source)
            if not any((place / name).exists() for place in (folder, *include))
        ]
        self._optional = [
            name for name, (sign, _) in _OPTIONAL.items() if re.search(sign, self._text + made.headers)
        ]
        self._headers = "".join(_header(name) for name in ("device.h", "library.h", *self._optional))
        self.declarations = declarations(self._text)
        self._left_out: dict[Declaration, list[Finding]] = {}  # with the errors that are to blame, if any
        self._leave_out({part: [] for each in self.declarations for part in each.host_parts()})
        # clang would drop a static variable that no kernel uses yet.
        self._blank([each for each in self.declarations if each.is_device_variable], r"\bstatic\b")
        self.module = self._compile()

    def _site(self, name: str, line: str, folder: Path) -> Site:
        return Site(self.file if name == "<stdin>" else str(folder / name), int(line))

    def _without_markers(self, text: str, folder: Path) -> tuple[list[str], list[Site]]:
        """The lines of the preprocessor's output, and where each came from."""
        lines, sites, site, seen = [], [], Site(self.file, 1), {self.file}
        for line in text.split("\n"):
            if marker := re.match(r'# (\d+) "(.*)"([ \d]*)$', line):
                site = self._site(_unescaped(marker[2]), marker[1], folder)
                if site.file not in seen and "3" not in marker[3] and Path(site.file).is_file():
                    _remember(site.file, decoded_source(Path(site.file).read_bytes()))
                seen.add(site.file)
                continue
            if line.strip():
                lines.append(line.rstrip())
                sites.append(site)
            site = Site(site.file, site.line + 1)
        return lines or [""], sites or [site]

    def _leave_out(self, blamed: Mapping[Declaration, list[Finding]]) -> None:
        self._blank(list(blamed), ".+")
        self._left_out |= blamed

    def _blank(self, chosen: Sequence[Declaration], pattern: str) -> None:
        parts, at = list[str](), 0
        for start, end in sorted(each[:2] for each in chosen):
            parts += self._text[at:start], _blanked(pattern, self._text[start:end])
            at = end
        self._text = "".join([*parts, self._text[at:]])

    def _compile(self) -> LlvmModule:
        """Compile the device code.

        Leave out each declaration that has errors, and try again until the rest compiles.
        """
        starts = [declaration.start for declaration in self.declarations]
        while isinstance(made := self._attempt(""), list):
            blamed: dict[Declaration, list[Finding]] = {}
            for fault in made:
                home = self.declarations[max(bisect_right(starts, fault.place) - 1, 0)] if starts else None
                if home is None or home in self._left_out or not home.start <= fault.place <= home.end:
                    raise _error([error for each in made for error in self._explained(each)])
                blamed.setdefault(home, []).extend(self._explained(fault))
            self._leave_out(blamed)
        self._require_nothing_missed()
        return made

    def _require_nothing_missed(self) -> None:
        """Raise the errors of any declaration whose absence loses a kernel, or could silently change one."""
        words, fatal, kernels = set(re.findall(r"\w+", self._text)), [], self.kernel_names
        for each, errors in self._left_out.items():
            is_a_mistake = all(error.kind == "compile" for error in errors)
            if re.search("__global__|static_assert", each.head):
                matters = is_a_mistake or not kernels
            else:  # another overload, or the general template, would take its place
                is_rivalled = is_a_mistake if each.name == "operator" else each.name in words
                is_own = "__device__" in each.head
                matters = (is_own and not kernels) or (is_rivalled and (is_own or "template" in each.head))
            fatal += errors if matters else []
        if fatal:
            raise _error(fatal)

    def _attempt(self, ending: str) -> LlvmModule | list[Fault]:
        """Compile the device code with `ending` after it. Return the module, or else clang's errors."""
        # To clang it is an error if no loop follows this pragma, and to nvcc it is not.
        text = _blanked(r"(?m)^#pragma (no)?unroll.*", self._text)
        made, skipped = clang.to_llvm(f"{self._headers}{text}\n{ending}"), self._headers.count("\n")
        if not made.errors:
            return LlvmModule(made.text, dict(enumerate(self._sites, skipped + 1)))
        faults: list[Fault] = []
        for _, line, column, kind, message in _DIAGNOSTIC.findall(made.errors):
            row = min(int(line) - skipped - 1, len(self._sites))
            place = self._starts[row] + int(column) - 1 if row >= 0 else -1
            if kind == "error":
                faults.append(Fault(place, message))
            elif faults and faults[-1].place < 0:  # blame the user's line for an error in our headers
                faults[-1] = Fault(place, faults[-1].message)
        if not faults:
            raise KernelError(f"The compiler failed: {made.errors[:500]}")
        return faults

    def _site_at(self, place: int) -> Site:
        return self._sites[min(max(bisect_right(self._starts, place) - 1, 0), len(self._sites) - 1)]

    def _explained(self, fault: Fault) -> list[Finding]:
        """Return an error with its remedy. If it arose because a declaration was left out, return that one's errors."""
        site, unknown = self._site_at(fault.place), _UNKNOWN.search(fault.message)
        for declaration, errors in self._left_out.items() if unknown else ():
            if unknown and unknown[1] == declaration.name:
                remedy = (
                    f"{unknown[1]} is host code, which a kernel cannot use. Write __device__ before its declaration"
                    f"{'' if '(' in declaration.head else ', or make it const, or pass it as an argument'}."
                )
                return errors or [finding("compile", site, fault.message, remedy)]
        if what := _not_covered(fault.message, site.source):
            return [finding("not covered", site, fault.message, f"gpuedu does not cover {what}.")]
        lacking = f"These headers were not found: {', '.join(self._missing)}. Give their folder as include=."
        return [finding("compile", site, fault.message, lacking if unknown and self._missing else "")]

    @property
    def kernel_names(self) -> dict[str, bool]:
        """The name of each kernel that compiles, with whether it is a template."""
        kernels = (each for each in self.declarations if each.is_kernel and each not in self._left_out)
        return {each.scope + each.name: "template" in each.head for each in kernels}

    @property
    def lost_names(self) -> dict[str, list[Finding]]:
        """The name of each kernel that uses something which is not covered, with its errors."""
        return {each.scope + each.name: errors for each, errors in self._left_out.items() if each.is_kernel}

    def kernel(self, name: str) -> tuple[LlvmModule, str]:
        """Return a module that has the kernel `name`, such as "total<float, 256>", and the kernel's symbol in it."""
        stem = name.partition("<")[0].strip()
        if stem in self.lost_names:
            raise _error(self.lost_names[stem])
        if len(symbols := self.module.kernels.get(name, [])) == 1:
            return self.module, symbols[0]
        made = self._attempt(f'extern "C" __device__ void {WANTED}() {{ auto kernel = &{name}; }}')
        if not isinstance(made, list):
            return made, made.first_stored_in(WANTED)
        if own := [fault for fault in made if fault.place < len(self._text)]:
            raise _error([error for fault in own for error in self._explained(fault)])
        raise KernelError(
            f"{name} does not name one kernel: {made[0].message}. "
            f'Give all the arguments of a template, as in module["{stem}<float, 256>"].'
        )

    def for_nvrtc(self) -> str:
        """Return the device code for NVIDIA's compiler, with `#line` directives that point at the user's source."""
        includes = [f"#include <{name}>" for ours in self._optional for name in _OPTIONAL[ours][1].split()]
        lines = (
            f'#line {site.line} "{ascii(Path(site.file).name)[1:-1]}"\n{line}'
            for site, line in zip(self._sites, self._text.split("\n"), strict=True)
            if line.strip()
        )
        return "\n".join([*includes, _header("library.h"), *lines, ""])

    def _kernel_at(self, site: Site) -> Declaration:
        ends = ((each, self._site_at(each.end - 1)) for each in self.declarations if each.is_kernel)
        return next(each for each, end in ends if end.file == site.file and end.line >= site.line)

    def last_line(self, site: Site) -> int:
        """Return the last line of the kernel that begins at a given line."""
        return self._site_at(self._kernel_at(site).end - 1).line

    def has_empty_body(self, site: Site) -> bool:
        return self._kernel_at(site).is_empty_in(self._text)


def decoded_source(data: bytes) -> str:
    """Decode a file in UTF-8 or UTF-16. Any other byte is replaced, which affects only comments and strings."""
    encoding = "utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
    return re.sub(r"\r\n?", "\n", data.decode(encoding, "replace"))


def _not_covered(message: str, line: str) -> str:
    """Return the part of CUDA that an error is about, if our headers leave that part out; or else ""."""
    if found := _NOT_COVERED.search(message):
        return found["what"] or found["member"] or found[1]
    return "inline PTX" if re.search(r"\basm\b", line) else "a launch by a kernel" if "<<<" in line else ""


def _blanked(pattern: str, text: str) -> str:
    """Some text with spaces in place of each match, so that all the rest stays where it was."""
    return re.sub(pattern, lambda found: " " * len(found[0]), text)


def _header(name: str) -> str:
    return (clang.HEADERS / name).read_text("utf-8")


def _remember(file: str, text: str) -> None:
    """Put a source in `linecache`, so that findings quote its lines as they were when it was compiled."""
    linecache.cache[file] = (len(text), None, [f"{line}\n" for line in text.split("\n")], file)


def _unescaped(name: str) -> str:
    """A file's name, from the preprocessor's spelling of it."""
    return name.encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")


def _error(errors: Sequence[Finding]) -> KernelError:
    distinct = sorted(dict.fromkeys(errors), key=lambda error: error.kind == "compile")
    parts = []
    for error in distinct[:MOST_SHOWN]:
        where = "" if error.file.startswith("<") else f"{Path(error.file).name}, "
        lines = [
            f"{where}line {error.line}: {error.message}",
            f"    {error.line} | {error.source}",
            f"  {error.remedy}",
        ]
        parts.append("\n".join(lines).rstrip())
    more = [f"There are {len(distinct) - MOST_SHOWN} more."] if len(distinct) > MOST_SHOWN else []
    return KernelError("\n\n".join(["The CUDA C++ does not compile.", *parts, *more]), distinct)
