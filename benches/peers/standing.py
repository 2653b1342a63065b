"""How far each row of a run is from its targets."""

from collections.abc import Iterator

from . import targets
from .workload import Row

Claim = tuple[str, float, tuple[float, float]]
"""What is measured, its figure, and that figure's must and aim."""


def fastest(row: Row) -> float:
    return float(min(row["eager_us"], row["replay_us"] or row["eager_us"]))


def claims(row: Row, on_cuda: Row | None) -> Iterator[Claim]:
    if row["workload"] not in targets.ON_CUDA:
        return
    if row["device"].startswith("wgpu"):
        if on_cuda:
            yield "time over CUDA's", fastest(row) / fastest(on_cuda), targets.ON_WGPU
    elif row["peer"]:
        on_cpu = targets.OVER_EMBREE if row["peer"] == "Embree" else targets.ON_CPU
        goals = targets.ON_CUDA[row["workload"]] if row is on_cuda else on_cpu
        yield "speed-up", row["peer_us"] / row["ours_us"], goals
    if "deterministic_us" in row:
        yield "deterministic time", row["deterministic_us"] / fastest(row), targets.DETERMINISTIC


def table(rows: list[Row]) -> str:
    """A line for each claim, beginning with those that are furthest from their must."""
    on_cuda = {row["workload"]: row for row in rows if row["device"].startswith("cuda")}
    lines = []
    for row in rows:
        for name, figure, (must, aim) in claims(row, on_cuda.get(row["workload"])):
            shortfalls = [goal / figure if aim > must else figure / goal for goal in (must, aim)]
            cells = [row["workload"], row["device"].split()[0], name, f"{figure:.2f}x"]
            for goal, shortfall in zip((must, aim), shortfalls, strict=True):
                cells.append(f"{goal}x: " + ("met" if shortfall <= 1 else f"{shortfall:.2f}x off"))
            lines.append((-shortfalls[0], f"| {' | '.join(cells)} |"))
    header = "\n| Workload | Device | Figure | Is | Must | Aim |\n|---|---|---|--:|---|---|"
    return "\n".join([header, *(line for _, line in sorted(lines))])
