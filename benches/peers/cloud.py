"""The Chamfer loss and the neighbours of noisy samples of a knot. Each side builds its own tree."""

import numpy as np

from . import in_warp
from .mesh import knot
from .workload import THREADS, Array, Arrays, Peer, Run, Workload

POINTS = 16_384
NEIGHBOURS = 16
# A cube of 256 units holds 1,024 points, and passes all targets through shared memory.
BRUTE_FORCE = """
extern "C" __global__ void mean_square(const float3* own, const float3* other, int n, float* loss) {
    __shared__ float4 targets[1024];
    own += blockIdx.y * n + blockIdx.x * 1024 + threadIdx.x;
    other += blockIdx.y * n;
    float3 points[4] = {own[0], own[256], own[512], own[768]};
    float least[4] = {3e38f, 3e38f, 3e38f, 3e38f};
    for (const float3* end = other + n; other < end; other += 1024) {
        for (int slot = threadIdx.x; slot < 1024; slot += 256)
            targets[slot] = make_float4(other[slot].x, other[slot].y, other[slot].z, 0.f);
        __syncthreads();
        #pragma unroll 16
        for (int slot = 0; slot < 1024; slot++) {
            float4 target = targets[slot];
            #pragma unroll
            for (int turn = 0; turn < 4; turn++) {
                float3 p = points[turn];
                float x = p.x - target.x, y = p.y - target.y, z = p.z - target.z;
                least[turn] = fminf(least[turn], x * x + y * y + z * z);
            }
        }
        __syncthreads();
    }
    float sum = least[0] + least[1] + least[2] + least[3];
    for (int gap = 16; gap; gap /= 2) sum += __shfl_down_sync(~0u, sum, gap);
    if (threadIdx.x % 32 == 0) atomicAdd(loss + blockIdx.y, sum / n);
}
"""


def samples(rows: int, count: int, seed: int) -> Array:
    random = np.random.default_rng(seed)
    points = random.choice(knot()["vertices"][0], (rows, count))
    return np.asarray(random.normal(points, 0.01), np.float32)


def pairs(scale: float) -> Arrays:
    rows = max(1, round(32 * scale))
    return {"left": samples(rows, POINTS, 0), "right": samples(rows, POINTS, 1)}


def tiled_chamfer(arrays: Arrays) -> Run:
    import cupy

    kernel = cupy.RawKernel(BRUTE_FORCE, "mean_square")
    sides = [cupy.asarray(arrays[name]) for name in ("left", "right")]

    def run() -> Arrays:
        loss = cupy.zeros(len(sides[0]), np.float32)
        for own, other in (sides, sides[::-1]):
            kernel((POINTS // 1024, len(loss)), (256,), (own, other, np.int32(POINTS), loss))
        return {"loss": loss}

    return run


def scipy_chamfer(arrays: Arrays) -> Run:
    from scipy.spatial import KDTree

    def one_way(own: Array, other: Array) -> float:
        return float(np.mean(KDTree(other).query(own, workers=THREADS)[0] ** 2))

    rows = list(zip(arrays["left"], arrays["right"], strict=True))
    return lambda: {"loss": np.array([one_way(a, b) + one_way(b, a) for a, b in rows])}


def scipy_knn(arrays: Arrays) -> Run:
    from scipy.spatial import KDTree

    points = arrays["points"][0]
    return lambda: {"distance": KDTree(points).query(points, NEIGHBOURS, workers=THREADS)[0]}


def cupy_knn(arrays: Arrays) -> Run:
    import cupy
    from cupyx.scipy.spatial import KDTree

    points = cupy.asarray(arrays["points"][0])
    return lambda: {"distance": KDTree(points).query(points, k=NEIGHBOURS)[0]}


HASH_GRIDS = [
    in_warp.peer("cloud.knn", cell, name=f"Warp hash grid/{cell}", replays=False)
    for cell in (0.012, 0.016, 0.02, 0.025)
]
WORKLOADS = [
    Workload(
        "chamfer",
        pairs,
        [Peer("tiled CUDA", tiled_chamfer, "cupy")],
        [Peer("SciPy", scipy_chamfer)],
        {"loss": 1e-5},
        has_stock=False,
    ),
    Workload(
        "knn",
        lambda scale: {"points": samples(1, round(2**20 * scale), 0)},
        [Peer("CuPy KDTree", cupy_knn, "cupy"), *HASH_GRIDS],
        [Peer("SciPy", scipy_knn)],
        {"distance": 1e-5},
        has_stock=False,
    ),
]
