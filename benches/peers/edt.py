"""The distance to the nearest occupied node of a volume."""

import numpy as np

from .workload import Arrays, Peer, Run, Workload


def inputs(scale: float) -> Arrays:
    """Sixty balls, which fill about a tenth of the volume."""
    size, random = round(256 * scale ** (1 / 3)), np.random.default_rng(0)
    z, y, x = np.ogrid[:size, :size, :size]
    occupied = np.zeros((size,) * 3, bool)
    for centre, radius in zip(random.random((60, 3)), random.uniform(0.03, 0.11, 60), strict=True):
        cz, cy, cx = centre * size
        occupied |= (x - cx) ** 2 < (radius * size) ** 2 - (z - cz) ** 2 - (y - cy) ** 2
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


WORKLOADS = [
    Workload(
        "edt",
        inputs,
        [Peer("CuPy", cupy_transform, "cupy")],
        [Peer("SciPy", scipy_transform)],
        {"distance": 1e-6},
    ),
]
