"""The workloads at unusual sizes and on real meshes, where a cliff would show."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from . import bodies, bvh, cloud, curve, edt, mesh, ndimage, rays, sdf
from .workload import Arrays, Peer, Run, Workload

ROUND: dict[str, Workload] = {
    each.name: each
    for family in (curve, sdf, bvh, rays, edt, ndimage, mesh, bodies, cloud)
    for each in family.WORKLOADS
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


def real_mesh(name: str) -> Arrays:
    """A file of the folder that `MESHES` names, scaled to fill the box from -1 to 1."""
    path = Path(os.environ.get("MESHES", "meshes")) / name
    if not path.exists():
        raise FileNotFoundError(f"set MESHES to a folder that has {name}")
    import trimesh

    loaded = trimesh.load_mesh(path)
    vertices = (loaded.vertices - loaded.bounds.mean(0)) * (2 / loaded.extents.max())
    return {"vertices": mesh.row(vertices), "faces": np.array([loaded.faces], np.int32)}


def points_near(name: str) -> Callable[[float], Arrays]:
    return lambda scale: mesh.with_points(real_mesh(name), round(4_000_037 * scale))


def rays_at(name: str) -> Callable[[float], Arrays]:
    def inputs(scale: float) -> Arrays:
        arrays = real_mesh(name)
        return mesh.with_rays(arrays, round(4_000_037 * scale), arrays["vertices"][0].max(0))

    return inputs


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
    variant("mesh-nearest-scan", "mesh-nearest", points_near("demosthenes.obj")),
    variant("mesh-nearest-link", "mesh-nearest", points_near("panda_link1.obj")),
    variant("mesh-rays-scan", "mesh-rays", rays_at("demosthenes.obj")),
    variant("mesh-rays-head", "mesh-rays", rays_at("g1_head.stl")),
    variant("iou-odd", "iou", lambda scale: bodies.boxes(scale * (4093 / 4096) ** 2)),
    variant(
        "knn-odd", "knn", lambda scale: {"points": cloud.samples(1, round(1_050_011 * scale), 0)}
    ),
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
