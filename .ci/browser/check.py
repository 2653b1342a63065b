"""Fails if Chromium refuses one of our kernels in the given log of CubeCL's compilations."""

import re
import sys
from pathlib import Path

from chromium import refusals

ENTRY = re.compile(
    r"name: (.*?)\nid: .*?\n```wgsl\n(.*)\n```\n\[END_KERNEL_COMPILATION\]", re.DOTALL
)
# No browser has these, so there a tensor of one is refused before any kernel is compiled.
WIDE_TYPE = re.compile(r"var<storage.*\b[fiu]64\b")
# An op works in f64 only if it is given such a tensor, though not all of its kernels bind that one.
WIDE_OP = re.compile(r"<f64,")
# What the page says of a kernel for f16 tensors, where the adapter has none.
NO_HALVES = "no f16"


def our_kernels(log: Path) -> dict[str, str]:
    """The name of each distinct source."""
    names = {}
    for entry in log.read_text(encoding="utf-8").split("[START_KERNEL_COMPILATION]")[1:]:
        found = ENTRY.search(entry)
        if found is None:
            raise SystemExit(f"{log} has an entry that is cut, or is not WGSL:\n{entry[:500]}")
        if "burn_geometry_kernels" in found[1]:
            names[found[2]] = re.sub(r"\s|burn_geometry_kernels::", "", found[1])
    return names


def main() -> None:
    names = our_kernels(Path(sys.argv[1]))
    sources = [
        source
        for source, name in names.items()
        if not WIDE_TYPE.search(source) and not WIDE_OP.search(name)
    ]
    if not any("workgroupBarrier" in source for source in sources):
        raise SystemExit("The log has none of our kernels with a barrier")
    causes = refusals(sources)
    verdicts = zip(sources, causes, strict=True)
    refused = {names[source]: cause for source, cause in verdicts if cause not in (None, NO_HALVES)}
    if refused:
        raise SystemExit("\n\n".join(f"{name}: {cause}" for name, cause in refused.items()))
    print(f"Chromium compiled {causes.count(None)} kernels")
    if NO_HALVES in causes:
        print(f"SKIPPED: {causes.count(NO_HALVES)} kernels for f16, which this adapter lacks")
    print(f"SKIPPED: {len(names) - len(sources)} kernels for 64-bit tensors, which WebGPU lacks")


if __name__ == "__main__":
    main()
