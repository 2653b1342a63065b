"""Depth images of posed knots on a terrain, and the overlaps of rotated boxes."""

import numpy as np

from . import in_warp
from .mesh import knot, row
from .workload import Arrays, Run, Workload, on_one_core

BODIES = 32


def terrain(nodes: int = 513) -> Arrays:
    """A rough square of ground, 64 m wide."""
    x, y = np.meshgrid(*[np.linspace(-32, 32, nodes)] * 2)
    heights = np.sin(x / 3) * np.cos(y / 4) + np.random.default_rng(2).uniform(0, 0.05, x.shape)
    corners = np.arange(x.size).reshape(x.shape)[:-1, :-1, None]
    faces = corners + np.array([0, nodes + 1, nodes, 0, 1, nodes + 1])
    return {
        "ground_vertices": row(np.stack([x, y, heights], -1)),
        "ground_faces": faces.reshape(1, -1, 3).astype(np.int32),
    }


def worlds(scale: float) -> Arrays:
    """Each world has a level camera, with most of its bodies in view."""
    random, count = np.random.default_rng(3), max(1, round(1024 * scale))
    eyes = np.dstack([random.uniform(-20, 20, (count, 1, 2)), np.full((count, 1), 2.5)])
    yaw = random.uniform(-np.pi, np.pi, (count, 1))
    offsets = np.exp(1j * (yaw + random.uniform(-1.2, 1.2, (count, BODIES))))
    offsets *= random.uniform(3, 12, offsets.shape)
    heights = random.uniform(-1, 2, offsets.shape)
    turns = random.normal(size=(count, BODIES, 4))
    arrays = {
        "eyes": eyes,
        "eye_turns": np.dstack([0 * yaw, 0 * yaw, np.sin(yaw / 2), np.cos(yaw / 2)]),
        "positions": eyes + np.dstack([offsets.real, offsets.imag, heights]),
        "turns": turns / np.linalg.norm(turns, axis=-1, keepdims=True),
    }
    return knot(128, 16) | terrain() | {name: a.astype(np.float32) for name, a in arrays.items()}


def boxes(scale: float) -> Arrays:
    """A box overlaps 2% of the others."""
    shape = (1, round(4096 * scale**0.5), 5)
    numbers = np.random.default_rng(4).uniform([0, 0, 3, 1, 0], [43, 43, 6, 2.5, np.pi], shape)
    return {"boxes": numbers.astype(np.float32)}


def shapely_iou(arrays: Arrays) -> Run:
    import shapely

    x, y, width, height, angle = arrays["boxes"][0].astype(float).T[..., None]
    own = (width * [-1, 1, 1, -1] + 1j * height * [-1, -1, 1, 1]) / 2
    corners = x + 1j * y + own * np.exp(1j * angle)
    outlines = shapely.polygons(np.dstack([corners.real, corners.imag]))

    def run() -> Arrays:
        left, right = shapely.STRtree(outlines).query(outlines, "intersects")
        shared = shapely.area(shapely.intersection(outlines[left], outlines[right]))
        areas, iou = shapely.area(outlines), np.zeros((len(outlines),) * 2)
        iou[left, right] = shared / (areas[left] + areas[right] - shared)
        return {"iou": iou}

    return run


WORKLOADS = [
    Workload(
        "depth",
        worlds,
        in_warp.on_trees("bodies.depth"),
        [in_warp.on_cpu("bodies.depth", "sah", 4)],
        {"distance": 1e-4},
        # Rounding decides whether a ray at a silhouette hits.
        {"distance": 1e-4},
        has_stock=False,
    ),
    Workload(
        "iou",
        boxes,
        [in_warp.peer("bodies.iou")],
        [in_warp.on_cpu("bodies.iou"), on_one_core("Shapely", shapely_iou)],
        {"iou": 2e-4},
        has_stock=False,
    ),
]
