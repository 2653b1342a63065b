"""Queries on a knotted tube, and the surface of a gyroid."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import in_warp
from .workload import Array, Arrays, Peer, Run, Workload, on_one_core


def knot(rings: int = 1024, spokes: int = 128) -> Arrays:
    """A closed tube with bumps, round a trefoil within the unit ball."""
    along = np.arange(rings)[:, None] * (2 * np.pi / rings)
    around = np.arange(spokes) * (2 * np.pi / spokes)
    reach, turn = 2 + np.cos(3 * along), np.exp(2j * along)
    plan, heading = reach * turn, (2j * reach - 3 * np.sin(3 * along)) * turn
    spine = np.stack([plan.real, plan.imag, np.sin(3 * along)], -1)
    forward = np.stack([heading.real, heading.imag, 3 * np.cos(3 * along)], -1)
    right = np.stack([heading.imag, -heading.real, 0 * along], -1) / np.abs(heading)[..., None]
    down = np.cross(forward / np.linalg.norm(forward, axis=-1, keepdims=True), right)
    radius = 0.45 + 0.06 * np.sin(40 * along) * np.sin(5 * around)
    spoke = right * np.cos(around)[:, None] + down * np.sin(around)[:, None]
    vertices = (spine + radius[..., None] * spoke) / 3.6
    own = np.arange(rings * spokes).reshape(rings, spokes)
    ahead, beside, across = (np.roll(own, -1, axes) for axes in (0, 1, (0, 1)))
    faces = np.stack([own, across, ahead, own, beside, across], -1)
    return {"vertices": row(vertices), "faces": faces.reshape(1, -1, 3).astype(np.int32)}


def row(points: Array) -> Array:
    return points.reshape(1, -1, 3).astype(np.float32)


def with_points(mesh: Arrays, count: int) -> Arrays:
    """Half lie near the surface and half anywhere in the box, in no order."""
    random = np.random.default_rng(0)
    near = random.choice(mesh["vertices"][0], count // 2) + random.normal(0, 0.01, (count // 2, 3))
    points = np.concatenate([near, random.uniform(-1, 1, (count - count // 2, 3))])
    return mesh | {"points": row(random.permutation(points))}


def point_inputs(scale: float) -> Arrays:
    return with_points(knot(), round(2**22 * scale))


def train_inputs(scale: float) -> Arrays:
    return with_points(knot(256, 32), round(2**18 * scale))


def bake_inputs(scale: float) -> Arrays:
    side = round(256 * scale ** (1 / 3))
    place = {"origin": np.full((1, 3), -1.0), "spacing": np.full((1, 3), 2 / (side - 1))}
    place["side"] = np.array([side])
    return knot() | {name: array.astype(np.float32) for name, array in place.items()}


def with_rays(mesh: Arrays, count: int, reach: Any = (1, 1, 0.4)) -> Arrays:
    """From anywhere in the box towards anywhere within `reach`, which is by default the knot's."""
    origins, targets = np.random.default_rng(1).uniform(-1, 1, (2, count, 3))
    chords = targets * reach - origins
    directions = chords / np.linalg.norm(chords, axis=-1, keepdims=True)
    return mesh | {"origins": row(origins), "directions": row(directions)}


def ray_inputs(scale: float) -> Arrays:
    return with_rays(knot(), round(2**22 * scale))


def gyroid(scale: float) -> Arrays:
    side = round(256 * scale ** (1 / 3))
    x, y, z = np.meshgrid(*[np.arange(side) * (6 * np.pi / side)] * 3, sparse=True)
    values = np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x) + 0.01
    return {"values": values[None, None].astype(np.float32)}


def igl_distance(arrays: Arrays, signed: bool) -> Run:
    import igl

    vertices, faces = arrays["vertices"][0].astype(float), arrays["faces"][0].astype(np.int64)
    if "points" in arrays:
        points = arrays["points"][0].astype(float)
    else:
        nodes = np.indices([int(arrays["side"][0])] * 3)[::-1].reshape(3, -1).T
        points = arrays["origin"] + nodes * arrays["spacing"].astype(float)
    tree = igl.AABB()
    tree.init(vertices, faces)

    def run() -> Arrays:
        distance = np.sqrt(tree.squared_distance(vertices, faces, points)[0])
        if signed:
            distance[np.abs(igl.fast_winding_number(vertices, faces, points)) > 0.5] *= -1
        return {"distance": distance}

    return run


def embree_rays(arrays: Arrays) -> Run:
    from embreex import mesh_construction, rtcore_scene

    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, arrays["vertices"][0], arrays["faces"][0])

    def run() -> Arrays:
        hits = scene.run(arrays["origins"][0], arrays["directions"][0], output=1)
        return {"distance": np.where(hits["primID"] < 0, np.inf, hits["tfar"])}

    return run


def skimage_surface(arrays: Arrays) -> Run:
    from skimage.measure import marching_cubes

    return lambda: {
        "count": np.array(len(marching_cubes(arrays["values"][0, 0], 0, method="lorensen")[0]))
    }


def workload(
    name: str,
    inputs: Callable[[float], Arrays],
    gpu: list[Peer],
    cpu: list[Peer],
    **tolerances: float,
) -> Workload:
    # A ray that grazes, and the face that a gradient goes to in a tie, are rounding's to decide.
    outliers = {"mesh-rays": {"distance": 1e-4}, "mesh-train": {"by_vertices": 1e-2}}.get(name, {})
    return Workload(name, inputs, gpu, cpu, tolerances, outliers, has_stock=False)


UNSIGNED = [Peer("libigl", partial(igl_distance, signed=False))]
SIGNED = [Peer("libigl", partial(igl_distance, signed=True))]
EMBREE = [on_one_core("Embree", embree_rays)]
SKIMAGE = [on_one_core("scikit-image", skimage_surface)]
# Warp's third builder gives no winding numbers.
WINDING = ("lbvh", "sah")
warp, on_cpu = in_warp.on_trees, in_warp.on_cpu_trees
WORKLOADS = [
    workload("mesh-nearest", point_inputs, warp("mesh.nearest"), UNSIGNED, distance=1e-4),
    workload("mesh-signed", point_inputs, warp("mesh.signed", WINDING), SIGNED, distance=1e-4),
    workload("mesh-bake", bake_inputs, warp("mesh.bake", WINDING), SIGNED, distance=1e-4),
    workload("mesh-rays", ray_inputs, warp("mesh.rays"), EMBREE, distance=1e-4),
    workload(
        "mesh-build",
        lambda _: knot(),
        warp("mesh.build", ("lbvh", "cubql"), False),
        on_cpu("mesh.build"),
    ),
    workload("mesh-refit", lambda _: knot(), warp("mesh.refit", ("lbvh",)), on_cpu("mesh.refit")),
    workload(
        "mesh-train", train_inputs, warp("mesh.train"), on_cpu("mesh.train"), by_vertices=1e-2
    ),
    workload("surface", gyroid, [in_warp.peer("mesh.surface", replays=False)], SKIMAGE, count=0),
]
