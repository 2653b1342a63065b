"""Wall-clock times in microseconds, taken as `src/timing.rs` takes ours."""

import math
import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, cast

import numpy as np

from .workload import Array, Run

BATCH_SECONDS = 0.03
BATCHES = 7
SLOW_SECONDS = 0.3


def device_of(runtime: str) -> AbstractContextManager[object]:
    """Warp takes a GPU wherever there is one."""
    if runtime != "warp-cpu":
        return nullcontext()
    import warp

    return cast(AbstractContextManager[object], warp.ScopedDevice("cpu"))


def synchronizer(runtime: str) -> Callable[[], object]:
    if runtime == "torch":
        import torch

        return lambda: torch.cuda.synchronize()
    if runtime == "cupy":
        import cupy

        return lambda: cupy.cuda.runtime.deviceSynchronize()
    if runtime.startswith("warp"):
        import warp

        return lambda: warp.synchronize()
    return lambda: None


def eager(call: Callable[[], object], runtime: str) -> float:
    """The median over batches of calls, each batch ending in a sync. The call is warm."""
    synchronize = synchronizer(runtime)

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        synchronize()
        return (time.perf_counter() - start) / calls

    synchronize()
    once = batch(1)
    calls = math.ceil(BATCH_SECONDS / once)
    batches = 3 if once > SLOW_SECONDS else BATCHES
    return statistics.median(batch(calls) for _ in range(batches)) * 1e6


def replayed(run: Run, runtime: str) -> float | None:
    """The time of a captured graph, if the peer can be captured."""
    if runtime == "warp":
        import warp

        with warp.ScopedCapture() as capture:
            run()
        return eager(lambda: warp.capture_launch(capture.graph), runtime)
    if runtime != "torch":
        return None
    import torch

    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        run()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        run()
    return eager(graph.replay, runtime)


def to_numpy(result: Any, runtime: str) -> Array:
    if runtime == "torch":
        result = result.detach().cpu()
    elif runtime == "cupy":
        result = result.get()
    elif hasattr(result, "numpy"):
        result = result.numpy()
    return np.asarray(result)
