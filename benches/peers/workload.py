"""What the driver needs to know of a workload."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Row = dict[str, Any]
"""What is measured of one workload on one device."""
Run = Callable[[], Mapping[str, Any]]
"""Does the work once, and gives named results that may still be on their device."""

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
THREADS = int(os.environ.setdefault("RAYON_NUM_THREADS", str(CORES)))
"""What we and the peers get on the CPU."""
os.environ["IGL_NUM_THREADS"] = str(THREADS)


@dataclass(frozen=True)
class Peer:
    name: str
    prepare: Callable[[Arrays], Run]
    runtime: str = "cpu"
    """`cpu`, `torch`, `cupy`, `warp`, `warp-eager` or `warp-cpu`: how to time it."""
    one_core: bool = False
    """Whether it has no threads, so that we are timed on one core too."""


@dataclass(frozen=True)
class Workload:
    name: str
    inputs: Callable[[float], Arrays]
    """Makes seeded inputs for a multiple of the work that a GPU is given."""
    gpu_peers: list[Peer]
    cpu_peers: list[Peer]
    tolerances: dict[str, float]
    """For each compared result, as a share of its largest magnitude."""
    outliers: dict[str, float] = field(default_factory=dict)
    """The share of a result that may differ, because it jumps where rounding decides."""
    cpu_scale: float = 1 / 16
    family: str = ""
    """The name of our side's code, if it is not the workload's."""
    has_stock: bool = True
    """Whether to time the same op composed from Burn's own."""
    size: Literal["round", "other", "small"] = "round"
    """Round sizes are profiled, and small ones are timed beside a bare Burn op."""
    reference: Callable[[Arrays], Run] | None = None
    """Gives the results to check against, untimed, where no peer does."""

    @property
    def trains(self) -> bool:
        return any(name.startswith("by_") for name in self.tolerances)


def disagreement(workload: Workload, ours: Arrays, theirs: Arrays) -> str | None:
    """Says how two sets of results differ, if they do."""
    shared = [name for name in workload.tolerances if name in theirs]
    if workload.tolerances and not shared:
        return "no result in common"
    for name in shared:
        expected = theirs[name].ravel()
        tolerance = workload.tolerances[name] * np.abs(expected[np.isfinite(expected)]).max()
        wrong = 1 - np.isclose(ours[name].ravel(), expected, rtol=0, atol=tolerance).mean()
        if wrong > workload.outliers.get(name, 0):
            return f"{wrong:.2e} of `{name}` differs by more than {tolerance:.2e}"
    return None


def on_gpu(arrays: Arrays, *names: str) -> list[Any]:
    return to_torch(arrays, "cuda", *names)


def to_torch(arrays: Arrays, device: str, *names: str) -> list[Any]:
    import torch

    return [torch.from_numpy(arrays[name]).to(device) for name in names]


def torch_on_cpu(prepare: Callable[[Arrays, str], Run]) -> Peer:
    def on_cpu(arrays: Arrays) -> Run:
        import torch

        torch.set_num_threads(THREADS)
        run = prepare(arrays, "cpu")
        return lambda: {name: result.detach() for name, result in run().items()}

    return Peer("PyTorch", on_cpu)


def on_one_core(name: str, prepare: Callable[[Arrays], Run]) -> Peer:
    return Peer(name, prepare, one_core=True)
