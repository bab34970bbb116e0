#!/usr/bin/python3
"""Time the planners on seeded overlays, and print how close each plan comes to its limit."""

from __future__ import annotations

import argparse
import json
import random
import resource
import subprocess
import tempfile
from collections.abc import Callable
from itertools import combinations, permutations
from math import isqrt
from pathlib import Path

ALGORITHMS = {"allreduce": "trees", "alltoall": "flow"}


class Overlay:
    """Workers n0, n1, ... and the lines of their overlay file. Rates are in Mbit."""

    def __init__(self, workers: int, seed: int) -> None:
        self.random = random.Random(seed)
        self.workers = [f"n{i}" for i in range(workers)]
        self.caps: dict[str, float] = {}
        self.switches: list[str] = []
        self.links: dict[tuple[str, str], float] = {}

    def rate(self, low: float, high: float) -> float:
        """Spread evenly over the orders of magnitude between the two."""
        return float(low * (high / low) ** self.random.random())

    def join(self, a: str, b: str, rate: float, back: float | None = None) -> None:
        self.links[a, b], self.links[b, a] = rate, back or rate

    def sparse_pairs(self) -> list[tuple[str, str]]:
        """A ring and as many chords: four neighbours a worker, on average."""
        ring = list(zip(self.workers, self.workers[1:] + self.workers[:1], strict=True))
        return ring + self.random.sample(list(combinations(self.workers, 2)), len(ring))

    def text(self) -> str:
        lines = ["fedcomm: 1", "nodes:"]
        for name in self.workers:
            cap = f", bandwidth: {self.caps[name]:.3f}Mbit" if name in self.caps else ""
            lines.append(f"  - {{name: {name}{cap}}}")
        lines += [f"  - {{name: {name}, role: switch}}" for name in self.switches]
        lines.append("links:")
        for (a, b), rate in self.links.items():
            lines.append(f"  - {{from: {a}, to: {b}, bandwidth: {rate:.3f}Mbit}}")
        return "\n".join(lines) + "\n"


def sparse(overlay: Overlay) -> None:
    for a, b in overlay.sparse_pairs():
        overlay.join(a, b, 1000)


def sparse_unequal(overlay: Overlay) -> None:
    for a, b in overlay.sparse_pairs():
        overlay.join(a, b, overlay.rate(100, 1000))


def sparse_one_way(overlay: Overlay) -> None:
    for a, b in overlay.sparse_pairs():
        overlay.join(a, b, overlay.rate(10, 10_000), overlay.rate(10, 10_000))


def torus(overlay: Overlay) -> None:
    names, width = overlay.workers, isqrt(len(overlay.workers))
    for i, name in enumerate(names):
        for step in (1, width):
            overlay.join(name, names[(i + step) % len(names)], 1000)


def mesh(overlay: Overlay) -> None:
    for a, b in combinations(overlay.workers, 2):
        overlay.join(a, b, 1000)


def mesh_unequal(overlay: Overlay) -> None:
    for pair in permutations(overlay.workers, 2):
        overlay.links[pair] = overlay.rate(10, 1000)


def mesh_capped(overlay: Overlay) -> None:
    """Like cloud regions: unequal paths, and a cap on each site that a few of them can fill."""
    mesh_unequal(overlay)
    overlay.caps = {name: overlay.rate(1000, 2000) for name in overlay.workers}


def switch(overlay: Overlay) -> None:
    overlay.switches = ["switch"]
    for name in overlay.workers:
        overlay.join(name, "switch", overlay.rate(1000, 3000))


def spine_leaf(overlay: Overlay) -> None:
    """Oversubscribed two to one, under four spines."""
    width = isqrt(len(overlay.workers))
    for i, name in enumerate(overlay.workers):
        overlay.join(name, f"leaf{i // width}", 1000)
    leaves = [f"leaf{i}" for i in range(-(-len(overlay.workers) // width))]
    spines = [f"spine{i}" for i in range(4)]
    overlay.switches = leaves + spines
    for leaf in leaves:
        for spine in spines:
            overlay.join(leaf, spine, 1000 * width / 8)


def fabric_unequal(overlay: Overlay) -> None:
    """The same, with every link at a rate of its own."""
    spine_leaf(overlay)
    overlay.links = {pair: rate * overlay.rate(0.3, 1) for pair, rate in overlay.links.items()}


KINDS: dict[str, Callable[[Overlay], None]] = {
    kind.__name__: kind
    for kind in (
        sparse,
        sparse_unequal,
        sparse_one_way,
        torus,
        mesh,
        mesh_unequal,
        mesh_capped,
        switch,
        spine_leaf,
        fabric_unequal,
    )
}


def generate(kind: str, workers: int, seed: int) -> str:
    overlay = Overlay(workers, seed)
    KINDS[kind](overlay)
    return overlay.text()


def child_seconds() -> float:
    """Processor time. Planning has one thread, so on an idle machine this is its duration."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(program: str, collective: str, path: Path) -> str:
    command = [program, "plan", collective, str(path), "--algo", ALGORITHMS[collective], "--json"]
    start = child_seconds()
    plan = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    seconds = child_seconds() - start
    return f"{seconds:9.2f} {plan['bandwidth'] / plan['limit']:8.1%} {plan['steps']:5}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="fedcomm", help="the fedcomm to run")
    parser.add_argument("--workers", type=int, nargs="+", default=[64, 256])
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(f"{'':23}", *(f"{collective:>24}" for collective in ALGORITHMS))
    print(f"{'overlay':15} workers", *["  seconds of limit steps"] * len(ALGORITHMS))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "overlay.yaml"
        for workers in options.workers:
            for kind in options.kinds:
                path.write_text(generate(kind, workers, options.seed))
                cells = [measure(options.program, collective, path) for collective in ALGORITHMS]
                print(f"{kind:15} {workers:7}", *cells, flush=True)


if __name__ == "__main__":
    main()
