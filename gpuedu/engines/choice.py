"""Picking the engine for a call."""

import os
from functools import cache
from typing import Any

from gpuedu.engines import toolchain
from gpuedu.engines.cpu import Cpu
from gpuedu.engines.engine import Engine
from gpuedu.errors import EngineError

NAMES = ("cpu", "sim", "cuda")


def forced_engine() -> str | None:
    """GPUEDU_ENGINE, if it is set."""
    return os.environ.get("GPUEDU_ENGINE") or None


def choose(name: str | None, on_gpu: bool, size: int, watched: bool) -> Engine:
    """The engine that was asked for, by argument or else by GPUEDU_ENGINE; or else the one where the data is."""
    chosen = name if name is not None else forced_engine() or ("cuda" if on_gpu else "cpu")
    if chosen == "cuda":
        return _gpu_engine()()  # type: ignore[no-any-return]
    if chosen not in NAMES:
        setting = "GPUEDU_ENGINE" if name is None else "engine"
        raise ValueError(f"{setting} is {chosen!r}; it must be 'cpu', 'sim' or 'cuda'")
    if chosen == "cpu":
        return Cpu(size)
    from gpuedu.engines.sim import Sim  # loading the simulator would double a first call's time

    return Sim(watched)


@cache
def _gpu_engine() -> Any:
    if problem := toolchain.gpu_problem():
        raise EngineError(
            f"the cuda engine cannot run here: {problem}\n"
            'Without a GPU, use engine="cpu" for results, or engine="sim" to run the kernels themselves.'
        )
    from gpuedu.engines.gpu import Gpu

    return Gpu
