"""Scores racing lines against reference lines, by a method that shares nothing with the trainer.

Each line is read as a periodic cubic spline through its points. Bending is summed at 3 m steps,
and clearance is measured at every metre, to the walls of the line's own stretch of road.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

Array = NDArray[np.float64]
MOST_BENDING = 1.05
LEAST_CLEARANCE = 0.6


def spline(points: Array, step: float) -> tuple[CubicSpline, Array]:
    closed = np.vstack([points, points[:1]])
    arcs = np.concatenate([[0], np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum()])
    stations = np.linspace(0, arcs[-1], round(arcs[-1] / step), endpoint=False)
    return CubicSpline(arcs, closed, bc_type="periodic"), stations


def cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def bending(points: Array) -> float:
    curve, stations = spline(points, 3)
    speed = np.linalg.norm(curve(stations, 1), axis=1)
    curvature = cross(curve(stations, 1), curve(stations, 2)) / speed**3
    return float((curvature**2 * speed).sum() * stations[1])


def clearance(points: Array, track: Array) -> float:
    """From the edge of the area that a disc sweeps along the middle of the road."""
    centre = track[:, :2]
    chords = np.roll(centre, -1, 0) - np.roll(centre, 1, 0)
    normals = chords[:, ::-1] * [-1, 1] / np.linalg.norm(chords, axis=1, keepdims=True)
    right, left = track[:, 2], track[:, 3]
    middle = shapely.points(centre + normals * (left - right)[:, None] / 2)
    discs = shapely.buffer(middle, (left + right) / 2, quad_segs=32)
    road = shapely.union_all(shapely.convex_hull(shapely.union(discs, np.roll(discs, 1))))
    curve, stations = spline(points, 0.5)
    line = shapely.LinearRing(curve(stations))
    return float(road.boundary.distance(line)) if road.contains(line) else 0.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("tracks", "references", "lines"):
        parser.add_argument(folder, type=Path, help=f"a folder of {folder}, each NAME.csv")
    folders = parser.parse_args()
    files = sorted(folders.lines.glob("*.csv"))
    passed = bool(files)
    print("| Circuit | Bending / reference | Clearance m |\n|---|--:|--:|")
    for file in files:
        track, reference, line = (
            np.loadtxt(folder / file.name, delimiter=",")
            for folder in (folders.tracks, folders.references, folders.lines)
        )
        ratio, least = bending(line) / bending(reference), clearance(line, track)
        passed &= ratio <= MOST_BENDING and least >= LEAST_CLEARANCE
        print(f"| {file.stem} | {ratio:.3f} | {least:.2f} |")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
