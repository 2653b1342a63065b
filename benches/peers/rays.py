"""Lidar from poses on a circuit."""

from typing import Any

import numpy as np
import shapely

from . import in_warp
from .bvh import circuit, segment_columns, segments, walls
from .workload import Arrays, Peer, Run, Workload, on_gpu, on_one_core

BEAMS = 64


def inputs(scale: float) -> Arrays:
    random, count = np.random.default_rng(0), round(65536 * scale)
    positions = circuit(random.uniform(0, 2 * np.pi, count), random.uniform(-5, 5, count))
    poses = np.column_stack([positions, random.uniform(-np.pi, np.pi, count)])
    angles = np.linspace(-np.pi, np.pi, BEAMS, endpoint=False, dtype=np.float32)
    return {"walls": walls(), "poses": poses.astype(np.float32)[None], "angles": angles}


def meetings(poses: Any, dx: Any, dy: Any, starts: Any, chords: Any) -> tuple[Any, Any]:
    """`[poses, beams, segments]`: the distance to each segment's line, and whether it is a hit."""
    x, y = starts[0] - poses[:, 0, None, None], starts[1] - poses[:, 1, None, None]
    inverse = 1 / (dx * chords[1] - dy * chords[0])
    along, t = (x * chords[1] - y * chords[0]) * inverse, (x * dy - y * dx) * inverse
    return along, (along >= 0) & (t >= 0) & (t <= 1)


def compiled_rays(arrays: Arrays) -> Run:
    """The distance alone, which is the least that the peer could be asked for."""
    import torch

    columns = arrays | segment_columns(arrays)
    poses, angles, starts, chords = on_gpu(columns, "poses", "angles", "starts", "chords")

    @torch.compile(dynamic=False)  # type: ignore[untyped-decorator]
    def first_hits(poses: Any, dx: Any, dy: Any) -> Any:
        along, hits = meetings(poses, dx, dy, starts, chords)
        return torch.where(hits, along, torch.inf).amin(2)

    def run() -> dict[str, Any]:
        # Outside the compiled part, so that it is not redone for every segment.
        headings = (poses[0, :, 2:] + angles)[..., None]
        return {"distance": first_hits(poses[0], headings.cos(), headings.sin())}

    return run


def numpy_rays(arrays: Arrays) -> Run:
    columns = segment_columns(arrays)

    def first_hits(pose: Any) -> Any:
        headings = (pose[:, 2:] + arrays["angles"])[..., None]
        with np.errstate(divide="ignore", invalid="ignore"):
            along, hits = meetings(pose, np.cos(headings), np.sin(headings), **columns)
        return np.where(hits, along, np.inf).min(2)

    return lambda: {"distance": np.array([first_hits(pose[None]) for pose in arrays["poses"][0]])}


def shapely_rays(arrays: Arrays) -> Run:
    """Shapely's tree finds the segments that each beam meets, and NumPy the nearest of them."""
    ends, poses = segments(arrays).astype(np.float64), arrays["poses"][0].astype(np.float64)
    lines = shapely.linestrings(ends)

    def run() -> Arrays:
        tree = shapely.STRtree(lines)
        headings = (poses[:, 2:] + arrays["angles"]).ravel()
        origins = poses[:, :2].repeat(BEAMS, 0)
        directions = np.stack([np.cos(headings), np.sin(headings)], -1)
        distances = np.full(len(origins), np.inf)
        # Short beams have small boxes, so each length is tried only on those that still miss.
        for reach in (16, 64, 2048):
            due = np.flatnonzero(np.isinf(distances))
            tips = origins[due] + reach * directions[due]
            found = tree.query(shapely.linestrings(np.stack([origins[due], tips], 1)), "intersects")
            beams, met = due[found[0]], ends[found[1]]
            normals = (met[:, 1] - met[:, 0])[:, ::-1] * [-1, 1]
            gaps = ((met[:, 0] - origins[beams]) * normals).sum(1)
            np.minimum.at(distances, beams, gaps / (directions[beams] * normals).sum(1))
        return {"distance": distances}

    return run


WORKLOADS = [
    Workload(
        "rays",
        inputs,
        [Peer("torch.compile", compiled_rays, "torch"), *in_warp.on_trees("planar.rays")],
        [
            on_one_core("NumPy", numpy_rays),
            on_one_core("Shapely", shapely_rays),
            *in_warp.on_cpu_trees("planar.rays"),
        ],
        {"distance": 1e-4},
        # Rounding decides grazing beams, and brute force lets a few slip between segments.
        outliers={"distance": 1e-4},
    ),
]
