"""The workloads at sizes that are odd, ragged, long or small, where a cliff would show."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from . import bvh, curve, edt, ndimage, rays, sdf
from .workload import Arrays, Peer, Run, Workload

ROUND: dict[str, Workload] = {
    each.name: each for family in (curve, sdf, bvh, rays, edt, ndimage) for each in family.WORKLOADS
}


def variant(name: str, family: str, inputs: Callable[[float], Arrays], **changes: Any) -> Workload:
    like = ROUND.get(family, ROUND["resample"])
    like = replace(like, cpu_peers=[], has_stock=False, size="other")
    return replace(like, name=name, family=family, inputs=inputs, **changes)


def numpy_resample(arrays: Arrays) -> Run:
    """A ragged loop is a full one that waits at its start."""
    points = arrays["loops"]
    if "counts" in arrays:
        is_real = np.arange(points.shape[1]) < arrays["counts"][:, None]
        points = np.where(is_real[..., None], points, points[:, :1])
    return curve.numpy_resample({"loops": points})


# The peers of these would have to be compiled again for each size.
BY_NUMPY: dict[str, Any] = {"gpu_peers": [], "reference": numpy_resample}
BY_STOCK: dict[str, Any] = {"gpu_peers": [], "has_stock": True}


def loops(rows: int, size: int) -> Callable[[float], Arrays]:
    return lambda scale: {"loops": curve.loops(max(1, round(rows * scale)), size)}


def ragged_loops(scale: float) -> Arrays:
    arrays = curve.inputs(scale)
    counts = np.random.default_rng(1).integers(2, 257, len(arrays["loops"]), np.int32)
    return arrays | {"counts": counts}


def long_loop(scale: float) -> Arrays:
    """A tenth of the longest that there can be."""
    return {"loops": curve.loops(1, round(1_600_000 * scale))}


def odd_rays(scale: float) -> Arrays:
    angles = np.linspace(-np.pi, np.pi, 61, endpoint=False, dtype=np.float32)
    return rays.inputs(scale * 64 / 61) | {"walls": bvh.walls(1031), "angles": angles}


def odd_nearest(scale: float) -> Arrays:
    return bvh.nearest_inputs(scale * 0.999) | {"walls": bvh.walls(1031)}


def small_picture(_scale: float) -> Arrays:
    arrays = ndimage.jittered(1, 1, (64, 64))
    return arrays | {"grid": ndimage.normalised(arrays["coordinates"])}


WORKLOADS = [
    variant("resample-odd", "resample", loops(65281, 257), **BY_NUMPY),
    variant("resample-ragged", "resample-ragged", ragged_loops, **BY_NUMPY),
    variant("resample-short", "resample", loops(2**20, 16), **BY_NUMPY),
    variant("resample-long", "resample", long_loop, **BY_NUMPY),
    variant("sdf-odd", "sdf", lambda scale: sdf.inputs(scale * 0.999, 129)),
    variant("sdf-coherent", "sdf", sdf.coherent_inputs),
    variant("nearest-odd", "nearest", odd_nearest, **BY_STOCK),
    variant("rays-odd", "rays", odd_rays, **BY_STOCK),
    variant("edt-odd", "edt", lambda scale: edt.inputs(scale * (257 / 256) ** 3)),
    variant("warp-1-odd", "warp-1", lambda scale: ndimage.volume(scale * (255 / 256) ** 3)),
    variant("zoom-3-odd", "zoom-3", lambda scale: ndimage.square(scale * (2047 / 2048) ** 2)),
    variant(
        "resample-small",
        "resample",
        lambda _: {"loops": curve.loops(16, 256)},
        gpu_peers=[Peer("PyTorch", curve.eager, "torch")],
        size="small",
    ),
    variant("sdf-small", "sdf", lambda _: sdf.inputs(2**-12), size="small"),
    variant("warp-2d-small", "warp-2d", small_picture, size="small"),
]
