"""A trilinear value and its gradient in one Warp kernel."""

from typing import Any

import warp as wp

from ..workload import Arrays, Run
from .common import Numbers, Points, Volume, points


@wp.func
def edge(grid: Volume, x: int, y: int, z: int, share: float) -> wp.vec2:
    """The value along an edge in x, and its slope."""
    rise = grid[z, y, x + 1] - grid[z, y, x]
    return wp.vec2(grid[z, y, x] + rise * share, rise)


@wp.func
def face(grid: Volume, x: int, y: int, z: int, shares: wp.vec3) -> wp.vec3:
    front = edge(grid, x, y, z, shares[0])
    rise = edge(grid, x, y + 1, z, shares[0]) - front
    return wp.vec3(front[0] + rise[0] * shares[1], front[1] + rise[1] * shares[1], rise[0])


@wp.kernel
def sample_kernel(grid: Volume, queries: Points, values: Numbers, gradients: Points) -> None:
    query, top = queries[wp.tid()], grid.shape[0] - 2
    x, y = wp.clamp(int(query[0]), 0, top), wp.clamp(int(query[1]), 0, top)
    z = wp.clamp(int(query[2]), 0, top)
    shares = query - wp.vec3(float(x), float(y), float(z))
    below = face(grid, x, y, z, shares)
    rise = face(grid, x, y, z + 1, shares) - below
    mixed = below + rise * shares[2]
    values[wp.tid()] = mixed[0]
    gradients[wp.tid()] = wp.vec3(mixed[1], mixed[2], rise[0])


def sample(arrays: Arrays) -> Run:
    grid, queries = wp.array(arrays["values"][0, 0]), points(arrays, "points")
    values, gradients = wp.zeros(len(queries)), wp.zeros_like(queries)

    def run() -> dict[str, Any]:
        wp.launch(sample_kernel, len(queries), [grid, queries, values, gradients])
        return {"value": values, "gradient": gradients}

    return run
