"""The distance between every two countries, and between large islands."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from . import in_warp
from .workload import Array, Arrays, Run, Workload, on_one_core

DEFAULT = Path(__file__).parents[3] / "shared/data/countries.geojson"


def inputs(scale: float) -> Arrays:
    file = Path(os.environ.get("COUNTRIES", DEFAULT))
    if not file.is_file():
        raise FileNotFoundError("set COUNTRIES to Natural Earth's 1:110m countries as GeoJSON")
    features = json.loads(file.read_text(encoding="utf-8"))["features"]
    countries = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    pairs = np.arange(round(len(countries) ** 2 * scale), dtype=np.int32) % len(countries) ** 2
    return ragged(countries, *np.divmod(pairs, len(countries)))


def islands(scale: float) -> Arrays:
    """10,000 pairs, from two sets of 100 ragged outlines of 1,000 vertices. None touch."""
    random, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 999, endpoint=False)
    waves = np.arange(2, 60)[:, None]
    phases = random.uniform(0, 2 * np.pi, (200, len(waves), 1))
    radii = 1 + (np.sin(waves * angles + phases) / waves**1.5).sum(1) / 3
    cells = random.permutation(15 * 15)[:200, None]
    coasts = 3.2 * (cells // 15 + 1j * (cells % 15)) + radii * np.exp(1j * angles)
    outlines = shapely.polygons(np.dstack([coasts.real, coasts.imag]))
    left, right = np.divmod(np.arange(round(10_000 * scale), dtype=np.int32) % 10_000, 100)
    return ragged(shapely.multipolygons(outlines[:, None]), left, 100 + right)


def ragged(shapes: Any, left: Array, right: Array) -> Arrays:
    _, coordinates, offsets = shapely.to_ragged_array(shapes)
    levels = dict(zip(("rings", "polygons", "geometries"), offsets, strict=True))
    return {"coordinates": coordinates, "left": left, "right": right} | levels


def shapely_distances(arrays: Arrays) -> Run:
    offsets = arrays["rings"], arrays["polygons"], arrays["geometries"]
    kind = shapely.GeometryType.MULTIPOLYGON
    countries = shapely.from_ragged_array(kind, arrays["coordinates"], offsets)
    left, right = countries[arrays["left"]], countries[arrays["right"]]
    return lambda: {"distance": shapely.distance(left, right)}


WARP = [in_warp.peer("planar.pairs", name="Warp, brute force")]
SHAPELY = [on_one_core("Shapely", shapely_distances)]
WORKLOADS = [
    Workload(
        "pairs",
        inputs,
        WARP,
        [*SHAPELY, in_warp.on_cpu("planar.pairs")],
        {"distance": 1e-12},
        cpu_scale=1,
        reference=shapely_distances,
    ),
    Workload("pairs-large", islands, WARP, SHAPELY, {"distance": 1e-12}, family="pairs"),
]
