"""The peers in NVIDIA Warp, which is imported only when one of them runs."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from ..workload import Arrays, Peer, Run

BUILDERS = ("lbvh", "sah", "cubql")


def prepare(path: str, settings: tuple[Any, ...], arrays: Arrays) -> Run:
    module, function = path.split(".")
    run: Run = getattr(import_module(f".{module}", __name__), function)(arrays, *settings)
    return run


def peer(path: str, *settings: Any, name: str = "Warp", replays: bool = True) -> Peer:
    """The function at `path` in this package, which takes the inputs and then the settings."""
    return Peer(name, partial(prepare, path, settings), "warp" if replays else "warp-eager")


def on_trees(path: str, builders: tuple[str, ...] = BUILDERS, replays: bool = True) -> list[Peer]:
    """A peer for each builder, with 1 and with 4 triangles in a leaf."""
    return [
        peer(path, builder, leaf, name=f"Warp {builder}/{leaf}", replays=replays)
        for builder in builders
        for leaf in (1, 4)
    ]


def on_cpu(path: str, *settings: Any) -> Peer:
    return moved_to_cpu(peer(path, *settings))


def on_cpu_trees(path: str) -> list[Peer]:
    return [moved_to_cpu(each) for each in on_trees(path, ("sah",))]


def moved_to_cpu(on_gpu: Peer) -> Peer:
    return replace(on_gpu, runtime="warp-cpu", one_core=True)
