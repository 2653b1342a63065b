"""Rewrites the tables and the chart of `docs/performance.md` from the JSON in `docs/figures`."""

import json
import math
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path

from . import sizes, targets
from .__main__ import write_atomically
from .standing import fastest
from .workload import Row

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
    quotient = numerator / denominator
    return f"{quotient:.{0 if quotient >= 20 else 1 if quotient >= 5 else 2}f}x"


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


def peer(row: Row, unit: float = 1) -> str:
    return f"{row['peer']} {number(row['peer_us'], unit)}" if row["peer"] else "-"


def round_rows(rows: Rows) -> list[tuple[str, Row]]:
    return [(name, row) for name, row in rows.items() if name not in VARIANTS]


def gpu_tables() -> dict[str, str]:
    cuda, wgpu = load("gpu", "cuda"), load("gpu", "wgpu")

    def headline(name: str, row: Row) -> list[str]:
        speed_up, goals = ratio(row["peer_us"], row["ours_us"]), "-"
        if name in targets.ON_CUDA:
            must, aim = targets.ON_CUDA[name]
            goals = f"{must}x, {aim}x"
            speed_up = speed_up if row["peer_us"] >= must * row["ours_us"] else f"**{speed_up}**"
        on_wgpu = ratio(fastest(wgpu[name]), fastest(row))
        return [name, number(row["ours_us"]), peer(row), speed_up, goals, on_wgpu]

    def details(name: str, row: Row) -> list[str]:
        others = [
            ratio(row.get(key), fastest(row)) for key in ("eager_us", "padded_us", "stock_us")
        ]
        memory = [number(row["peak_bytes"], 1e6), ratio(row["peak_bytes"], row["bytes"])]
        return [name, *others, *memory, number(row["first_us"] / 1e3)]

    def sized(name: str) -> list[str]:
        like = cuda[name.rpartition("-")[0]]
        ours = fastest(cuda[name])
        return [name, number(ours), ratio(ours, fastest(like)), peer(cuda[name])]

    def small(name: str) -> list[str]:
        row = cuda[name]
        times = [row["eager_us"], min(row["peers_eager_us"].values())]
        times += [row["flushed_us"], row["bare_us"], row["replay_us"]]
        return [name, *map(number, times)]

    def repeatable(name: str) -> list[str]:
        times = [(rows[name]["deterministic_us"], fastest(rows[name])) for rows in (cuda, wgpu)]
        return [name, *(cell for pair in times for cell in (number(pair[0]), ratio(*pair)))]

    def limit(name: str, profile: Row) -> list[str]:
        busiest = f"{profile['limit']} {profile['percent']:.0f}%"
        planes = [number(profile["active_units"]), f"{profile['occupancy']:.0f}%"]
        return [name, number(max(profile["kernels_us"])), busiest, *planes]

    profiled = [name for name, row in cuda.items() if "profile" in row]
    smalls = [name for name, size in VARIANTS.items() if size == "small"]
    return {
        "gpu": table(
            "Workload<|CUDA, µs|Fastest peer, µs<|Speed-up|Must, aim|WGPU over CUDA",
            (headline(*each) for each in round_rows(cuda)),
        ),
        "limits": table(
            "Workload<|Longest kernel, µs|Busiest part<|Active units|Occupancy",
            (limit(name, cuda[name]["profile"]) for name in profiled),
        ),
        "details": table(
            "Workload<|Eager|Padded|Stock|Memory, MB|Over its tensors|First call, ms",
            (details(*each) for each in round_rows(cuda)),
        ),
        "deterministic": table(
            "Workload<|CUDA|Over the default|WGPU|Over the default",
            (repeatable(name) for name, row in cuda.items() if "deterministic_us" in row),
        ),
        "sizes": table(
            "Workload<|Ours|Over the round size|Fastest peer<",
            (sized(name) for name in VARIANTS if name in cuda and name not in smalls),
        ),
        "small": table(
            "Workload<|Ours|Fastest peer|Ours, flushed|Burn's `+ 1`, flushed|Ours, replayed",
            map(small, smalls),
        ),
    }


def cpu_table() -> str:
    def cells(name: str, row: Row) -> list[str]:
        serial = {peer: row["peers_us"][peer] for peer in row["one_core_peers"]}
        best = min(serial, key=lambda peer: serial[peer], default=None)
        alone = f"{ratio(serial[best], row['one_core_us'])} over {best}" if best else "-"
        speed_up = ratio(row["peer_us"], row["ours_us"])
        return [name, number(row["ours_us"], 1e3), peer(row, 1e3), speed_up, alone]

    header = "Workload<|Flex, ms|Fastest peer, ms<|Speed-up|Both on one core<"
    return table(header, (cells(*each) for each in round_rows(load("cpu", "flex"))))


def chart(device: str, bars: list[tuple[float, str, str]]) -> str:
    """A bar for each speed-up, workload and peer, from 1 on a logarithmic axis."""
    left, decade, top, pitch = 220, 180, 44, 20
    bottom = top + pitch * len(bars)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'

    marks = ['<rect width="100%" height="100%" fill="white"/>']
    marks.append(text(20, 24, f"Speed-up over the fastest peer, on {device}"))
    for factor in (0.5, 1, 2, 5, 10, 20, 50):
        x = left + decade * math.log10(factor)
        marks.append(f'<path d="M{x:.0f} {top}V{bottom}" stroke="#ddd"/>')
        marks.append(text(x, bottom + 16, f"{factor}x", "middle"))
    for place, (speed_up, name, beaten) in enumerate(sorted(bars, reverse=True)):
        y, end = top + pitch * place, left + decade * math.log10(speed_up)
        colour = "#1f6fb4" if end >= left else "#c8402f"
        marks.append(f'<path d="M{left} {y + 11}H{end:.0f}" stroke="{colour}" stroke-width="14"/>')
        marks.append(text(left - 100, y + 15, name, "end"))
        marks.append(text(max(left, end) + 6, y + 15, f"{ratio(speed_up, 1)} {beaten}"))
    size = f'viewBox="0 0 760 {bottom + 28}" width="760" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *marks, "</svg>\n"])


def main() -> None:
    tables, page = gpu_tables() | {"cpu": cpu_table()}, DOCS / "performance.md"

    def replaced(match: re.Match[str]) -> str:
        return f"<!-- {match[1]} -->\n{tables[match[1]]}\n"

    write_atomically(page, re.sub(r"<!-- (\w+) -->\n(?:\|.*\n)*", replaced, page.read_text()))
    rows = [(name, row) for name, row in round_rows(load("gpu", "cuda")) if row["peer"]]
    bars = [(row["peer_us"] / row["ours_us"], name, row["peer"]) for name, row in rows]
    write_atomically(DOCS / "pictures/performance.svg", chart(rows[0][1]["device"], bars))


if __name__ == "__main__":
    main()
