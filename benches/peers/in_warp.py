"""The workloads in NVIDIA Warp. Those on meshes take a builder and the size of its leaves."""

from typing import Any

import numpy as np
import warp as wp

from .workload import Arrays, Run

wp.config.quiet = True
wp.set_module_options({"enable_backward": False})
FAR = 1.0e6
Points: Any = wp.array(dtype=wp.vec3)
Numbers: Any = wp.array(dtype=float)
Table: Any = wp.array2d(dtype=float)
Sixteen: Any = wp.types.vector(16, float)
Images: Any = wp.array3d(dtype=float)
Poses: Any = wp.array2d(dtype=wp.transform)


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


@wp.func
def signed_distance(mesh: wp.uint64, point: wp.vec3) -> wp.float32:
    found = wp.mesh_query_point_sign_winding_number(mesh, point, FAR)
    foot = wp.mesh_eval_position(mesh, found.face, found.u, found.v)
    return found.sign * wp.length(point - foot)


@wp.kernel
def unsigned_kernel(mesh: wp.uint64, queries: Points, results: Numbers) -> None:
    point = queries[wp.tid()]
    found = wp.mesh_query_point_no_sign(mesh, point, FAR)
    results[wp.tid()] = wp.length(point - wp.mesh_eval_position(mesh, found.face, found.u, found.v))


@wp.kernel
def signed_kernel(mesh: wp.uint64, queries: Points, results: Numbers) -> None:
    results[wp.tid()] = signed_distance(mesh, queries[wp.tid()])


