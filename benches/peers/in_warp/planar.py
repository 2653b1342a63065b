"""Walls and outlines in Warp, which has trees of triangles alone. Those are built beforehand."""

from typing import Any

import numpy as np
import warp as wp

from ..bvh import segments
from ..workload import Array, Arrays, Run
from .common import FAR, Indices, Numbers, Points, Table, distances, points, tree
from .mesh import unsigned_kernel

Pairs: Any = wp.array(dtype=wp.vec2)
Places: Any = wp.array(dtype=wp.vec2d)
Spans: Any = wp.array(dtype=wp.vec2i)
Squares: Any = wp.array(dtype=wp.float64)
UP = np.array([0, 0, 1], np.float32)


def lifted(planar: Array) -> Array:
    return np.concatenate([planar, np.zeros_like(planar[..., :1])], -1)


def soup(corners: list[Array], builder: str, leaf: int) -> Any:
    vertices = np.stack(corners, 1).reshape(1, -1, 3)
    faces = np.arange(vertices.shape[1], dtype=np.int32)
    return tree({"vertices": vertices, "faces": faces}, builder, leaf)


def fins(arrays: Arrays, builder: str, leaf: int) -> Any:
    """A low triangle stands on each segment."""
    start, end = lifted(segments(arrays)).swapaxes(0, 1)
    return soup([start, end, (start + end) / 2 + UP / 10], builder, leaf)


def nearest(arrays: Arrays, builder: str, leaf: int) -> Run:
    queries = wp.array(lifted(arrays["points"][0]), wp.vec3)
    return distances(unsigned_kernel, fins(arrays, builder, leaf), len(queries), queries)


@wp.kernel
def pull_kernel(
    walls: wp.uint64, ring: int, queries: Points, weights: Numbers, sums: Pairs
) -> None:
    query = queries[wp.tid()]
    found = wp.mesh_query_point_no_sign(walls, query, FAR)
    toward = wp.normalize(wp.mesh_eval_position(walls, found.face, found.u, found.v) - query)
    pull = wp.vec2(toward[0], toward[1]) * weights[wp.tid()]
    # The third corner stands above the middle.
    share = (1.0 + found.v - found.u) / 2.0
    wp.atomic_add(sums, found.face, pull * (1.0 - share))
    wp.atomic_add(sums, found.face // ring * ring + (found.face + 1) % ring, pull * share)


def nearest_train(arrays: Arrays, builder: str, leaf: int) -> Run:
    """The gradient is fused with the search, and the loss itself is left out."""
    walls, (_, rings, ring, _) = fins(arrays, builder, leaf), arrays["walls"].shape
    queries = wp.array(lifted(arrays["points"][0]), wp.vec3)
    weights, sums = wp.array(arrays["weights"][0]), wp.zeros(rings * ring, wp.vec2)

    def run() -> dict[str, Any]:
        sums.zero_()
        wp.launch(pull_kernel, len(queries), [walls.id, ring, queries, weights, sums])
        return {"by_walls": sums}

    return run


@wp.kernel
def lidar_kernel(walls: wp.uint64, poses: Points, angles: Numbers, results: Table) -> None:
    car, beam = wp.tid()
    bearing = poses[car][2] + angles[beam]
    ray = wp.vec3(wp.cos(bearing), wp.sin(bearing), 0.0)
    hit = wp.mesh_query_ray(walls, wp.vec3(poses[car][0], poses[car][1], 0.0), ray, FAR)
    results[car, beam] = wp.where(hit.result, hit.t, wp.inf)


def rays(arrays: Arrays, builder: str, leaf: int) -> Run:
    """The plane of the beams cuts one upright triangle in each segment."""
    start, end = lifted(segments(arrays)).swapaxes(0, 1)
    walls = soup([start - UP, 2 * end - start - UP, start + UP], builder, leaf)
    poses, angles = points(arrays, "poses"), wp.array(arrays["angles"])
    results = wp.zeros((len(poses), len(angles)))

    def run() -> dict[str, Any]:
        wp.launch(lidar_kernel, results.shape, [walls.id, poses, angles, results])
        return {"distance": results}

    return run


@wp.kernel
def pairs_kernel(
    vertices: Places, joins: Indices, spans: Spans, tasks: Spans, rows: Indices, results: Squares
) -> None:
    """A unit takes one vertex past all segments of the other geometry of its pair."""
    task = tasks[wp.tid()]
    point, span, least = vertices[task[0]], spans[task[1]], wp.float64(1.0e300)
    for first in range(span[0], span[1]):
        if joins[first] != 0:
            start, chord = point - vertices[first], vertices[first + 1] - vertices[first]
            share = wp.dot(start, chord) / wp.max(wp.length_sq(chord), wp.float64(1.0e-300))
            rest = start - chord * wp.clamp(share, wp.float64(0.0), wp.float64(1.0))
            least = wp.min(least, wp.length_sq(rest))
    wp.atomic_min(results, rows[wp.tid()], wp.sqrt(least))


def pairs(arrays: Arrays) -> Run:
    """Brute force without crossings or containment. A pair and its reverse are worked out once."""
    starts = arrays["rings"][arrays["polygons"][arrays["geometries"]]]
    sides = np.sort(np.stack([arrays["left"], arrays["right"]], -1))
    distinct, which = np.unique(sides, axis=0, return_inverse=True)
    ways = np.c_[np.r_[distinct, distinct[:, ::-1]], np.tile(np.arange(len(distinct)), 2)]
    others, owners, rows = np.unique(ways, axis=0).T
    sizes = np.diff(starts)[owners]
    own = np.arange(sizes.sum()) + np.repeat(starts[owners] - sizes.cumsum() + sizes, sizes)
    joins = np.isin(np.arange(starts[-1]), arrays["rings"] - 1, invert=True)
    arguments = [
        wp.array(arrays["coordinates"], wp.vec2d),
        wp.array(joins.astype(np.int32), int),
        wp.array(np.c_[starts[:-1], starts[1:]], wp.vec2i),
        wp.array(np.c_[own, others.repeat(sizes)], wp.vec2i),
        wp.array(rows.repeat(sizes), int),
    ]
    # The least of a pair is the same in each call, so it is not reset.
    results = wp.full(len(distinct), 1e300, wp.float64)
    each = wp.indexedarray(results, [wp.array(which.ravel(), int)])

    def run() -> dict[str, Any]:
        wp.launch(pairs_kernel, len(own), [*arguments, results])
        return {"distance": each}

    return run
