"""Ten times the calls or the workers take no more memory than they must. test_results.py holds
it flat over the buffer's size, and bench/soak.py over time."""

import os
import re
import sys
from pathlib import Path

import pytest
from cluster import chain, run_to_end

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

import soak

KIB = 1 << 10


@pytest.fixture
def heap_after(cluster, worker, sanitizers, tmp_path):
    """For each worker, in a line."""
    if sanitizers:
        pytest.skip("the sanitizers have an allocator of their own")

    def run(scene, repeats, workers=3, **settings):
        overlay = cluster.overlay(workers, chain(*(f"w{rank}" for rank in range(workers))))
        settings = {"overlay": overlay.write(tmp_path / "o.yaml"), "peer_timeout": 60, **settings}
        said = run_to_end(
            [worker.with_name("system_tour"), scene, str(repeats), *overlay.keys.values()],
            env=os.environ | {f"FEDCOMM_{k.upper()}": str(v) for k, v in settings.items()},
        )
        return int(re.fullmatch(r"heap: (\d+)\n", said.stdout)[1]) / workers

    return run


@pytest.mark.parametrize(
    ("scene", "repeats", "elastic"), [("collectives", 50, 0), ("rounds", 10, 0), ("steps", 30, 1)]
)
def test_ten_times_the_calls(heap_after, scene, repeats, elastic):
    """Spare blocks settle at the most that were ever needed at once."""
    few, many = (heap_after(scene, n, elastic=elastic) for n in (repeats, 10 * repeats))
    assert many < few + 256 * KIB


def test_closed_sub_groups_leave_only_their_ids(heap_after):
    """A repeat makes five, whose ids stay for a while: 64 bytes each, and a slot of 16 in a table
    that is at least 1/4 full."""
    few, many = heap_after("teams", 100), heap_after("teams", 1000)
    assert many < few + 900 * 5 * 128 + 128 * KIB


def test_ten_times_the_workers(heap_after):
    """Each has a neighbour more, and the first holds the plans of all."""
    assert heap_after("steps", 1, 20, algo="ring") < 4 * heap_after("steps", 1, 2, algo="ring")


def test_the_soak_tells_growth_from_settling():
    settling = [soak.Usage(5000 - 3000 / (i + 1), 20 + i % 2, 4) for i in range(90)]
    assert soak.what_grew(settling) == []
    assert soak.what_grew([soak.Usage(5000 + 10 * i, 20, 4) for i in range(90)]) == ["kibibytes"]
    assert soak.what_grew([soak.Usage(5000, 20 + i // 9, 4 + i // 30) for i in range(90)]) == [
        "descriptors",
        "threads",
    ]
