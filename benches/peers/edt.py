"""The distance to the nearest occupied node of a volume or a picture."""

import numpy as np

from .workload import Arrays, Peer, Run, Workload, on_one_core


def inputs(scale: float) -> Arrays:
    """Sixty balls, which fill about a tenth of the volume."""
    size, random = round(256 * scale ** (1 / 3)), np.random.default_rng(0)
    z, y, x = np.ogrid[:size, :size, :size]
    occupied = np.zeros((size,) * 3, bool)
    for centre, radius in zip(random.random((60, 3)), random.uniform(0.03, 0.11, 60), strict=True):
        cz, cy, cx = centre * size
        occupied |= (x - cx) ** 2 < (radius * size) ** 2 - (z - cz) ** 2 - (y - cy) ** 2
    return {"occupied": occupied.astype(np.int32)[None, None]}


def picture(scale: float) -> Arrays:
    """The same share of discs, in one large picture."""
    size, random = round(4096 * scale**0.5), np.random.default_rng(0)
    y, x = np.ogrid[:size, :size]
    occupied = np.zeros((size, size), bool)
    for cy, cx, radius in random.uniform([0, 0, 0.01], [1, 1, 0.035], (60, 3)) * size:
        occupied |= (x - cx) ** 2 < radius**2 - (y - cy) ** 2
    return {"occupied": occupied.astype(np.int32)[None, None]}


def cupy_transform(arrays: Arrays) -> Run:
    import cupy
    from cupyx.scipy.ndimage import distance_transform_edt

    free = cupy.asarray(arrays["occupied"][0, 0] == 0)
    return lambda: {"distance": distance_transform_edt(free, float64_distances=False)}


def scipy_transform(arrays: Arrays) -> Run:
    from scipy.ndimage import distance_transform_edt

    free = arrays["occupied"][0, 0] == 0
    return lambda: {"distance": distance_transform_edt(free)}


PEERS = [Peer("CuPy", cupy_transform, "cupy")], [on_one_core("SciPy", scipy_transform)]
WORKLOADS = [
    Workload("edt", inputs, *PEERS, {"distance": 1e-6}),
    Workload("edt-2d", picture, *PEERS, {"distance": 1e-6}),
]
