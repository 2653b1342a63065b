"""Writes the small set of reference results beside this file, from synthetic input."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from safetensors.numpy import save_file
from scipy import ndimage as reference
from scipy.interpolate import RegularGridInterpolator

Array = NDArray[Any]
Case = tuple[str, dict[str, Any], dict[str, Array], dict[str, Array]]
"""The op, its parameters, its inputs and the expected results."""

random = np.random.default_rng(2026)


def uniform(low: float, high: float, *shape: int) -> Array:
    return random.uniform(low, high, shape).astype(np.float32)


def star(size: int, radius: float, centre: tuple[float, float] = (0, 0)) -> Array:
    angles = (np.arange(size) + uniform(0.1, 0.9, size)) * 2 * np.pi / size
    offsets = np.stack([np.cos(angles), np.sin(angles)], -1) * uniform(0.5, 1, size, 1) * radius
    return np.asarray(offsets + centre, np.float32)


def derivative(loss: Callable[[Array], float], at: Array) -> Array:
    """By central differences in f64."""
    steps = np.eye(at.size).reshape(-1, *at.shape) * 1e-6
    return np.reshape([(loss(at + step) - loss(at - step)) / 2e-6 for step in steps], at.shape)


def line(points: Array, closed: bool) -> Any:
    points = points[np.isfinite(points).all(1)]
    return shapely.linearrings(points) if closed else shapely.linestrings(points)


def along(curve: Any, arcs: Array) -> Array:
    return np.asarray(shapely.get_coordinates(shapely.line_interpolate_point(curve, arcs)))


def evenly(points: Array, num: int, closed: bool) -> Array:
    curve = line(points, closed)
    return along(curve, np.linspace(0, curve.length, num, endpoint=not closed))


def with_table(points: Array, counts: Array, slots: int, spacing: float | None) -> dict[str, Array]:
    rows = len(points)
    samples, frac = np.full((rows, slots, 2), np.nan), np.full((rows, slots), np.nan)
    i0, i1 = np.full((2, rows, slots), -1, np.int32)
    due = np.zeros(rows, np.int32)
    for row, count in enumerate(counts):
        ring = line(points[row, :count], True)
        steps = np.linalg.norm(np.diff(shapely.get_coordinates(ring), axis=0), axis=1)
        knots = np.concatenate([[0], steps.cumsum()])
        even = np.linspace(0, ring.length, count, endpoint=False)
        arcs = np.arange(0, ring.length, spacing) if spacing else even
        due[row], arcs = len(arcs), arcs[:slots]
        place = np.interp(arcs, knots, np.arange(count + 1))
        real = np.s_[row, : len(arcs)]
        samples[real], i0[real], frac[real] = along(ring, arcs), place // 1, place % 1
        i1[real] = (i0[real] + 1) % count
    summary = {"counts": due.clip(max=slots), "truncated": (due > slots).astype(np.int32)}
    return {"points": samples, "i0": i0, "i1": i1, "frac": frac} | (summary if spacing else {})


def carried(table: dict[str, Array]) -> Iterator[Case]:
    inputs = {"i0": table["i0"], "i1": table["i1"], "frac": table["frac"].astype(np.float32)}
    values, frac = uniform(-3, 3, 3, 12), inputs["frac"].astype(np.float64)
    a, b = (np.take_along_axis(values, inputs[end], 1).astype(np.float64) for end in ("i0", "i1"))
    policies = {
        "linear": a + frac * (b - a),
        "nearest": np.where(frac <= 0.5, a, b),
        "previous": a,
        "angle": np.angle(np.exp(1j * (a + frac * np.angle(np.exp(1j * (b - a)))))),
    }
    for policy, result in policies.items():
        expected = {"values": np.where(inputs["i0"] < 0, np.nan, result)}
        yield "resample_channels", {"policy": policy}, inputs | {"values": values}, expected


def curves() -> Iterator[Case]:
    points, counts = np.stack([star(12, 5) for _ in range(3)]), np.array([12, 7, 4], np.int32)
    ragged = {"points": points, "counts": counts}
    rows = [row[:count] for row, count in zip(points, counts, strict=True)]

    holed = points.copy()
    holed[1, [0, 5]], holed[2, 9:] = np.nan, np.inf
    samples = np.stack([evenly(row, 17, True) for row in holed])
    sizes = {"counts": np.full(3, 17, np.int32), "real_counts": np.array([12, 10, 9], np.int32)}
    yield "arc_resample", {"num": 17}, {"points": holed}, {"points": samples} | sizes

    weights = uniform(-1, 1, 1, 9, 2)
    by_points = derivative(lambda at: (evenly(at[0], 9, True) * weights).sum(), points[:1])
    expected = {"points": evenly(points[0], 9, True)[None], "grad_points": by_points}
    yield "arc_resample_grad", {"num": 9}, {"points": points[:1], "w_points": weights}, expected

    yield "resample_uniform", {}, ragged, with_table(points, counts, 12, None)
    table = with_table(points, counts, 20, 1.1)
    yield "resample_constant_spacing", {"spacing": 1.1, "capacity": 20}, ragged, table
    yield from carried(table)

    for closed in (False, True):
        lines = [line(row, closed) for row in rows]
        length, arcs = shapely.length(lines), uniform(0, 60, 3, 10)
        wrapped = arcs % length[:, None] if closed else arcs
        found = np.stack([along(*pair) for pair in zip(lines, wrapped, strict=True)])
        expected = {"points": found, "length": length}
        yield "interpolate", {"closed": closed}, ragged | {"s": arcs}, expected
        probes = uniform(-6, 6, 3, 10, 2)
        each = np.array(lines)[:, None], shapely.points(probes)
        arcs = shapely.line_locate_point(*each)
        feet = np.stack([along(*pair) for pair in zip(lines, arcs, strict=True)])
        expected = {"s": arcs, "distance": shapely.distance(*each), "nearest": feet}
        inputs = ragged | {"queries": probes}
        yield "project", {"closed": closed}, inputs, expected | {"length": length}
        if not closed:
            samples = np.stack([evenly(row, 8, False) for row in rows])
            yield "resample_open", {"num": 8}, ragged, {"points": samples, "length": length}


def geometry() -> Iterator[Case]:
    for centre, precision in (((0.0, 0.0), "f32"), ((5e5, 6e6), "f64")):
        donut = shapely.Polygon(star(40, 10), [star(9, 4)])
        shape = shapely.MultiPolygon([donut, shapely.Polygon(star(5, 1.5))])
        shape = shapely.transform(shape, lambda points, centre=centre: points + centre)
        points = uniform(-11, 11, 200, 2) + np.array(centre)
        queries = shapely.points(points)
        inside = shapely.contains(shape, queries)
        links = shapely.shortest_line(shape.boundary, queries)
        expected = {
            "signed_distance": shapely.length(links) * np.where(inside, -1, 1),
            "inside": inside.astype(np.uint8),
            "nearest": shapely.get_coordinates(links)[::2],
        }
        params = {"geometry": shapely.to_wkt(shape, rounding_precision=-1), "precision": precision}
        yield "signed_distance", params, {"points": points}, expected
    yield from pairs_and_rays()


def pairs_and_rays() -> Iterator[Case]:
    shapes = [shapely.Polygon(star(12, 6), [star(6, 2)]), shapely.Point(0.25, 0.5)]
    shapes += [shapely.LineString(star(5, 2, (x, 7))) for x in (-4, 4)]
    shapes += [shapely.MultiPoint(star(4, 1, (4, 0))), shapely.Polygon(star(5, 1, (12, 1)))]
    left, right = np.indices((6, 6), np.int32).reshape(2, -1)
    links = shapely.shortest_line(np.take(shapes, left), np.take(shapes, right))
    expected = {
        "distance": shapely.length(links),
        "nearest": shapely.get_coordinates(links).reshape(-1, 2, 2),
        "near_tie": (shapely.length(links) == 0).astype(np.uint8),
    }
    texts = shapely.to_wkt(shapes, rounding_precision=-1).tolist()
    params: dict[str, Any] = {"geometries": texts, "precision": "f32"}
    yield "distance", params, {"left": left, "right": right}, expected

    walls, origins, angles = shapes[0].boundary, uniform(-6, 6, 60, 2), uniform(0, 7, 60)
    directions = np.stack([np.cos(angles), np.sin(angles)], -1)
    beams = shapely.linestrings(np.stack([origins, origins + 5.0 * directions.astype(float)], 1))
    lengths = shapely.distance(shapely.points(origins), shapely.intersection(beams, walls))
    params = {"geometry": shapely.to_wkt(walls, rounding_precision=-1), "precision": "f32"}
    inputs = {"origins": origins, "directions": directions}
    expected = {"distance": np.where(np.isnan(lengths), np.inf, lengths)}
    yield "ray_cast", params | {"max_distance": 5.0}, inputs, expected


def sdf() -> Iterator[Case]:
    for shape in ((5, 7), (3, 4, 6)):
        rank = len(shape)
        origin, spacing = [-1.0, 0.5, 2.0][:rank], [0.5, 0.75, 1.25][:rank]
        grid = uniform(-1, 1, *shape)
        axes = [origin[k] + spacing[k] * np.arange(shape[-1 - k]) for k in range(rank)]
        field = RegularGridInterpolator(axes, grid.T.astype(np.float64))
        points = np.stack([uniform(axis[0], axis[-1], 50) for axis in axes], -1)
        slopes = [(field(points + h) - field(points - h)) / 2e-7 for h in np.eye(rank) * 1e-7]
        expected = {"value": field(points), "gradient": np.stack(slopes, -1)}
        params = {"origin": origin, "spacing": spacing}
        yield "sample", params, {"grid": grid, "points": points}, expected

        mask = grid > 0.6
        free, occupied = (
            reference.distance_transform_edt(side, spacing[::-1]) for side in (~mask, mask)
        )
        inputs, expected = {"mask": mask.astype(np.uint8)}, {"signed_distance": free - occupied}
        yield "signed_distance_transform", {"spacing": spacing}, inputs, expected


def ndimage() -> Iterator[Case]:
    """Each op in every other mode, with the orders and ranks taking turns."""
    modes = ["constant", "grid-constant", "nearest", "mirror", "reflect", "wrap", "grid-wrap"]
    ops = ["map_coordinates", "shift", "zoom", "affine_transform", "rotate", "spline_filter"]
    for turn, (op, mode) in enumerate((op, mode) for op in ops for mode in modes):
        if turn % 2:
            continue
        shape = [(11,), (5, 6), (4, 3, 5)][max(turn // 2 % 3, op == "rotate")]
        rank, image = len(shape), uniform(-1, 1, *shape)
        params: dict[str, Any] = {"order": (turn // 2 + turn // 12) % 6, "mode": mode}
        arrays: dict[str, Array] = {}
        if op == "spline_filter":
            params["order"] = 2 + turn // 2 % 4
        else:
            params |= {"cval": 1.75, "prefilter": True}
        if op == "map_coordinates":
            arrays = {"coordinates": uniform(-4, 9, rank, 40)}
        elif op == "shift":
            params["shift"] = uniform(-2, 2, rank).tolist()
        elif op == "zoom":
            params |= {"zoom": [1.75, 0.7, 1.4][:rank], "grid_mode": mode != "constant"}
        elif op == "affine_transform":
            arrays = {"matrix": uniform(-1, 1, rank, rank), "offset": uniform(0, 3, rank)}
            params["output_shape"] = [6, 4, 3][:rank]
        elif op == "rotate":
            params |= {"angle": 37.0 * turn, "axes": [0, rank - 1], "reshape": turn % 4 == 0}
        output = getattr(reference, op)(image.astype(float), **arrays, **params)
        yield op, params, arrays | {"input": image}, {"output": output}


def write(family: Callable[[], Iterator[Case]]) -> None:
    tensors: dict[str, Array] = {}

    def stored(arrays: dict[str, Array]) -> dict[str, str]:
        keys = {name: f"t{len(tensors) + index}" for index, name in enumerate(arrays)}
        tensors.update({keys[name]: np.array(array, order="C") for name, array in arrays.items()})
        return keys

    cases = [
        {"name": f"{op}/{index}", "op": op, "params": params}
        | {"inputs": stored(inputs), "expected": stored(expected)}
        for index, (op, params, inputs, expected) in enumerate(family())
    ]
    file = Path(__file__).with_name(f"{family.__name__}.json")
    file.write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")
    save_file(tensors, file.with_suffix(".safetensors"))


if __name__ == "__main__":
    for each in (curves, geometry, sdf, ndimage):
        write(each)
