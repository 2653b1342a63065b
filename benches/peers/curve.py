"""Resampling loops to as many points as they have."""

from typing import Any

import numpy as np
import shapely

from .workload import (
    Array,
    Arrays,
    Peer,
    Run,
    Workload,
    on_gpu,
    on_one_core,
    to_torch,
    torch_on_cpu,
)


def loops(rows: int, size: int) -> Array:
    """Star-shaped loops with uneven segments."""
    random = np.random.default_rng(0)
    angles = (np.arange(size) + random.random((rows, size), np.float32) * 0.9) * (2 * np.pi / size)
    radii = 1 + random.random((rows, size), np.float32) * (8 / size)
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], -1).astype(np.float32)


def inputs(scale: float) -> Arrays:
    return {"loops": loops(round(65536 * scale), 256)}


def train_inputs(scale: float) -> Arrays:
    arrays = inputs(scale)
    weights = np.random.default_rng(1).random(arrays["loops"].shape, np.float32) - np.float32(0.5)
    return arrays | {"weights": weights}


def torch_resample(points: Any) -> Any:
    import torch

    size = points.shape[1]
    chords = points.roll(-1, 1) - points
    lengths = chords.square().sum(-1).sqrt()
    ends = lengths.cumsum(1)
    targets = ends[:, -1:] * (torch.arange(size, device=points.device) / size)
    index = torch.searchsorted(ends, targets).clamp(max=size - 1)
    frac = 1 - (ends.gather(1, index) - targets) / lengths.gather(1, index)
    index = index[..., None].expand(-1, -1, 2)
    return points.gather(1, index) + frac[..., None] * chords.gather(1, index)


def compiled(arrays: Arrays) -> Run:
    import torch

    (points,) = on_gpu(arrays, "loops")
    resample = torch.compile(torch_resample, dynamic=False)
    return lambda: {"points": resample(points)}


def compiled_train(arrays: Arrays) -> Run:
    import torch

    points, weights = on_gpu(arrays, "loops", "weights")
    loss = torch.compile(lambda p: (torch_resample(p) * weights).sum(), dynamic=False)

    def run() -> dict[str, Any]:
        tracked = points.detach().requires_grad_()
        return {"by_loops": torch.autograd.grad(loss(tracked), tracked)[0]}

    return run


def eager(arrays: Arrays, device: str = "cuda") -> Run:
    (points,) = to_torch(arrays, device, "loops")
    return lambda: {"points": torch_resample(points)}


def eager_train(arrays: Arrays, device: str) -> Run:
    import torch

    points, weights = to_torch(arrays, device, "loops", "weights")

    def run() -> dict[str, Any]:
        tracked = points.detach().requires_grad_()
        loss = (torch_resample(tracked) * weights).sum()
        return {"by_loops": torch.autograd.grad(loss, tracked)[0]}

    return run


def locate(points: Array) -> tuple[Array, Array, Array, Array]:
    """All chords and their lengths, then each sample's segment and fraction, flat."""
    rows, size, _ = points.shape
    chords = (np.roll(points, -1, 1) - points).reshape(-1, 2)
    lengths = np.sqrt(chords[:, 0] ** 2 + chords[:, 1] ** 2)
    # One running sum through all rows allows one sorted search.
    arcs = np.concatenate([[0], np.cumsum(lengths, dtype=np.float64)])
    starts, totals = arcs[:-1:size, None], np.diff(arcs[::size])[:, None]
    targets = (starts + totals * (np.arange(size) / size)).ravel()
    index = np.searchsorted(arcs, targets, "right") - 1
    return chords, lengths, index, (targets - arcs[index]).astype(np.float32) / lengths[index]


def place(points: Array, chords: Array, index: Array, frac: Array) -> Array:
    starts: Array = points.reshape(-1, 2).take(index, 0)
    return np.asarray(starts + frac[:, None] * chords.take(index, 0))


def numpy_resample(arrays: Arrays) -> Run:
    def run() -> Arrays:
        chords, _, index, frac = locate(arrays["loops"])
        return {"points": place(arrays["loops"], chords, index, frac)}

    return run


def numpy_train(arrays: Arrays) -> Run:
    points, weights = arrays["loops"], arrays["weights"].reshape(-1, 2)
    rows, size, _ = points.shape

    def run() -> Arrays:
        chords, lengths, index, frac = locate(points)
        loss = np.vdot(place(points, chords, index, frac), weights)

        def by_segment(terms: Array) -> Array:
            return np.bincount(index, terms, rows * size).reshape(rows, size)

        tangents = chords / lengths[:, None]
        slide = np.einsum("ij,ij->i", weights, tangents.take(index, 0))
        common = slide.reshape(rows, size) @ (np.arange(size) / size - 1)
        tension = by_segment(slide).cumsum(1) + common[:, None] - by_segment(slide * frac)
        gradient = np.empty_like(points)
        for axis, weight in enumerate(weights.T):
            by_chord = by_segment(weight * frac) + tension * tangents[:, axis].reshape(rows, size)
            gradient[..., axis] = by_segment(weight) - by_chord + np.roll(by_chord, 1, 1)
        return {"by_loops": gradient, "loss": np.asarray(loss)}

    return run


def shapely_resample(arrays: Arrays) -> Run:
    rings = shapely.linearrings(arrays["loops"])[:, None]
    size = arrays["loops"].shape[1]

    def run() -> Arrays:
        samples = shapely.line_interpolate_point(rings, np.arange(size) / size, normalized=True)
        return {"points": shapely.get_coordinates(samples)}

    return run


WORKLOADS = [
    Workload(
        "resample",
        inputs,
        [Peer("torch.compile", compiled, "torch")],
        [
            on_one_core("NumPy", numpy_resample),
            on_one_core("Shapely", shapely_resample),
            torch_on_cpu(eager),
        ],
        {"points": 2e-5},
    ),
    Workload(
        "resample-train",
        train_inputs,
        [Peer("torch.compile", compiled_train, "torch")],
        [on_one_core("NumPy", numpy_train), torch_on_cpu(eager_train)],
        {"by_loops": 1e-3},
        # A sample within rounding of a vertex may take either segment, which moves its whole row.
        outliers={"by_loops": 0.02},
    ),
]
