"""A step of the racing environment, which has no peer."""

import numpy as np

from .workload import Arrays, Workload


def inputs(scale: float) -> Arrays:
    """Each car holds a gentle random action, so that some leave the road in every step."""
    shape = (max(1, round(256 * scale)), 256, 2)
    return {"actions": np.random.default_rng(0).uniform(-0.3, 0.3, shape).astype(np.float32)}


WORKLOADS = [Workload("race-step", inputs, [], [], {})]
