"""Neighbours by Warp's hash grid."""

from typing import Any

import warp as wp

from ..workload import Arrays, Run
from .common import FAR, Points, Table, points

Sixteen: Any = wp.types.vector(16, float)


@wp.kernel
def knn_kernel(grid: wp.uint64, cloud: Points, cell: float, results: Table) -> None:
    """The reach doubles until it holds 16 points. No indices are kept, which favours this peer."""
    own = wp.hash_grid_point_id(grid, wp.tid())
    point, reach = cloud[own], float(cell)
    squares = Sixteen(FAR)
    while squares[15] == FAR:
        squares = Sixteen(FAR)
        for other in wp.hash_grid_query(grid, point, reach):
            square = wp.length_sq(cloud[other] - point)
            if square < wp.min(squares[15], reach * reach):
                for place in range(16):
                    held = squares[place]
                    squares[place] = wp.min(held, square)
                    square = wp.max(held, square)
        reach *= 2.0
    for place in range(16):
        results[own, place] = wp.sqrt(squares[place])


def knn(arrays: Arrays, cell: float) -> Run:
    cloud = points(arrays, "points")
    grid, results = wp.HashGrid(256, 256, 128), wp.zeros((len(cloud), 16))

    def run() -> dict[str, Any]:
        grid.build(cloud, cell)
        wp.launch(knn_kernel, len(cloud), [grid.id, cloud, cell, results])
        return {"distance": results}

    return run
