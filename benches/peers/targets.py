"""The speed-ups over the fastest peer that the project holds itself to: a must, and an aim."""

ON_CUDA: dict[str, tuple[float, float]] = {
    "mesh-nearest": (2, 6),
    "mesh-signed": (3, 10),
    "mesh-bake": (5, 20),
    "mesh-rays": (1.2, 2.5),
    "mesh-build": (0.3, 1),
    "mesh-refit": (1, 1.5),
    "mesh-train": (1, 2),
    "surface": (3, 10),
    "depth": (1.3, 3),
    "iou": (1, 2),
    "chamfer": (3, 8),
    "knn": (2, 5),
    "resample": (3.2, 4.5),
    "resample-train": (2.3, 4),
    "sdf": (2.1, 3),
    "sdf-train": (2, 3),
    "nearest": (3.2, 5),
    "rays": (4.8, 7),
    "pairs": (1.2, 3),
    "edt": (2.5, 4),
    "warp-1": (1.35, 2),
    "warp-3": (4.8, 8),
    "zoom-3": (10, 20),
    "warp-1-train": (1.3, 2),
    "warp-2d": (1, 1.15),
    "warp-2d-train": (1.2, 2),
}
ON_CPU, OVER_EMBREE = (1, 3), (0.3, 0.7)
# These are the most that a time may be, over ours on CUDA and over that of default gradients.
ON_WGPU, DETERMINISTIC = (1.5, 1.2), (3, 1.5)
