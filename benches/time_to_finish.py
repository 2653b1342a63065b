"""Trains a driver, and reports the first checkpoint that finishes every lap of some circuits.

Arguments that are not listed here go to `burn-geometry race train`, which must be on the PATH.
"""

import argparse
import itertools
import json
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

STEPS_PER_ITERATION = 24
SECONDS_APART = 10


def checkpoints(folder: Path, arguments: list[str]) -> Iterator[Path]:
    """Trains to the end, and copies the run's folder now and then."""
    run, seen = folder / "run", None
    with subprocess.Popen(["burn-geometry", "race", "train", "--out", run, *arguments]) as training:
        for number in itertools.count():
            has_ended = training.poll() is not None
            log = (run / "training.json").read_text() if (run / "training.json").exists() else None
            if log and log != seen and json.loads(log)["curve"]:
                seen, copy = log, folder / str(number)
                yield shutil.copytree(run, copy, ignore=shutil.ignore_patterns(".*"))
            if has_ended:
                return
            time.sleep(SECONDS_APART)


def laps(policy: Path, tracks: list[Path]) -> list[dict[str, Any]]:
    command = ["burn-geometry", "race", "eval", "--device", "flex", "--policy", str(policy)]
    results = policy.with_suffix(f".{threading.get_ident()}.json")
    subprocess.run([*command, "--json", results, *tracks], check=True, capture_output=True)
    return list(json.loads(results.read_text()))


def describe(policy: Path, results: list[dict[str, Any]]) -> str:
    log = json.loads((policy / "training.json").read_text())
    cars, last = log["options"]["tracks"] * log["options"]["cars"], log["curve"][-1]
    steps = len(log["curve"]) * cars * STEPS_PER_ITERATION
    finished = sum(result["finished"] for result in results) / len(results)
    times = [r["lap_seconds"] / r["baseline_lap_seconds"] for r in results if r["lap_seconds"]]
    return (
        f"{last['seconds']:.0f} s, {steps / 1e6:.1f} million steps, {finished:.1%} of laps, "
        f"in {min(times, default=0):.3f} to {max(times, default=0):.3f} of the baseline's time"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("circuits", type=Path, help="a folder of track files")
    options, arguments = parser.parse_known_args()
    circuits = sorted(options.circuits.glob("*.csv"), key=lambda track: track.stat().st_size)
    tracks, found = list(circuits), threading.Event()

    def judge(policy: Path) -> None:
        if found.is_set():
            return
        # Most checkpoints fail where the last one did, which is quick to see.
        results = laps(policy, tracks[:1])
        if results[0]["finished"] == 1:
            results += laps(policy, tracks[1:])
        shares = [result["finished"] for result in results]
        if min(shares) == 1:
            print("First to finish every lap:", describe(policy, results), flush=True)
            found.set()
        tracks.insert(0, tracks.pop(shares.index(min(shares))))

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as judges:
        verdicts = {
            copy: judges.submit(judge, copy) for copy in checkpoints(Path(folder), arguments)
        }
        for last in list(verdicts)[-1:]:
            print("At the end:", describe(last, laps(last, circuits)), flush=True)
        for verdict in verdicts.values():
            verdict.result()


if __name__ == "__main__":
    main()
