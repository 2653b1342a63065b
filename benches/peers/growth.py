"""Times awkward inputs at ten times the leaves and ten times the queries."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable

import numpy as np
from safetensors.numpy import save_file

from .__main__ import our_program
from .workload import Array, Arrays

LEAVES = 2000
QUERIES_PER_LEAF = 5


def wavy_ring(count: int) -> Array:
    turn = np.arange(count) * (2 * np.pi / count)
    points = (1 + 0.2 * np.sin(7 * turn)) * np.exp(1j * turn)
    return np.stack([points.real, points.imag], -1)


def queried(vertices: Array, shift: float = 0, dtype: type = np.float32) -> Arrays:
    random, shape = np.random.default_rng(0), (QUERIES_PER_LEAF * len(vertices), 2)
    arrays = {"vertices": vertices + shift, "points": random.uniform(-1.3, 1.3, shape) + shift}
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


CASES: list[tuple[str, str, Callable[[int], Arrays]]] = [
    ("a road", "road", road),
    *[
        (name, op, inputs)
        for name, inputs in [
            ("one vertex 10⁹ away", with_outlier),
            ("a ring 10⁹ from the origin, in f64", far_out),
            ("copies of four segments", coincident),
        ]
        for op in ("nearest", "rays")
    ],
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="flex")
    parser.add_argument("--program", help="our side, if it is already built")
    options = parser.parse_args()
    program = options.program or our_program([options.device])

    def milliseconds(op: str, inputs: Arrays) -> float:
        with tempfile.NamedTemporaryFile() as file:
            save_file(inputs, file.name)
            command = [program, "--device", options.device, "--ours-only", f"growth-{op}"]
            return (
                float(json.loads(subprocess.check_output([*command, file.name]))["eager_us"]) / 1e3
            )

    print("| Input | Op | Small | Tenfold | Growth |\n|---|---|--:|--:|--:|")
    for name, op, inputs in CASES:
        small, large = (milliseconds(op, inputs(count)) for count in (LEAVES, 10 * LEAVES))
        called = {"road": "bake", "rays": "ray_cast"}.get(op, op)
        print(f"| {name} | `{called}` | {small:.1f} | {large:.1f} | {large / small:.0f}x |")


if __name__ == "__main__":
    main()
