"""Times awkward inputs at ten times the leaves and ten times the queries."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable

import numpy as np
from safetensors.numpy import save_file

from . import bodies, cloud, mesh
from .__main__ import our_program
from .workload import Array, Arrays

LEAVES = 2000
QUERIES_PER_LEAF = 5


def wavy_ring(count: int) -> Array:
    turn = np.arange(count) * (2 * np.pi / count)
    points = (1 + 0.2 * np.sin(7 * turn)) * np.exp(1j * turn)
    return np.stack([points.real, points.imag], -1)


def queried(vertices: Array, shift: float = 0, dtype: type = np.float32) -> Arrays:
    """The segments of a ring in no order, with points and rays all round it."""
    random, shape = np.random.default_rng(0), (QUERIES_PER_LEAF * len(vertices), 2)
    ends = random.permutation(np.stack([vertices, np.roll(vertices, -1, 0)], 1)).reshape(-1, 2)
    arrays = {"vertices": ends + shift, "points": random.uniform(-1.3, 1.3, shape) + shift}
    arrays["directions"] = random.normal(size=shape)
    return {name: array[None].astype(dtype) for name, array in arrays.items()}


def road(count: int) -> Arrays:
    side = round((QUERIES_PER_LEAF * count) ** 0.5)
    arrays = {"vertices": wavy_ring(count), "widths": np.full(count, 0.1), "side": np.array(side)}
    arrays |= {"origin": np.full(2, -1.3), "spacing": np.full(2, 2.6 / side)}
    return {name: array[None].astype(np.float32) for name, array in arrays.items()}


def with_outlier(count: int) -> Arrays:
    vertices = wavy_ring(count)
    vertices[count // 3] = 1e9
    return queried(vertices)


def far_out(count: int) -> Arrays:
    return queried(wavy_ring(count), 1e9, np.float64)


def coincident(count: int) -> Arrays:
    return queried(np.tile(wavy_ring(4), (count // 4, 1)))


def spoilt_knot(count: int) -> Arrays:
    """Its faces are in no order, and one vertex is far away."""
    spokes = round((count / 16) ** 0.5)
    knot, queries = mesh.knot(count // 2 // spokes, spokes), QUERIES_PER_LEAF * count
    arrays = mesh.with_rays(mesh.with_points(knot, queries), queries)
    arrays["vertices"][0, 7] = 1e9
    return arrays | {"faces": np.random.default_rng(1).permutation(knot["faces"], 1)}


def spoilt_cloud(count: int) -> Arrays:
    points = cloud.samples(1, QUERIES_PER_LEAF * count, 0)
    points[0, 7] = 1e9
    return {"points": points}


def crowd(count: int) -> Arrays:
    """Four worlds, whose bodies lie anywhere on the terrain."""
    random = np.random.default_rng(5)
    places = random.uniform([-32, -32, 1], [32, 32, 5], (4, count, 3))
    turns = random.normal(size=(4, count, 4))
    poses = {"positions": places, "turns": turns / np.linalg.norm(turns, axis=-1, keepdims=True)}
    return bodies.worlds(1 / 256) | {name: a.astype(np.float32) for name, a in poses.items()}


CALLS = {
    "growth-road": "sdf::bake",
    "growth-nearest": "bvh::nearest",
    "growth-rays": "bvh::ray_cast",
    "mesh-nearest": "mesh::nearest",
    "mesh-rays": "mesh::ray_cast",
    "knn": "cloud::knn",
}
PLANAR = ["growth-nearest", "growth-rays"]
CASES: list[tuple[str, list[str], Callable[[int], Arrays]]] = [
    ("a road", ["growth-road"], road),
    ("a ring with one vertex 10⁹ away", PLANAR, with_outlier),
    ("a ring 10⁹ from the origin, in f64", PLANAR, far_out),
    ("copies of four segments", PLANAR, coincident),
    ("a knot with one vertex 10⁹ away", ["mesh-nearest", "mesh-rays"], spoilt_knot),
    ("a cloud with one point 10⁹ away", ["knn"], spoilt_cloud),
]
CROWDS = (2, 20, 200, 2000, 10_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="flex")
    parser.add_argument("--program", help="our side, if it is already built")
    options = parser.parse_args()
    program = options.program or our_program([options.device])

    def milliseconds(op: str, inputs: Arrays) -> float:
        with tempfile.NamedTemporaryFile() as file:
            save_file(inputs, file.name)
            command = [program, "--device", options.device, "--ours-only", op]
            return (
                float(json.loads(subprocess.check_output([*command, file.name]))["eager_us"]) / 1e3
            )

    print("| Input | Op | Small | Tenfold | Growth |\n|---|---|--:|--:|--:|")
    for name, ops, inputs in CASES:
        for op in ops:
            small, large = (milliseconds(op, inputs(count)) for count in (LEAVES, 10 * LEAVES))
            print(f"| {name} | `{CALLS[op]}` | {small:.1f} | {large:.1f} | {large / small:.0f}x |")
    print("\n| Bodies in a world | `scene::depth` |\n|--:|--:|")
    for count in CROWDS:
        print(f"| {count:,} | {milliseconds('depth', crowd(count)):.1f} |")


if __name__ == "__main__":
    main()
