"""Rewrites the tables and the chart of `docs/performance.md` from the JSON in `docs/figures`."""

import json
import math
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path

from . import bodies, cloud, mesh, sizes
from .__main__ import Row, write_atomically

DOCS = Path(__file__).parents[2] / "docs"
VARIANTS = {workload.name: workload.size for workload in sizes.WORKLOADS}
Rows = dict[str, Row]


def load(name: str, backend: str) -> Rows:
    rows = json.loads((DOCS / "figures" / f"{name}.json").read_text())
    return {row["workload"]: row for row in rows if row["device"].startswith(backend)}


def number(value: float | None, unit: float = 1) -> str:
    return "-" if not value else f"{value / unit:,.{0 if unit == 1 else 1}f}"


def ratio(numerator: float | None, denominator: float | None) -> str:
    if not numerator or not denominator:
        return "-"
    return f"{numerator / denominator:.{0 if numerator >= 100 * denominator else 1}f}x"


def table(header: str, rows: Iterable[list[str]]) -> str:
    """A column whose title ends in `<` holds text."""
    titles = header.split("|")
    rule = "|".join("---" if title.endswith("<") else "--:" for title in titles)
    lines = [
        [title.rstrip("<") for title in titles],
        *([f"`{name}`", *rest] for name, *rest in rows),
    ]
    head, *body = (f"| {' | '.join(cells)} |" for cells in lines)
    return "\n".join([head, f"|{rule}|", *body])


def peers(row: Row, unit: float = 1) -> str:
    times = sorted(row["peers_us"].items(), key=lambda peer: peer[1])
    return "; ".join(f"{name} {number(time, unit)}" for name, time in times) or "-"


def round_rows(rows: Rows) -> list[tuple[str, Row]]:
    apart = {
        *VARIANTS,
        *(workload.name for workload in mesh.WORKLOADS + bodies.WORKLOADS + cloud.WORKLOADS),
    }
    return [(name, row) for name, row in rows.items() if name not in apart]


def limit(row: Row) -> str:
    profile = row.get("profile")
    return f"{profile['percent']:.0f}% of {profile['limit']}" if profile else "-"


def fastest(row: Row | None) -> float | None:
    return None if row is None else float(min(row["eager_us"], row["replay_us"] or math.inf))


def gpu_tables() -> dict[str, str]:
    cuda, wgpu = load("gpu", "cuda"), load("gpu", "wgpu")
    tenfold, cpp = load("gpu-tenfold", "cuda"), load("gpu-cpp", "cuda")

    def on_cuda(name: str, row: Row) -> list[str]:
        times = [number(row["ours_us"]), peers(row), ratio(row["peer_us"], row["ours_us"])]
        others = [number(row["eager_us"]), number(row.get("stock_us"))]
        return [name, *times, *others, ratio(row["ours_us"], row["copy_us"]), limit(row)]

    def on_wgpu(name: str, row: Row) -> list[str]:
        times = [number(row["ours_us"]), ratio(row["ours_us"], cuda[name]["ours_us"])]
        others = [ratio(row["peer_us"], row["ours_us"]), number(row.get("stock_us"))]
        return [name, *times, *others, ratio(row["ours_us"], row["copy_us"])]

    def costs(name: str, row: Row) -> list[str]:
        memory = [number(row["peak_bytes"], 1e6), ratio(row["peak_bytes"], row["bytes"])]
        growth = ratio(fastest(tenfold.get(name)), fastest(row))
        return [
            name,
            *memory,
            growth,
            ratio(fastest(cpp.get(name)), fastest(row)),
            number(row["first_us"] / 1e3),
        ]

    def sized(name: str) -> list[str]:
        like = cuda[name.rpartition("-")[0]]
        ours = fastest(cuda[name])
        return [name, number(ours), ratio(ours, fastest(like)), peers(cuda[name])]

    def small(name: str) -> list[str]:
        row = cuda[name]
        times = [row["eager_us"], min(row["peers_eager_us"].values())]
        times += [row["flushed_us"], row["bare_us"], row["replay_us"]]
        return [name, *map(number, times)]

    def repeatable(name: str) -> list[str]:
        times = [(rows[name]["deterministic_us"], fastest(rows[name])) for rows in (cuda, wgpu)]
        return [name, *(cell for pair in times for cell in (number(pair[0]), ratio(*pair)))]

    smalls = [name for name, size in VARIANTS.items() if size == "small"]
    return {
        "cuda": table(
            "Workload<|Ours|Peers<|Speed-up|Ours, eager|Stock|Copies|Limit<",
            (on_cuda(*each) for each in round_rows(cuda)),
        ),
        "wgpu": table(
            "Workload<|Ours|Over CUDA|Speed-up|Stock|Copies",
            (on_wgpu(*each) for each in round_rows(wgpu)),
        ),
        "costs": table(
            "Workload<|Memory, MB|Over its tensors|Tenfold work|`cuda-cpp`|First call, ms",
            (costs(*each) for each in round_rows(cuda)),
        ),
        "deterministic": table(
            "Workload<|CUDA|Over the default|WGPU|Over the default",
            (repeatable(name) for name, row in cuda.items() if "deterministic_us" in row),
        ),
        "sizes": table(
            "Workload<|Ours|Over the round size|Peers<",
            (sized(name) for name in VARIANTS if name not in smalls),
        ),
        "small": table(
            "Workload<|Ours|PyTorch|Ours, flushed|Burn's `+ 1`, flushed|Ours, replayed",
            map(small, smalls),
        ),
    }


