"""Depth images and the overlaps of boxes in Warp."""

from typing import Any

import numpy as np
import warp as wp

from ..workload import Arrays, Run
from .common import Points, Table, Volume, tree

Poses: Any = wp.array2d(dtype=wp.transform)


@wp.kernel
def depth_kernel(
    ground: wp.uint64, knot: wp.uint64, eyes: Poses, bodies: Poses, images: Volume
) -> None:
    """A ray enters a body's tree only if it meets the unit ball round it."""
    world, v, u = wp.tid()
    eye, middle = eyes[world, 0], float(images.shape[1] - 1) / 2.0
    aim = wp.normalize(wp.vec3(middle + 0.5, middle - float(u), middle - float(v)))
    start, ray = wp.transform_get_translation(eye), wp.transform_vector(eye, aim)
    hit = wp.mesh_query_ray(ground, start, ray, 30.0)
    nearest = wp.where(hit.result, hit.t, 30.0)
    for number in range(bodies.shape[1]):
        body = bodies[world, number]
        back = start - wp.transform_get_translation(body)
        ahead = -wp.dot(back, ray)
        if wp.length_sq(back) < 1.0 + ahead * ahead and ahead > -1.0 and ahead < nearest + 1.0:
            undo = wp.quat_inverse(wp.transform_get_rotation(body))
            local = wp.quat_rotate(undo, back)
            hit = wp.mesh_query_ray(knot, local, wp.quat_rotate(undo, ray), nearest)
            nearest = wp.where(hit.result, hit.t, nearest)
    images[world, v, u] = nearest


def depth(arrays: Arrays, builder: str, leaf: int) -> Run:
    ground = {name.removeprefix("ground_"): a for name, a in arrays.items() if "ground_" in name}
    trees = tree(ground, builder, leaf), tree(arrays, builder, leaf)
    poses = [
        wp.array(np.dstack([arrays[places], arrays[turns]]), wp.transform)
        for places, turns in (("eyes", "eye_turns"), ("positions", "turns"))
    ]
    images = wp.zeros((len(poses[0]), 64, 64))

    def run() -> dict[str, Any]:
        wp.launch(depth_kernel, images.shape, [*(each.id for each in trees), *poses, images])
        return {"distance": images}

    return run


@wp.func
def swept(a: wp.vec2, b: wp.vec2, half: wp.vec2) -> wp.float32:
    """The signed area of a centred box that lies under an edge, less what every outline cancels."""
    left, right = wp.clamp(a[0], -half[0], half[0]), wp.clamp(b[0], -half[0], half[0])
    if left == right:
        return 0.0
    slope = (b[1] - a[1]) / (b[0] - a[0])
    first, last = a[1] + slope * (left - a[0]), a[1] + slope * (right - a[0])
    low, high = wp.min(first, last), wp.max(first, last)
    bottom, top = wp.clamp(low, -half[1], half[1]), wp.clamp(high, -half[1], half[1])
    mean = (bottom + top) / 2.0
    if top > bottom:
        mean += (top - bottom) / 2.0 * ((high - top) - (bottom - low)) / (high - low)
    return (left - right) * mean


@wp.kernel
def ball_kernel(boxes: Table, balls: Points) -> None:
    box = boxes[wp.tid()]
    balls[wp.tid()] = wp.vec3(box[0], box[1], wp.length(wp.vec2(box[2], box[3])) / 2.0)


@wp.kernel
def iou_kernel(boxes: Table, balls: Points, results: Table) -> None:
    """A pair ends early unless the circles round its boxes meet."""
    i, j = wp.tid()
    offset = wp.vec2(balls[j][0] - balls[i][0], balls[j][1] - balls[i][1])
    reach, iou = balls[i][2] + balls[j][2], float(0.0)  # noqa: UP018
    if wp.length_sq(offset) < reach * reach:
        own, other = boxes[i], boxes[j]
        east = wp.vec2(wp.cos(own[4]), wp.sin(own[4]))
        centre = wp.vec2(wp.dot(offset, east), offset[1] * east[0] - offset[0] * east[1])
        cos, sin = wp.cos(other[4] - own[4]) / 2.0, wp.sin(other[4] - own[4]) / 2.0
        x, y = wp.vec2(cos, sin) * other[2], wp.vec2(-sin, cos) * other[3]
        a, b, c, d = centre - x - y, centre + x - y, centre + x + y, centre - x + y
        half = wp.vec2(own[2], own[3]) / 2.0
        shared = swept(a, b, half) + swept(b, c, half) + swept(c, d, half) + swept(d, a, half)
        iou = shared / (own[2] * own[3] + other[2] * other[3] - shared)
    results[i, j] = iou


def iou(arrays: Arrays) -> Run:
    boxes = wp.array(arrays["boxes"][0], float)
    balls, results = wp.zeros(len(boxes), wp.vec3), wp.zeros((len(boxes), len(boxes)))

    def run() -> dict[str, Any]:
        wp.launch(ball_kernel, len(boxes), [boxes, balls])
        wp.launch(iou_kernel, results.shape, [boxes, balls, results])
        return {"iou": results}

    return run
