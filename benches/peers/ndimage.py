"""Spline warps and zooms, in SciPy's default `constant` mode."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .workload import Array, Arrays, Peer, Run, Workload, on_one_core, to_torch, torch_on_cpu


def jittered(batch: int, channels: int, shape: tuple[int, ...]) -> Arrays:
    """The identity ± 1 voxel, kept inside the image so that every peer's boundary rule agrees."""
    random = np.random.default_rng(0)
    noise = random.random((batch, len(shape), *shape), np.float32) * 2 - 1
    coordinates = np.clip(np.indices(shape, np.float32) + noise, 0, shape[0] - 1)
    images = random.random((batch, channels, *shape), np.float32)
    return {"images": images, "coordinates": coordinates}


def normalised(coordinates: Array) -> Array:
    """The grid that `grid_sample` takes: x first, on the last axis, from -1 to 1."""
    grid = np.moveaxis(coordinates[:, ::-1], 1, -1) * np.float32(2 / (coordinates.shape[-1] - 1))
    return np.ascontiguousarray(grid - 1)


def volume(scale: float) -> Arrays:
    return jittered(1, 1, (round(256 * scale ** (1 / 3)),) * 3)


def pictures(scale: float) -> Arrays:
    arrays = jittered(max(1, round(16 * scale)), 3, (512, 512))
    return arrays | {"grid": normalised(arrays["coordinates"])}


def weighted(inputs: Callable[[float], Arrays]) -> Callable[[float], Arrays]:
    def with_weights(scale: float) -> Arrays:
        arrays = inputs(scale)
        weights = np.random.default_rng(1).random(arrays["images"].shape, np.float32)
        return arrays | {"weights": weights}

    return with_weights


def square(scale: float) -> Arrays:
    size = round(2048 * scale**0.5)
    return {"images": np.random.default_rng(0).random((1, 1, size, size), np.float32)}


def library(name: str) -> tuple[Any, Any]:
    """Its `ndimage`, and the function that moves an array to it."""
    if name == "SciPy":
        import scipy.ndimage

        return scipy.ndimage, np.asarray
    import cupy
    import cupyx.scipy.ndimage

    return cupyx.scipy.ndimage, cupy.asarray


def peer(name: str, prepare: Callable[[Arrays], Run]) -> Peer:
    return Peer(name, prepare, "cupy") if name == "CuPy" else on_one_core(name, prepare)


def warp(name: str, order: int) -> Peer:
    def prepare(arrays: Arrays) -> Run:
        ndimage, load = library(name)
        image, coordinates = load(arrays["images"][0, 0]), load(arrays["coordinates"][0])
        return lambda: {"value": ndimage.map_coordinates(image, coordinates, order=order)}

    return peer(name, prepare)


def zoom(name: str) -> Peer:
    def prepare(arrays: Arrays) -> Run:
        ndimage, load = library(name)
        image = load(arrays["images"][0, 0])
        return lambda: {"value": ndimage.zoom(image, 2, order=3)}

    return peer(name, prepare)


def scipy_planes(arrays: Arrays) -> Run:
    from scipy.ndimage import map_coordinates

    rows = list(zip(arrays["images"], arrays["coordinates"], strict=True))
    return lambda: {
        "value": [map_coordinates(plane, at, order=1) for image, at in rows for plane in image]
    }


def grid_sample(arrays: Arrays, device: str = "cuda") -> Run:
    import torch

    arrays = arrays | {"grid": normalised(arrays["coordinates"])}
    images, grid = to_torch(arrays, device, "images", "grid")
    weights = to_torch(arrays, device, "weights")[0] if "weights" in arrays else None

    def sample(images: Any, grid: Any) -> Any:
        return torch.nn.functional.grid_sample(images, grid, "bilinear", "zeros", True)

    def train() -> dict[str, Any]:
        tracked = [images.detach().requires_grad_(), grid.detach().requires_grad_()]
        by_images, by_grid = torch.autograd.grad((sample(*tracked) * weights).sum(), tracked)
        return {"by_images": by_images, "by_grid": by_grid}

    return train if weights is not None else lambda: {"value": sample(images, grid)}


TORCH = Peer("grid_sample", grid_sample, "torch")
# Normalised coordinates, and CuPy's positions in a zoom, are rounded to f32.
VALUE, GRADIENT = {"value": 5e-4}, {"by_images": 5e-4}
WORKLOADS = [
    Workload(
        "warp-1",
        volume,
        [warp("CuPy", 1), TORCH],
        [warp("SciPy", 1), torch_on_cpu(grid_sample)],
        VALUE,
    ),
    Workload("warp-3", volume, [warp("CuPy", 3)], [warp("SciPy", 3)], {"value": 2e-5}),
    Workload("zoom-3", square, [zoom("CuPy")], [zoom("SciPy")], VALUE),
    Workload("warp-1-train", weighted(volume), [TORCH], [torch_on_cpu(grid_sample)], GRADIENT),
    Workload(
        "warp-2d",
        pictures,
        [TORCH],
        [on_one_core("SciPy", scipy_planes), torch_on_cpu(grid_sample)],
        VALUE,
    ),
    Workload("warp-2d-train", weighted(pictures), [TORCH], [torch_on_cpu(grid_sample)], GRADIENT),
]
