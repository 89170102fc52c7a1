"""Picking the engine for a call."""

import os
from functools import cache
from typing import Any

from gpuedu.engines import toolchain
from gpuedu.engines.base import Engine
from gpuedu.engines.cpu import Cpu
from gpuedu.engines.sim import Sim
from gpuedu.errors import EngineError

NAMES = ("cpu", "sim", "cuda")


def choose(name: str | None, on_gpu: bool, size: int, watched: bool) -> Engine:
    """The engine that was asked for, by argument or else by GPUEDU_ENGINE; or else the one where the data is."""
    chosen = name if name is not None else os.environ.get("GPUEDU_ENGINE") or ("cuda" if on_gpu else "cpu")
    if chosen == "cuda":
        return _gpu_engine()()  # type: ignore[no-any-return]
    if chosen not in NAMES:
        setting = "GPUEDU_ENGINE" if name is None else "engine"
        raise ValueError(f"{setting} is {chosen!r}; it must be 'cpu', 'sim' or 'cuda'")
    return Cpu(size) if chosen == "cpu" else Sim(watched)


@cache
def _gpu_engine() -> Any:
    if problem := toolchain.gpu_problem():
        raise EngineError(
            f"the cuda engine cannot run here: {problem}\n"
            'Without a GPU, use engine="cpu" for results, or engine="sim" to run the kernels themselves.'
        )
    from gpuedu.engines.gpu import Gpu

    return Gpu