@wp.kernel
def bake_kernel(mesh: wp.uint64, side: int, spacing: float, results: Numbers) -> None:
    n = wp.tid()
    node = wp.vec3(float(n % side), float(n // side % side), float(n // side // side))
    results[n] = signed_distance(mesh, node * spacing - wp.vec3(1.0))


@wp.kernel
def ray_kernel(mesh: wp.uint64, origins: Points, directions: Points, results: Numbers) -> None:
    hit = wp.mesh_query_ray(mesh, origins[wp.tid()], directions[wp.tid()], FAR)
    results[wp.tid()] = wp.where(hit.result, hit.t, wp.inf)


@wp.kernel
def gradient_kernel(mesh: wp.uint64, queries: Points, gradients: Points) -> None:
    point = queries[wp.tid()]
    found = wp.mesh_query_point_no_sign(mesh, point, FAR)
    away = wp.normalize(wp.mesh_eval_position(mesh, found.face, found.u, found.v) - point)
    weights = wp.vec3(found.u, found.v, 1.0 - found.u - found.v)
    for corner in range(3):
        vertex = wp.mesh_get_index(mesh, 3 * found.face + corner)
        wp.atomic_add(gradients, vertex, away * weights[corner])


def nearest(arrays: Arrays, builder: str, leaf: int) -> Run:
    queries = points(arrays, "points")
    return distances(unsigned_kernel, tree(arrays, builder, leaf), len(queries), queries)


def signed(arrays: Arrays, builder: str, leaf: int) -> Run:
    queries = points(arrays, "points")
    return distances(signed_kernel, tree(arrays, builder, leaf, True), len(queries), queries)


def bake(arrays: Arrays, builder: str, leaf: int) -> Run:
    side, spacing = int(arrays["side"][0]), float(arrays["spacing"][0, 0])
    return distances(bake_kernel, tree(arrays, builder, leaf, True), side**3, side, spacing)


def rays(arrays: Arrays, builder: str, leaf: int) -> Run:
    origins, directions = points(arrays, "origins"), points(arrays, "directions")
    return distances(ray_kernel, tree(arrays, builder, leaf), len(origins), origins, directions)


def build(arrays: Arrays, builder: str, leaf: int) -> Run:
    mesh = tree(arrays, builder, leaf)

    def run() -> dict[str, Any]:
        wp.Mesh(mesh.points, mesh.indices, None, False, builder, leaf)
        return {}

    return run


def refit(arrays: Arrays, builder: str, leaf: int) -> Run:
    mesh = tree(arrays, builder, leaf)
    return lambda: mesh.refit() or {}


def train(arrays: Arrays, builder: str, leaf: int) -> Run:
    mesh, queries = tree(arrays, builder, leaf), points(arrays, "points")
    gradients = wp.zeros_like(mesh.points)

    def run() -> dict[str, Any]:
        mesh.refit()
        gradients.zero_()
        wp.launch(gradient_kernel, len(queries), [mesh.id, queries, gradients])
        return {"by_vertices": gradients}

    return run


def surface(arrays: Arrays, builder: str, leaf: int) -> Run:
    from warp.geometry import IsoSurfaceMarchingCubes

    values = wp.array(arrays["values"][0, 0])
    return lambda: {"count": len(IsoSurfaceMarchingCubes.extract(values)[0])}


@wp.kernel
def depth_kernel(
    ground: wp.uint64, knot: wp.uint64, eyes: Poses, bodies: Poses, images: Images
) -> None:
    """A ray enters a body's tree only if it meets the unit ball round it."""
    world, v, u = wp.tid()
    eye, middle = eyes[world, 0], float(images.shape[1] - 1) / 2.0
    aim = wp.normalize(wp.vec3(middle + 0.5, middle - float(u), middle - float(v)))
    start, ray = wp.transform_get_translation(eye), wp.transform_vector(eye, aim)
    hit = wp.mesh_query_ray(ground, start, ray, 30.0)
    nearest = wp.where(hit.result, hit.t, 30.0)
    for number in range(bodies.shape[1]):
        body = bodies[world, number]
        back = start - wp.transform_get_translation(body)
        ahead = -wp.dot(back, ray)
        if wp.length_sq(back) < 1.0 + ahead * ahead and ahead > -1.0 and ahead < nearest + 1.0:
            undo = wp.quat_inverse(wp.transform_get_rotation(body))
            local = wp.quat_rotate(undo, back)
            hit = wp.mesh_query_ray(knot, local, wp.quat_rotate(undo, ray), nearest)
            nearest = wp.where(hit.result, hit.t, nearest)
    images[world, v, u] = nearest


def depth(arrays: Arrays, builder: str, leaf: int) -> Run:
    ground = {name.removeprefix("ground_"): a for name, a in arrays.items() if "ground_" in name}
    trees = tree(ground, builder, leaf), tree(arrays, builder, leaf)
    poses = [
        wp.array(np.dstack([arrays[places], arrays[turns]]), wp.transform)
        for places, turns in (("eyes", "eye_turns"), ("positions", "turns"))
    ]
    images = wp.zeros((len(poses[0]), 64, 64))

    def run() -> dict[str, Any]:
        wp.launch(depth_kernel, images.shape, [*(each.id for each in trees), *poses, images])
        return {"distance": images}

    return run


@wp.func
def swept(a: wp.vec2, b: wp.vec2, half: wp.vec2) -> wp.float32:
    """The signed area of a centred box that lies under an edge, less what every outline cancels."""
    left, right = wp.clamp(a[0], -half[0], half[0]), wp.clamp(b[0], -half[0], half[0])
    if left == right:
        return 0.0
    slope = (b[1] - a[1]) / (b[0] - a[0])
    first, last = a[1] + slope * (left - a[0]), a[1] + slope * (right - a[0])
    low, high = wp.min(first, last), wp.max(first, last)
    bottom, top = wp.clamp(low, -half[1], half[1]), wp.clamp(high, -half[1], half[1])
    mean = (bottom + top) / 2.0
    if top > bottom:
        mean += (top - bottom) / 2.0 * ((high - top) - (bottom - low)) / (high - low)
    return (left - right) * mean


@wp.kernel
def ball_kernel(boxes: Table, balls: Points) -> None:
    box = boxes[wp.tid()]
    balls[wp.tid()] = wp.vec3(box[0], box[1], wp.length(wp.vec2(box[2], box[3])) / 2.0)


@wp.kernel
def iou_kernel(boxes: Table, balls: Points, results: Table) -> None:
    """A pair ends early unless the circles round its boxes meet."""
    i, j = wp.tid()
    offset = wp.vec2(balls[j][0] - balls[i][0], balls[j][1] - balls[i][1])
    reach, iou = balls[i][2] + balls[j][2], float(0.0)  # noqa: UP018
    if wp.length_sq(offset) < reach * reach:
        own, other = boxes[i], boxes[j]
        east = wp.vec2(wp.cos(own[4]), wp.sin(own[4]))
        centre = wp.vec2(wp.dot(offset, east), offset[1] * east[0] - offset[0] * east[1])
        cos, sin = wp.cos(other[4] - own[4]) / 2.0, wp.sin(other[4] - own[4]) / 2.0
        x, y = wp.vec2(cos, sin) * other[2], wp.vec2(-sin, cos) * other[3]
        a, b, c, d = centre - x - y, centre + x - y, centre + x + y, centre - x + y
        half = wp.vec2(own[2], own[3]) / 2.0
        shared = swept(a, b, half) + swept(b, c, half) + swept(c, d, half) + swept(d, a, half)
        iou = shared / (own[2] * own[3] + other[2] * other[3] - shared)
    results[i, j] = iou


def iou(arrays: Arrays, builder: str, leaf: int) -> Run:
    boxes = wp.array(arrays["boxes"][0], float)
    balls, results = wp.zeros(len(boxes), wp.vec3), wp.zeros((len(boxes), len(boxes)))

    def run() -> dict[str, Any]:
        wp.launch(ball_kernel, len(boxes), [boxes, balls])
        wp.launch(iou_kernel, results.shape, [boxes, balls, results])
        return {"iou": results}

    return run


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
