"""What Warp's peers share."""

from typing import Any

import warp as wp

from ..workload import Arrays, Run

wp.config.log_level = wp.LOG_WARNING
wp.config.enable_backward = False
FAR = 1.0e6
Points: Any = wp.array(dtype=wp.vec3)
Numbers: Any = wp.array(dtype=float)
Indices: Any = wp.array(dtype=int)
Table: Any = wp.array2d(dtype=float)
Volume: Any = wp.array3d(dtype=float)


def tree(arrays: Arrays, builder: str, leaf: int, winds: bool = False) -> Any:
    faces = wp.array(arrays["faces"].ravel(), wp.int32)
    return wp.Mesh(points(arrays, "vertices"), faces, None, winds, builder, leaf)


def points(arrays: Arrays, name: str) -> Any:
    return wp.array(arrays[name][0], wp.vec3)


def distances(kernel: Any, mesh: Any, count: int, *arguments: Any) -> Run:
    results = wp.zeros(count)

    def run() -> dict[str, Any]:
        wp.launch(kernel, count, [mesh.id, *arguments, results])
        return {"distance": results}

    return run
