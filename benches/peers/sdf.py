"""Trilinear sampling of a 128³ grid at random points."""

import itertools
from typing import Any

import numpy as np

from . import in_warp
from .workload import Array, Arrays, Peer, Run, Workload, on_one_core, to_torch, torch_on_cpu

SIZE = 128


def inputs(scale: float, size: int = SIZE) -> Arrays:
    random = np.random.default_rng(0)
    ball = np.linalg.norm(np.indices((size,) * 3) - 60.3, axis=0) - 40
    values = (ball + random.random(ball.shape)).astype(np.float32)
    points = random.random((1, round(2**24 * scale), 3), np.float32) * np.float32(size - 1)
    return {"values": values[None, None], "points": points}


def coherent_inputs(scale: float) -> Arrays:
    """Straight paths of 256 points, half a node apart, which bounce off the grid's faces."""
    arrays = inputs(scale / 256)
    directions = np.random.default_rng(1).normal(size=arrays["points"].shape).astype(np.float32)
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    steps = np.arange(256, dtype=np.float32)[:, None] / 2
    points = arrays["points"][0, :, None] + directions[0, :, None] * steps
    points = (SIZE - 1) - np.abs((SIZE - 1) - np.abs(points))
    return arrays | {"points": np.abs(points).reshape(1, -1, 3)}


def train_inputs(scale: float) -> Arrays:
    arrays = inputs(scale)
    weights = np.random.default_rng(1).random((1, arrays["points"].shape[1], 1), np.float32)
    return arrays | {"weights": weights}


def grid_sample(arrays: Arrays, device: str = "cuda") -> Run:
    """PyTorch is handed its own normalised coordinates, and its gradient is seeded to undo them."""
    import torch

    values, points = to_torch(arrays, device, "values", "points")
    unit = 2 / (values.shape[-1] - 1)
    normalised = (points * unit - 1)[:, None, None]
    seed = torch.full((1, 1, 1, 1, points.shape[1]), unit, device=device)

    def run() -> dict[str, Any]:
        tracked = normalised.detach().requires_grad_()
        value = torch.nn.functional.grid_sample(values, tracked, "bilinear", "border", True)
        return {"value": value, "gradient": torch.autograd.grad(value, tracked, seed)[0]}

    return run


def grid_sample_train(arrays: Arrays, device: str = "cuda") -> Run:
    import torch

    values, points, weights = to_torch(arrays, device, "values", "points", "weights")
    normalised = (points * (2 / (SIZE - 1)) - 1)[:, None, None]

    def run() -> dict[str, Any]:
        grid, tracked = values.detach().requires_grad_(), normalised.detach().requires_grad_()
        value = torch.nn.functional.grid_sample(grid, tracked, "bilinear", "border", True)
        loss = (value.flatten() * weights.flatten()).sum()
        by_values, by_normalised = torch.autograd.grad(loss, [grid, tracked])
        return {"by_values": by_values, "by_normalised_points": by_normalised}

    return run


def cells(arrays: Arrays) -> tuple[Array, Array]:
    """Each point's lowest corner, flat, and its x, y and z within the cell."""
    points = np.ascontiguousarray(arrays["points"][0].T)
    low = np.minimum(points.astype(np.int32), SIZE - 2)
    return low[0] + SIZE * (low[1] + SIZE * low[2]), points - low.astype(np.float32)


def trilinear(values: Array, first: Array, within: Array) -> tuple[Array, Array]:
    def along(axis: int, offset: int) -> list[Array]:
        """The value and its slopes along the axes up to `axis`."""
        if axis < 0:
            return [values.ravel()[offset:].take(first)]
        near, far = along(axis - 1, offset), along(axis - 1, offset + SIZE**axis)
        changes = [b - a for a, b in zip(near, far, strict=True)]
        mixed = [a + change * within[axis] for a, change in zip(near, changes, strict=True)]
        return [*mixed, changes[0]]

    value, *slopes = along(2, 0)
    return value, np.stack(slopes, -1)


def numpy_sample(arrays: Arrays) -> Run:
    def run() -> Arrays:
        value, gradient = trilinear(arrays["values"], *cells(arrays))
        return {"value": value, "gradient": gradient}

    return run


def scipy_value(arrays: Arrays) -> Run:
    from scipy import ndimage

    values, coordinates = arrays["values"][0, 0], arrays["points"][0].T[::-1].copy()
    return lambda: {"value": ndimage.map_coordinates(values, coordinates, order=1, mode="nearest")}


def numpy_train(arrays: Arrays) -> Run:
    weights = arrays["weights"].ravel()

    def run() -> Arrays:
        first, within = cells(arrays)
        value, gradient = trilinear(arrays["values"], first, within)
        by_values = np.zeros(SIZE**3, np.float32)
        sides = [1 - within, within]
        for x, y, z in itertools.product((0, 1), repeat=3):
            terms = weights * sides[x][0] * sides[y][1] * sides[z][2]
            np.add.at(by_values[x + SIZE * (y + SIZE * z) :], first, terms)
        by_points = gradient * weights[:, None]
        return {"by_values": by_values, "by_points": by_points, "loss": value @ weights}

    return run


WORKLOADS = [
    Workload(
        "sdf",
        inputs,
        [Peer("grid_sample", grid_sample, "torch"), in_warp.peer("sdf.sample")],
        [
            on_one_core("NumPy", numpy_sample),
            on_one_core("SciPy, value alone", scipy_value),
            torch_on_cpu(grid_sample),
            in_warp.on_cpu("sdf.sample"),
        ],
        {"value": 1e-5, "gradient": 1e-4},
        # Normalising moves a few points across a cell's face.
        outliers={"gradient": 1e-4},
    ),
    Workload(
        "sdf-train",
        train_inputs,
        [Peer("grid_sample", grid_sample_train, "torch")],
        [on_one_core("NumPy", numpy_train), torch_on_cpu(grid_sample_train)],
        {"by_values": 1e-4, "by_points": 1e-4},
    ),
]