def cpu_table() -> str:
    flex, ndarray = load("cpu", "flex"), load("cpu", "ndarray")

    def cells(name: str, row: Row) -> list[str]:
        times = [
            number(row["ours_us"], 1e3),
            number(ndarray[name]["ours_us"], 1e3),
            peers(row, 1e3),
        ]
        others = [number(row["also_us"].get("PyTorch"), 1e3), number(row.get("stock_us"), 1e3)]
        return [
            name,
            *times,
            ratio(row["peer_us"], row["ours_us"]),
            *others,
            ratio(row["ours_us"], row["copy_us"]),
        ]

    header = "Workload<|Flex|ndarray|Peers<|Speed-up over those|PyTorch|Stock, Flex|Copies"
    return table(header, (cells(*each) for each in round_rows(flex)))


def mesh_tables() -> dict[str, str]:
    cuda, wgpu, flex = load("meshes", "cuda"), load("meshes", "wgpu"), load("meshes-cpu", "flex")

    def beside_peer(name: str, row: Row, unit: float = 1) -> list[str]:
        peer = f"{row['peer']} {number(row['peer_us'], unit)}" if row["peer"] else "-"
        return [name, number(row["ours_us"], unit), peer, ratio(row["peer_us"], row["ours_us"])]

    def on_gpu(name: str) -> list[str]:
        row = cuda[name]
        return [*beside_peer(name, row), ratio(wgpu[name]["ours_us"], row["ours_us"])]

    return {
        "meshes": table(
            "Workload<|CUDA|Fastest peer<|Speed-up|WGPU over CUDA",
            (on_gpu(workload.name) for workload in mesh.WORKLOADS),
        ),
        "meshes_cpu": table(
            "Workload<|Flex|Peer<|Speed-up", (beside_peer(*each, 1e3) for each in flex.items())
        ),
    }


def chart() -> str:
    """A bar for each workload's speed-up, from 1 on a logarithmic axis."""
    rows = [(name, row) for name, row in round_rows(load("gpu", "cuda")) if row["peer"]]
    left, decade, top, pitch = 190, 130, 44, 22
    bottom = top + pitch * len(rows)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'

    marks = ['<rect width="100%" height="100%" fill="white"/>']
    marks.append(text(20, 24, f"Speed-up over the fastest peer, on {rows[0][1]['device']}"))
    for power in range(4):
        x = left + decade * power
        marks.append(f'<path d="M{x} {top}V{bottom}" stroke="#ddd"/>')
        marks.append(text(x, bottom + 16, f"{10**power}x", "middle"))
    for place, (name, row) in enumerate(rows):
        y, end = top + pitch * place, left + decade * math.log10(row["peer_us"] / row["ours_us"])
        marks.append(f'<path d="M{left} {y + 11}H{end:.0f}" stroke="#1f6fb4" stroke-width="14"/>')
        marks.append(text(left - 40, y + 15, name, "end"))
        marks.append(
            text(
                max(left, end) + 6, y + 15, f"{ratio(row['peer_us'], row['ours_us'])} {row['peer']}"
            )
        )
    size = f'viewBox="0 0 720 {bottom + 28}" width="720" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *marks, "</svg>\n"])


def main() -> None:
    tables, page = gpu_tables() | mesh_tables() | {"cpu": cpu_table()}, DOCS / "performance.md"

    def replaced(match: re.Match[str]) -> str:
        return f"<!-- {match[1]} -->\n{tables[match[1]]}\n"

    write_atomically(page, re.sub(r"<!-- (\w+) -->\n(?:\|.*\n)*", replaced, page.read_text()))
    write_atomically(DOCS / "pictures/performance.svg", chart())


if __name__ == "__main__":
    main()
