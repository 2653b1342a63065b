"""The distance between every two countries."""

import json
import os
from pathlib import Path

import numpy as np
import shapely

from .workload import Arrays, Peer, Run, Workload

DEFAULT = Path(__file__).parents[3] / "shared/data/countries.geojson"


def inputs(scale: float) -> Arrays:
    file = Path(os.environ.get("COUNTRIES", DEFAULT))
    if not file.is_file():
        raise FileNotFoundError("set COUNTRIES to Natural Earth's 1:110m countries as GeoJSON")
    features = json.loads(file.read_text(encoding="utf-8"))["features"]
    countries = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    _, coordinates, offsets = shapely.to_ragged_array(countries)
    pairs = np.arange(round(len(countries) ** 2 * scale), dtype=np.int32) % len(countries) ** 2
    left, right = np.divmod(pairs, len(countries))
    levels = dict(zip(("rings", "polygons", "geometries"), offsets, strict=True))
    return {"coordinates": coordinates, "left": left, "right": right} | levels


def shapely_distances(arrays: Arrays) -> Run:
    offsets = arrays["rings"], arrays["polygons"], arrays["geometries"]
    kind = shapely.GeometryType.MULTIPOLYGON
    countries = shapely.from_ragged_array(kind, arrays["coordinates"], offsets)
    left, right = countries[arrays["left"]], countries[arrays["right"]]
    return lambda: {"distance": shapely.distance(left, right)}


SHAPELY = [Peer("Shapely, one core", shapely_distances)]
WORKLOADS = [Workload("pairs", inputs, SHAPELY, SHAPELY, {"distance": 1e-12}, cpu_scale=1)]
