"""Finds the hardware limit that binds a CUDA workload, with Nsight Compute."""

import csv
import subprocess
from typing import Any

DURATION = "gpu__time_duration.sum"
ACTIVE_UNITS = "smsp__thread_inst_executed_per_inst_executed.ratio"
OCCUPANCY = "sm__warps_active.avg.pct_of_peak_sustained_active"
LIMITS = {
    "DRAM": "dram__throughput.avg.pct_of_peak_sustained_elapsed",
    "L2": "lts__throughput.avg.pct_of_peak_sustained_elapsed",
    "L1": "l1tex__throughput.avg.pct_of_peak_sustained_elapsed",
    "instructions": "sm__throughput.avg.pct_of_peak_sustained_elapsed",
}


def our_kernels(command: list[str]) -> list[dict[str, float]]:
    """The metrics of each kernel of ours that the command launches, in order."""
    options = ["--csv", "--clock-control", "none", "--cache-control", "none"]
    options += ["--kernel-name", "regex:^(item|team)_kernel"]
    options += ["--metrics", ",".join([DURATION, ACTIVE_UNITS, OCCUPANCY, *LIMITS.values()])]
    report = subprocess.run(["ncu", *options, *command], check=True, capture_output=True, text=True)
    kernels: dict[str, dict[str, float]] = {}
    for row in csv.DictReader(line for line in report.stdout.splitlines() if line.startswith('"')):
        value = float(row["Metric Value"].replace(",", ""))
        kernels.setdefault(row["ID"], {})[row["Metric Name"]] = value
    return list(kernels.values())


def longest_kernel(command: list[str]) -> dict[str, Any]:
    """Of one call, without its setup: each kernel's time, and how the longest uses the card."""
    setup = our_kernels([*command, "--setup-only"])
    kernels = our_kernels([*command, "--once"])[len(setup) :]
    longest = max(kernels, key=lambda metrics: metrics[DURATION])
    limit = max(LIMITS, key=lambda name: longest[LIMITS[name]])
    return {
        "kernels_us": [round(metrics[DURATION] / 1e3) for metrics in kernels],
        "limit": limit,
        "percent": longest[LIMITS[limit]],
        "active_units": longest[ACTIVE_UNITS],
        "occupancy": longest[OCCUPANCY],
    }
