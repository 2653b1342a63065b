"""Queries against the two walls of a circuit."""

from typing import Any

import numpy as np
import shapely

from . import in_warp
from .workload import Array, Arrays, Peer, Run, Workload, on_gpu, on_one_core


def circuit(angles: Array, offset: Array | float) -> Array:
    """Points `offset` metres to the outside of a winding centreline."""

    def centre(angles: Array) -> Array:
        waves = 110 * np.sin(3 * angles) + 60 * np.sin(7 * angles + 1) + 15 * np.sin(13 * angles)
        return np.asarray((500 + waves) * np.exp(1j * angles))

    tangents = centre(angles + 1e-6) - centre(angles - 1e-6)
    points = centre(angles) - 1j * offset * tangents / np.abs(tangents)
    return np.stack([points.real, points.imag], -1).astype(np.float32)


def walls(vertices: int = 1024) -> Array:
    angles = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    return np.stack([circuit(angles, 6), circuit(angles, -6)])[None]


def nearest_inputs(scale: float) -> Arrays:
    low, high = walls().min((0, 1, 2)), walls().max((0, 1, 2))
    points = np.random.default_rng(0).uniform(low, high, (1, round(2**20 * scale), 2))
    return {"walls": walls(), "points": points.astype(np.float32)}


def segments(arrays: Arrays) -> Array:
    """`[S, 2, 2]`: the ends of every segment."""
    rings = arrays["walls"][0]
    return np.stack([rings, np.roll(rings, -1, 1)], 2).reshape(-1, 2, 2)


def segment_columns(arrays: Arrays) -> Arrays:
    starts, ends = segments(arrays).transpose(1, 2, 0)
    return {"starts": starts.copy(), "chords": np.ascontiguousarray(ends - starts)}


def squared_distances(points: Any, starts: Any, chords: Any) -> Any:
    x, y = points[:, :1] - starts[0], points[:, 1:] - starts[1]
    inverse = 1 / (chords[0] ** 2 + chords[1] ** 2)
    t = ((x * chords[0] + y * chords[1]) * inverse).clip(0, 1)
    return (x - t * chords[0]) ** 2 + (y - t * chords[1]) ** 2


def compiled_nearest(arrays: Arrays) -> Run:
    """The distance alone, which is the least that the peer could be asked for."""
    import torch

    points, starts, chords = on_gpu(arrays | segment_columns(arrays), "points", "starts", "chords")

    def nearest(points: Any) -> dict[str, Any]:
        return {"distance": squared_distances(points, starts, chords).amin(1).sqrt()}

    compiled = torch.compile(nearest, dynamic=False)
    return lambda: compiled(points[0])


def numpy_nearest(arrays: Arrays) -> Run:
    columns, points = segment_columns(arrays), arrays["points"][0]

    def run() -> Arrays:
        chunks = np.array_split(points, max(1, len(points) // 32))
        least = [squared_distances(chunk, **columns).min(1) for chunk in chunks]
        return {"distance": np.sqrt(np.concatenate(least))}

    return run


def shapely_nearest(arrays: Arrays) -> Run:
    lines, points = shapely.linestrings(segments(arrays)), shapely.points(arrays["points"][0])

    def run() -> Arrays:
        found = shapely.STRtree(lines).query_nearest(
            points, return_distance=True, all_matches=False
        )
        return {"distance": found[1]}

    return run


def train_inputs(scale: float) -> Arrays:
    arrays = nearest_inputs(scale)
    weights = np.random.default_rng(1).random(arrays["points"].shape[:2], np.float32)
    return arrays | {"weights": weights - np.float32(0.5)}


WORKLOADS = [
    Workload(
        "nearest",
        nearest_inputs,
        [Peer("torch.compile", compiled_nearest, "torch"), *in_warp.on_trees("planar.nearest")],
        [
            on_one_core("NumPy", numpy_nearest),
            on_one_core("Shapely", shapely_nearest),
            *in_warp.on_cpu_trees("planar.nearest"),
        ],
        {"distance": 1e-5},
    ),
    Workload(
        "nearest-train",
        train_inputs,
        in_warp.on_trees("planar.nearest_train"),
        in_warp.on_cpu_trees("planar.nearest_train"),
        {"by_walls": 1e-2},
        # Rounding decides which of two segments at nearly one distance gets a point's gradient.
        outliers={"by_walls": 1e-2},
    ),
]
