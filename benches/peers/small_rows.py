"""Times brute force against the hierarchy on many small loops, to place the switch between them."""

import json
import subprocess
import sys
import tempfile

import numpy as np
from safetensors.numpy import save_file

from .__main__ import CPU_DEVICES, our_program
from .curve import loops

SIZES = (8, 16, 32, 64)


def microseconds(program: str, device: str, size: int, limit: int, casts: bool) -> float:
    """For 64 points or beams in each of many loops."""
    rows, random = 1024 if device in CPU_DEVICES else 65536, np.random.default_rng(0)
    inputs = {
        "loops": loops(rows, size),
        "points": random.uniform(-2, 2, (rows, 64, 2)).astype(np.float32),
        "poses": random.uniform(-0.5, 0.5, (rows, 1, 3)).astype(np.float32),
        "angles": np.linspace(-np.pi, np.pi, 64, endpoint=False, dtype=np.float32),
        "limit": np.array([limit], np.int32),
        "casts": np.array([casts], np.int32),
    }
    with tempfile.TemporaryDirectory() as folder:
        source = f"{folder}/inputs"
        save_file(inputs, source)
        command = [program, "--device", device, "--ours-only", "small-rows", source]
        times = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return float(times["replay_us"] or times["eager_us"])


def main(device: str) -> None:
    program = our_program([device])
    print("| Vertices | `nearest`: brute force / hierarchy | `lidar`: brute force / hierarchy |")
    print("|--:|--:|--:|")
    for size in SIZES:
        ratios = [
            microseconds(program, device, size, size, casts)
            / microseconds(program, device, size, 0, casts)
            for casts in (False, True)
        ]
        print(f"| {size} | {ratios[0]:.2f} | {ratios[1]:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
