"""Meshes in Warp. A peer takes a builder and the size of its leaves."""

from typing import Any

import warp as wp

from ..workload import Arrays, Run
from .common import FAR, Numbers, Points, distances, points, tree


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


def surface(arrays: Arrays) -> Run:
    from warp.geometry import IsoSurfaceMarchingCubes

    values = wp.array(arrays["values"][0, 0])
    return lambda: {"count": len(IsoSurfaceMarchingCubes.extract(values)[0])}
