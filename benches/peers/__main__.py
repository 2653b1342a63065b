"""Times each workload beside its peers, checks that they agree, and prints a table."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save_file

from . import (
    bodies,
    bvh,
    cloud,
    curve,
    edt,
    mesh,
    ndimage,
    pairs,
    profile,
    race,
    rays,
    sdf,
    sizes,
    standing,
    timing,
)
from .workload import THREADS, Arrays, Peer, Row, Workload, disagreement

WORKLOADS = {
    each.name: each
    for family in (curve, sdf, bvh, rays, pairs, edt, ndimage, race, mesh, bodies, cloud, sizes)
    for each in family.WORKLOADS
}
CPU_DEVICES = ("flex", "ndarray")
PROGRAM = "burn-geometry-bench"


@dataclass(frozen=True)
class PeerResult:
    name: str
    one_core: bool
    eager_us: float
    replay_us: float | None
    results: Arrays


def our_program(devices: list[str], features: str = "") -> str:
    """Builds our side, or finds it on the PATH of a machine without Cargo."""
    if shutil.which("cargo") is None:
        return shutil.which(PROGRAM) or sys.exit(f"neither cargo nor {PROGRAM} is on the PATH")
    command = ["cargo", "build", "--release", "--workspace", "--bin", PROGRAM]
    command += ["--features", f"{features} cuda" if "cuda" in devices else features]
    command += ["--message-format", "json-render-diagnostics"]
    build = subprocess.run(command, cwd=Path(__file__).parent, check=True, stdout=subprocess.PIPE)
    messages = [json.loads(line) for line in build.stdout.splitlines()]
    return next(str(message["executable"]) for message in messages if message.get("executable"))


def run_peer(peer: Peer, inputs: Arrays) -> PeerResult:
    with timing.device_of(peer.runtime):
        run = peer.prepare(inputs)
        results = {name: timing.to_numpy(result, peer.runtime) for name, result in run().items()}
        times = timing.eager(run, peer.runtime), timing.replayed(run, peer.runtime)
    return PeerResult(peer.name, peer.one_core, *times, results)


def run_peers(peers: list[Peer], inputs: Arrays) -> tuple[list[PeerResult], dict[str, str]]:
    """The results of those that are installed, and what each of the others lacks."""
    results, missing = [], {}
    for peer in peers:
        try:
            results.append(run_peer(peer, inputs))
        except ImportError as error:
            missing[peer.name] = str(error)
    return results, missing


def run_ours(command: list[str], threads: int = THREADS) -> Row:
    environment = os.environ | {"RAYON_NUM_THREADS": str(threads)}
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment).stdout
    return dict(json.loads(output))


def compare(
    workload: Workload, ours: Row, results: Arrays, peers: list[PeerResult], expected: Arrays
) -> Row:
    """Replay counts for us only if the fastest peer has it."""
    others = {peer.name: peer.results for peer in peers}
    if expected:
        others["the reference"] = expected
    for key, array in results.items():
        name, _, result = key.rpartition("/")
        if name:
            others.setdefault(name, {})[result] = array
    problems = {name: disagreement(workload, results, theirs) for name, theirs in others.items()}
    times = {peer.name: min(peer.eager_us, peer.replay_us or peer.eager_us) for peer in peers}
    one_core = [peer.name for peer in peers if peer.one_core]
    # Our side times the peers that are written in Rust, which have no threads.
    times |= ours.get("rust_peers_us", {})
    one_core += ours.pop("rust_peers_us", {})
    fastest = min(times, key=lambda name: times[name], default=None)
    replays = ours["replay_us"] and all(peer.replay_us for peer in peers if peer.name == fastest)
    return {
        "workload": workload.name,
        "ours_us": min(ours["eager_us"], ours["replay_us"]) if replays else ours["eager_us"],
        "peer": fastest,
        "peer_us": times[fastest] if fastest else None,
        "peers_us": times,
        "peers_eager_us": {peer.name: peer.eager_us for peer in peers},
        "one_core_peers": one_core,
        "disagreements": {name: problem for name, problem in problems.items() if problem},
    } | ours


def has_points(inputs: Arrays) -> bool:
    """Whether a large input has the short rows that CUDA pads."""
    return any(a.ndim > 2 and a.shape[-1] < 4 and a.size > 10**5 for a in inputs.values())


def measure(workload: Workload, devices: list[str], program: str, options: Any) -> list[Row]:
    """Runs the workload on devices of one kind, which share its inputs and peers."""
    on_cpu = devices[0] in CPU_DEVICES
    try:
        inputs = workload.inputs(options.scale * (workload.cpu_scale if on_cpu else 1))
    except FileNotFoundError as cause:
        print(f"| {workload.name} | SKIPPED: {cause} |")
        return []
    peers = [] if options.ours_only else workload.cpu_peers if on_cpu else workload.gpu_peers
    peer_results, missing = run_peers(peers, inputs)
    reference = None if options.ours_only else workload.reference
    expected = dict(reference(inputs)()) if reference else {}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source, target = f"{folder}/inputs", f"{folder}/outputs"
        save_file(inputs, source)
        for device in devices:
            command = [program, "--device", device, workload.family or workload.name, source]
            alone = options.ours_only or not workload.has_stock
            compares = not options.ours_only
            timed = command + [target] * compares + ["--ours-only"] * alone
            timed += ["--latency"] * (workload.size == "small")
            timed += ["--deterministic"] * (workload.trains and compares and not on_cpu)
            timed += ["--padded"] * (
                device == "cuda" and workload.size == "round" and has_points(inputs)
            )
            ours = (
                run_ours(timed)
                | {"missing_peers": missing}
                | ({"threads": THREADS} if on_cpu else {})
            )
            if any(peer.one_core for peer in peers):
                ours["one_core_us"] = run_ours([*command, "--ours-only"], 1)["eager_us"]
            if options.profile and device == "cuda" and workload.size == "round" and peers:
                ours["profile"] = profile.longest_kernel(command)
            results = load_file(target) if compares else {}
            rows.append(compare(workload, ours, results, peer_results, expected))
            print(describe(rows[-1]))
    return rows


def describe(row: Row) -> str:
    def time(microseconds: float | None) -> str:
        return f"{microseconds:,.0f}" if microseconds else "-"

    def ratio(numerator: float | None, denominator: float | None) -> str:
        return f"{numerator / denominator:.2f}x" if numerator and denominator else "-"

    cells = [row["workload"], row["device"], time(row["ours_us"]), time(row["eager_us"])]
    cells += [row["peer"] or "-", time(row["peer_us"]), ratio(row["peer_us"], row["ours_us"])]
    cells += [time(row.get("stock_us")), ratio(row["ours_us"], row.get("copy_us"))]
    notes = [f" SKIPPED: {name}, since {cause}." for name, cause in row["missing_peers"].items()]
    if row["peer"] in row["one_core_peers"]:
        notes.append(f" The peer has one core, on which we take {time(row.get('one_core_us'))} µs.")
    if "padded_us" in row:
        notes.append(f" With padded rows we take {time(row['padded_us'])} µs.")
    return f"| {' | '.join(cells)} |{''.join(notes)}"


def write_atomically(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.write_text(text)
    partial.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    devices = ["cuda", "wgpu", *CPU_DEVICES]
    parser.add_argument("--device", required=True, nargs="+", choices=devices)
    parser.add_argument("--json", type=Path, help="where to write the rows")
    parser.add_argument("--only", nargs="+", choices=list(WORKLOADS), default=list(WORKLOADS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the work")
    parser.add_argument("--ours-only", action="store_true", help="skips peers and stock Burn")
    parser.add_argument("--profile", action="store_true", help="finds CUDA's limits with ncu")
    parser.add_argument("--features", default="", help="more Cargo features, such as cuda-cpp")
    options = parser.parse_args()
    program = our_program(options.device, options.features)

    print("| Workload | Device | Ours µs | Eager µs | Peer | Peer µs | Speed-up", end=" ")
    print("| Stock Burn µs | Ours / copy |\n|---|---|--:|--:|---|--:|--:|--:|--:|")
    rows: list[Row] = []
    for on_cpu in (False, True):
        devices = [device for device in options.device if (device in CPU_DEVICES) == on_cpu]
        for name in options.only if devices else []:
            rows += measure(WORKLOADS[name], devices, program, options)
            if options.json:
                write_atomically(options.json, json.dumps(rows, indent=1) + "\n")
    print(standing.table(rows))
    problems = [
        f"{row['workload']} on {row['device']} disagrees with {peer}: {problem}"
        for row in rows
        for peer, problem in row["disagreements"].items()
    ]
    missing = {name: cause for row in rows for name, cause in row["missing_peers"].items()}
    problems += [f"{name} was left out: {cause}" for name, cause in missing.items()]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
